"""The published networks and the user's own models, from the command line."""

import os
import re

import numpy as np
import pytest
import torch
from safetensors import safe_open
from samples import bare_checkpoint

import velostudio as vs
from velostudio.cli.main import run


def command(*arguments):
    return run([str(argument) for argument in arguments], open_window=None)


def request_for(survey, model, key=np.s_[:, :], **changes):
    truth, image = (volume.cropped(np.s_[:40], *key) for volume in (survey.truth, survey.image))
    grid = truth.grid
    well = vs.Well.through(truth, grid.x[-1, -1], grid.y[-1, -1], "W")
    return vs.BuildRequest(truth, 220, image, survey.background, [well], members=2, model=model, **changes)


@pytest.mark.parametrize(
    ("kind", "key"),
    [
        ("3d", np.s_[:, :]),
        ("3d", np.s_[3:4, :]),
        ("3d-conv", np.s_[:8, :8]),
        ("2d", np.s_[:, 5:6]),
        ("2d-background", np.s_[3:4, :]),
    ],
)
def test_each_kind_samples_and_honours_the_data(survey, tmp_path, kind, key):
    request = request_for(survey, bare_checkpoint(tmp_path, kind), key, sampling=vs.Sampling(steps=2))
    members, truth = vs.build(request).members, request.prior.read()
    assert (members[:, :12] == truth[:12]).all() and (members[:, :, -1, -1] == truth[:, -1, -1]).all()
    assert np.isfinite(members).all() and members[:, 12:].std(axis=0).mean() > 1


def test_every_option_acts_and_a_member_ignores_the_batch(survey, tmp_path, monkeypatch):
    monkeypatch.setenv("VELOSTUDIO_FLOAT32", "1")
    model = bare_checkpoint(tmp_path, "3d")

    def first_member(count=1, **options):
        request = request_for(survey, model, sampling=vs.Sampling(**{"steps": 2, "well_guidance": 5, **options}))
        return vs.build(vs.BuildRequest(**vars(request) | {"members": count})).members[0]

    plain = first_member()
    np.testing.assert_allclose(first_member(3), plain, atol=0.5)
    for option in (
        {"sampler": "ddpm"},
        {"steps": 3},
        {"blend_width": 2},
        {"attenuation": 1},
        {"tile": 16},
        {"well_guidance": 0},
    ):
        assert np.abs(first_member(**option) - plain).max() > 1, option


def test_a_checkpoint_that_would_run_code_is_refused(survey_files, tmp_path, capsys):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"inp.weight": Trap()}, tmp_path / "trap.pt")
    build = ["build", "--prior", survey_files.truth, "--prior-depth", 220, "-o", tmp_path / "r.h5", "--model"]
    assert command(*build, tmp_path / "trap.pt") == 2
    assert "more than tensors" in capsys.readouterr().err and not (tmp_path / "ran").exists()
    assert command(*build, bare_checkpoint(tmp_path, "2d")) == 2
    assert "lines and not volumes" in capsys.readouterr().err
    assert command(*build, bare_checkpoint(tmp_path, "3d"), "--sampler", "DDPM", "--members", 9000, "--estimate") == 0
    assert re.match(r"About \S+ (min|hours), ", capsys.readouterr().out) and not (tmp_path / "r.h5").exists()


@pytest.mark.parametrize(("kind", "keys"), [("3d", ("v3d", "seis")), ("2d-background", ("vp", "mig"))])
def test_the_authors_data_layout_trains_weights_that_say_how_they_were_made(survey, tmp_path, kind, keys):
    (tmp_path / "train").mkdir()
    for number in range(3):
        part = np.s_[:] if kind == "3d" else np.s_[:, number]
        np.savez(
            tmp_path / f"train/{number}.npz",
            **{keys[0]: survey.truth.values[part], keys[1]: survey.image.values[part] / 50},
        )
    options = ["--network", kind, "--width", 4, "--size", 16, "--batch", 2, "--data", tmp_path / "train"]
    assert command("train", *options, "--steps", 2, "-o", tmp_path / "a.safetensors") == 0
    assert (
        command("train", *options, "--steps", 1, "--from", tmp_path / "a.safetensors", "-o", tmp_path / "b.safetensors")
        == 0
    )
    with safe_open(tmp_path / "b.safetensors", "pt") as file:
        assert '"started_from": "a.safetensors"' in file.metadata()["recipe"] and "2.npz" in file.metadata()["recipe"]
    request = request_for(survey, tmp_path / "b.safetensors", np.s_[3:4, :], sampling=vs.Sampling(steps=1))
    assert np.isfinite(vs.build(request).mean).all()


def test_the_experiments_write_every_table_and_figure(survey_files, tmp_path, monkeypatch):
    monkeypatch.setattr("velostudio.engine.building.published.step_count", lambda _: 1)
    assert (
        command("experiments", survey_files.truth, "--minutes", 0.001, "--members", 2, "-o", tmp_path / "report") == 0
    )
    report = (tmp_path / "report/README.md").read_text()
    assert len(re.findall(r"(?m)^## ", report)) == len(re.findall(r"(?m)^\| ---", report)) == 7
    assert all((tmp_path / "report" / name).exists() for name in re.findall(r"\((\S+\.png)\)", report))
    assert not re.search(r"\bnan\b", report)
