import json
import re
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import segyio

import velostudio as vs
from velostudio.cli.main import run


def command(*arguments):
    return run([str(argument) for argument in arguments], open_window=None)


def build(files, output, *more):
    return command(
        "build",
        "--prior",
        files.truth,
        "--prior-depth",
        220,
        "--image",
        files.image,
        "--well",
        files.well,
        "--members",
        3,
        "-o",
        output,
        *more,
    )


@pytest.fixture(scope="module")
def result(survey_files, tmp_path_factory):
    path = tmp_path_factory.mktemp("result") / "result.h5"
    assert build(survey_files, path, "--reference", survey_files.truth) == 0
    return path


def test_plain_h5py_reads_a_result(result, survey):
    with h5py.File(result) as file:
        members = file["members"][:]
        np.testing.assert_allclose(file["mean"], members.mean(axis=0), atol=0.01)
        assert (file["std"].shape, file.attrs["format_version"]) == (survey.grid.shape, 1)
        assert json.loads(file.attrs["request"])["wells"] == ["W1"]
    np.testing.assert_allclose(members[:, :, 5, 7], [survey.truth.values[:, 5, 7]] * 3, atol=0.01)


@pytest.mark.parametrize("cube", ["mean", "std", "error", "p10", "P90", "member:2"])
def test_export_writes_each_cube_with_its_provenance(result, tmp_path, cube):
    assert command("export", result, cube, tmp_path / "out.sgy") == 0
    with segyio.open(tmp_path / "out.sgy") as file:
        np.testing.assert_array_equal(
            segyio.tools.cube(file).transpose(2, 0, 1), vs.read_result(result).cube(cube).read()
        )
        assert re.search(rf"CUBE: {cube.upper()}.*IMAGE: image.sgy.*SEED: 0", file.text[0].decode())


def test_export_in_time_and_back(result, tmp_path):
    assert command("export", result, "mean", tmp_path / "time.sgy", "--to", "time", "--resample", 1) == 0
    assert command("convert", tmp_path / "time.sgy", tmp_path / "depth.h5", "--to", "depth", "--resample", 20) == 0
    assert vs.read_velocity(tmp_path / "time.sgy").grid.domain == "time"
    back, mean = vs.read_velocity(tmp_path / "depth.h5").read()[:60], vs.read_result(result).mean[:60]
    np.testing.assert_allclose(np.cumsum(20 / back, axis=0), np.cumsum(20 / mean, axis=0), atol=1e-3)


def test_convert_extracts_a_log_along_a_well(survey, survey_files, tmp_path):
    assert command("convert", survey_files.background, tmp_path / "log.las", "--along", survey_files.well) == 0
    np.testing.assert_allclose(vs.read_well(tmp_path / "log.las").vp[::2], survey.background.values[:, 5, 7], atol=0.01)


def test_info(survey, survey_files, result, capsys):
    def info(*arguments):
        assert command("info", *arguments, "--json") == 0
        return json.loads(capsys.readouterr().out)

    truth = survey.truth.values
    expected = {
        "shape": [64, 20, 28],
        "inline": [100, 138, 2],
        "crossline": [2001, 2028, 1],
        "z_start": 0,
        "z_step": 20,
    }
    assert (
        info(survey_files.truth).items()
        >= {**expected, "live_traces": 560, "min": truth.min(), "max": truth.max()}.items()
    )
    well = info(survey_files.well, "--for", survey_files.well, "kb=12")
    assert (well["name"], well["md"], well["kb"]) == ("W1", [0, 1260], 12)
    assert well["vp_median"] == pytest.approx(np.median(truth[:, 5, 7]), abs=0.01)
    assert info(result)["members"] == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (["--image", "absent.sgy"], "absent.sgy: cannot read it"),
        (["--prior-depth", "9000"], "truth.sgy: the prior depth must be"),
        (["--members", "0"], "members must be from 1"),
        (["--members", "many"], "invalid int"),
        (["--x", "5", "--y", "5"], "W1: the logged part of the well lies outside"),
        (["--domain", "time"], "says that it is in time"),
        (["--model", __file__], "neither weights from"),
        (["-o", "absent/result.h5"], "does not exist"),
    ],
)
def test_bad_input_gives_one_message_and_no_output(survey_files, tmp_path, capsys, change, message):
    assert build(survey_files, tmp_path / "result.h5", *change) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


def test_an_input_is_never_overwritten(survey_files, capsys):
    assert command("convert", survey_files.truth, survey_files.truth) == 2
    assert "one of the inputs" in capsys.readouterr().err


def test_files_alone_open_the_window():
    opened = []
    run(["a.sgy", "--domain", "depth"], lambda files, demo, screenshot: opened.extend(files))
    assert [(path.name, options.domain) for path, options in opened] == [("a.sgy", "depth")]


def test_help_and_info_do_not_import_the_heavy_libraries(survey_files):
    def imported(*arguments):
        return subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "velostudio", *arguments],
            capture_output=True,
            text=True,
            check=True,
        ).stderr

    assert " numpy" not in imported("--help")
    assert not re.search(" (torch|PySide6)", imported("info", survey_files.truth))


def test_weights_from_train_can_be_built_with(survey_files, result, tmp_path):
    weights = tmp_path / "own.safetensors"
    assert command("train", "-o", weights, "--examples", 4, "--steps", 2, "--denoiser-steps", 2) == 0
    assert build(survey_files, tmp_path / "own.h5", "--model", weights) == 0
    own, shipped = vs.read_result(tmp_path / "own.h5"), vs.read_result(result)
    assert np.isfinite(own.members).all()
    assert np.abs(own.mean - shipped.mean).mean() > 1


def test_the_documented_python_runs(survey_files, tmp_path, monkeypatch):
    for name, file in {
        "prior.sgy": survey_files.truth,
        "image.sgy": survey_files.image,
        "W1.las": survey_files.well,
    }.items():
        (tmp_path / name).write_bytes(file.read_bytes())
    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})
    np.testing.assert_array_equal(vs.read_velocity("mean.sgy").read(), vs.read_result("result.h5").mean)


def test_an_interrupted_build_goes_on_and_a_finished_one_takes_more_members(
    survey_files, tmp_path, monkeypatch, capsys
):
    from velostudio.engine.running.members import MemberStore

    add, added, output = MemberStore.add, [], tmp_path / "result.h5"

    def add_until_interrupted(store, member):
        added.append(store.count)
        if len(added) == 3:
            raise KeyboardInterrupt
        add(store, member)

    monkeypatch.setattr(MemberStore, "add", add_until_interrupted)
    assert build(survey_files, output) == 130
    assert "run the same command" in capsys.readouterr().err and not output.exists()
    assert build(survey_files, output) == 0
    assert added == [0, 1, 2, 2] and list(tmp_path.iterdir()) == [output]
    first = np.array(vs.read_result(output).members)
    assert build(survey_files, output, "--members", 5) == 0
    np.testing.assert_array_equal(vs.read_result(output).members[:3], first)


def test_blind_lists_each_well(survey_files, capsys):
    inputs = [
        "--prior",
        survey_files.truth,
        "--prior-depth",
        220,
        "--image",
        survey_files.image,
        "--well",
        survey_files.well,
    ]
    assert command("blind", *inputs, "--members", 2, "--json") == 0
    (score,) = json.loads(capsys.readouterr().out)
    assert list(score) == ["well", "mae", "start_mae", "cover80"]
    assert score["mae"] > 1
