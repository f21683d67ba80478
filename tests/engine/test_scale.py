"""Tiles, resuming, and clusters."""

import os
import signal
from dataclasses import replace

import h5py
import numpy as np
import pytest
import torch
from samples import elastic_survey, small_survey
from scipy.ndimage import median_filter

import velostudio as vs
from velostudio.engine.progress import finish
from velostudio.engine.running.sampling import sample_tile
from velostudio.survey import ensemble as ensembles
from velostudio.survey import scratch

TIGHT = vs.Resources(memory=0.5e9 + 350 * 64 * 56 * 56)
"""Room for tiles of 56 traces a side."""


def request_for(survey, traces=((4, 5),), **changes):
    wells = [vs.Well.through(survey.truth, survey.grid.x[t], survey.grid.y[t], f"W{n}") for n, t in enumerate(traces)]
    return replace(
        vs.BuildRequest(survey.truth, 220, survey.image, survey.background, wells, survey.truth, 4), **changes
    )


@pytest.fixture(scope="module")
def wide():
    return small_survey((64, 56, 136))


@pytest.fixture(autouse=True)
def exact_arithmetic(monkeypatch):
    monkeypatch.setenv("VELOSTUDIO_FLOAT32", "1")


def test_tiles_agree_with_the_whole_and_leave_no_seam(wide):
    request = request_for(wide, [(20, 10), (40, 47)], members=8)
    whole, tiled = vs.build(request), vs.build(request, TIGHT)
    assert tiled.request["fingerprint"] != whole.request["fingerprint"]
    assert tiled.mean_absolute_error < 1.1 * whole.mean_absolute_error
    np.testing.assert_allclose(tiled.members[:, :, 40, 47], np.tile(wide.truth.values[:, 40, 47], (8, 1)), atol=0.01)
    spread = tiled.std[12:].mean(axis=(0, 1)) / whole.std[12:].mean(axis=(0, 1))
    assert 0.8 < spread.min() < spread.max() < 1.25
    steps = [np.abs(np.diff(each.members[:, 12:], axis=-1)).mean(axis=(0, 1, 2)) for each in (tiled, whole)]
    rougher = steps[0] / steps[1]
    assert (rougher / median_filter(rougher, 21)).max() < 1.15


def test_a_well_informs_tiles_that_it_is_not_in(wide):
    request = request_for(wide, [(20, 10)], image=None, background=None, members=1)
    faster = replace(request, wells=[replace(request.wells[0], vp=1.2 * request.wells[0].vp)])
    far = np.s_[30:, :, 100:]
    assert (vs.build(faster, TIGHT).mean[far] / vs.build(request, TIGHT).mean[far]).mean() > 1.1


def test_tiles_that_are_dead_or_beyond_the_migration_velocity_are_passed_over(wide):
    prior = replace(wide.truth, values=np.where(np.arange(136) < 70, wide.truth.values, 0))
    narrow = wide.background.cropped(np.s_[:], np.s_[:], np.s_[:20])
    ensemble = vs.build(request_for(wide, prior=prior, background=narrow, members=1), TIGHT)
    assert np.isfinite(ensemble.mean[..., :70]).all() and np.isnan(ensemble.mean[..., 70:]).all()


def test_large_results_go_through_files_and_whole_metres_a_second(survey, tmp_path, monkeypatch):
    plain = vs.build(request := request_for(survey))
    for module in (scratch, ensembles):
        monkeypatch.setattr(module, "LARGEST_IN_MEMORY", 1000)
    vs.save_result(vs.build(request), tmp_path / "large.h5")
    with h5py.File(tmp_path / "large.h5") as file:
        assert (file["members"].dtype, file.attrs["format_version"]) == (np.uint16, 2)
        np.testing.assert_allclose(file["members"][:], plain.members, atol=0.501)
    large = vs.read_result(tmp_path / "large.h5")
    for cube in ("mean", "p90", "member:3", "error"):
        np.testing.assert_allclose(large.cube(cube).read(), plain.cube(cube).read(), atol=0.51)
    assert vs.score(large, survey.truth).ssim == pytest.approx(vs.score(plain, survey.truth).ssim, abs=1e-3)


def stages_of(request, resources):
    events = []
    ensemble = finish(vs.build_steps(request, resources), events.append)
    return ensemble, sum(event.stage.startswith("Taking up") for event in events)


def test_a_stopped_run_goes_on_and_members_can_be_added(survey, tmp_path):
    request, kept = request_for(survey, members=11), vs.Resources(folder=tmp_path / "kept")
    whole = vs.build(request)
    steps = vs.build_steps(request, kept)
    next(event for event in steps if event.ensemble is not None and len(event.ensemble))
    steps.close()
    (file,) = kept.folder.iterdir()
    os.truncate(file, file.stat().st_size - 100)
    for resources, reused in ((kept, 7), (vs.Resources(earlier=vs.build(replace(request, members=3))), 3)):
        ensemble, count = stages_of(request, resources)
        assert count == reused
        np.testing.assert_allclose(ensemble.members, whole.members, atol=0.1)
        np.testing.assert_allclose(ensemble.std, whole.std, atol=0.1)


@pytest.mark.parametrize("change", [{"seed": 1}, {"prior_depth": 240}, {"wells": []}, {"background": None}])
def test_members_of_another_request_are_not_reused(survey, tmp_path, change):
    request, kept = request_for(survey, members=1), vs.Resources(folder=tmp_path / "kept")
    assert stages_of(replace(request, **change), replace(kept, earlier=vs.build(request, kept)))[1] == 0


def test_running_out_of_device_memory_halves_the_batch():
    class Greedy:
        bytes_a_member = 1

        def members(self, room, seed, numbers):
            yield 0.5
            if len(numbers) > room:
                raise torch.OutOfMemoryError
            return torch.tensor(numbers)

    assert finish(sample_tile(Greedy(), 3, 0, range(4, 15))).tolist() == list(range(4, 15))
    with pytest.raises(torch.OutOfMemoryError):
        finish(sample_tile(Greedy(), 0, 0, range(4)))


def test_a_cluster_gives_the_same_members_though_a_worker_is_killed(survey, wide):
    distributed = pytest.importorskip("distributed")
    local = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**local, env={"VELOSTUDIO_FLOAT32": "1"}) as cluster, cluster.get_client() as client:
        victims = list(client.run(os.getpid).values())[:1]

        def kill_one(event):
            if victims and event.ensemble is not None and len(event.ensemble):
                os.kill(victims.pop(), signal.SIGTERM)

        tiled = request_for(wide, members=6)
        shared = finish(vs.build_steps(tiled, replace(TIGHT, scheduler=cluster.scheduler_address)), kill_one)
        assert not victims
        # The workers' guides are summed on one thread, and so round differently.
        difference = np.abs(shared.members - vs.build(tiled, TIGHT).members)
        assert difference.mean() < 0.05 and difference.max() < 5
        inversion, tight = replace(elastic_survey((48, 1, 80)).request, members=2), vs.Resources(0.5e9 + 780 * 48 * 50)
        shared = vs.invert(inversion, replace(tight, scheduler=cluster.scheduler_address))
        np.testing.assert_allclose(shared.vs.members, vs.invert(inversion, tight).vs.members, atol=0.5)
        request = request_for(survey)
        scores = vs.blind(request, vs.Resources(scheduler=cluster.scheduler_address))
        assert scores[0].mae == pytest.approx(vs.blind(request)[0].mae, abs=0.1)
