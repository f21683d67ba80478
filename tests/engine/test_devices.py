"""The GPU's path: on a pretended one everywhere, and on a real one where there is one."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
import torch
from pretend_gpu import PretendGpu, marked
from samples import bare_checkpoint, elastic_survey, small_survey

import velostudio as vs
from velostudio.engine.analysis.tie_check import check_tie
from velostudio.engine.device import best_device
from velostudio.engine.running.planning import operations_a_second

HAS_GPU = torch.cuda.is_available()


@contextmanager
def seeing(gpu):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VELOSTUDIO_FLOAT32", "1")
        patch.setattr(torch.cuda, "is_available", lambda: gpu)
        best_device.cache_clear()
        try:
            yield patch
        finally:
            best_device.cache_clear()


@contextmanager
def on_a_gpu(real=HAS_GPU):
    operations_a_second()
    with seeing(gpu=True) as patch:
        if real:
            yield None
            return
        for name, answer in {"mem_get_info": (8e9, 8e9), "memory_reserved": 0, "memory_allocated": 0}.items():
            patch.setattr(torch.cuda, name, lambda answer=answer: answer)
        patch.setattr(torch.serialization, "default_restore_location", lambda storage, _: marked(storage))
        with PretendGpu() as gpu:
            yield gpu
        assert gpu.operations > 100


def assert_alike(work):
    with seeing(gpu=False):
        plain = work().members[:]
    with on_a_gpu():
        assert np.abs(work().members[:] - plain).mean() < 2


def request_for(survey, **changes):
    wells = [vs.Well.through(survey.truth, survey.grid.x[5, 7], survey.grid.y[5, 7], "W")]
    return replace(vs.BuildRequest(survey.truth, 220, survey.image, None, wells, members=2), **changes)


def test_the_pretended_gpu_refuses_what_a_real_one_would():
    with PretendGpu():
        there = torch.ones(3, device="cuda")
        assert (there.cpu() + torch.ones(3)).numpy().sum() == (there + torch.ones(3).to(there)).sum() == 6
        for mistake in (there[1:].numpy, lambda: there + torch.ones(3), lambda: torch.ones(3)[there.long()]):
            with pytest.raises(AssertionError):
                mistake()


def test_a_build_agrees_with_the_cpu(survey):
    locked = vs.operations.flood_and_lock(
        survey.truth, vs.regions.brush((64, 20, 28), *[(40, 9, 9)] * 2, (4, 4, 4)), 4500
    )
    fine = replace(survey.truth, grid=replace(survey.grid, z_step=5.0))
    for request in (
        request_for(survey, prior=locked),
        request_for(survey, background=survey.background, wells=[]),
        vs.BuildRequest(fine, 50, members=2),
    ):
        assert_alike(lambda request=request: vs.build(request))
    with on_a_gpu():
        assert check_tie(request_for(survey), vs.build(request_for(survey))).wells[0].correlation > 0.8


@pytest.mark.parametrize(("kind", "shape"), [("3d", (32, 16, 16)), ("2d", (48, 1, 32))])
def test_a_published_network_agrees_with_the_cpu(tmp_path, kind, shape):
    survey = small_survey(shape)
    wells = [vs.Well.through(survey.truth, survey.grid.x[0, 7], survey.grid.y[0, 7], "W")]
    request = vs.BuildRequest(survey.truth, 300, survey.image, None, wells, members=1)
    request = replace(request, model=bare_checkpoint(tmp_path, kind), sampling=vs.Sampling(steps=2))
    assert_alike(lambda: vs.build(request))


@pytest.mark.parametrize("method", ["diffusion", "bayes", "lsqr", "tv", "dps"])
def test_an_inversion_in_tiles_agrees_with_the_cpu(method):
    line, tight = elastic_survey((48, 1, 80)), vs.Resources(memory=0.5e9 + 780 * 48 * 50)
    how = vs.Inversion(method, reflection="zoeppritz", steps=2 if method == "dps" else None)
    given = {"initial": (), "wells": [line.well]} if method == "diffusion" else {}
    assert_alike(lambda: vs.invert(replace(line.request, members=2, inversion=how, **given), tight))


def test_a_gpu_that_runs_out_of_memory_gets_smaller_tiles():
    survey = small_survey((32, 48, 120))
    with on_a_gpu(real=False) as gpu:
        gpu.most_values = 10 * 32 * 48 * 100
        ensemble = vs.build(request_for(survey, reference=survey.truth))
        assert ensemble.mean_absolute_error < 0.9 * np.abs(ensemble.start - survey.truth.values)[12:].mean()
        gpu.most_values = 10 * 32 * 48 * 20
        with pytest.raises(vs.InputError, match="GPU has too little free memory"):
            vs.build(request_for(survey))
