"""Two real surveys, from their files as found to an exported ensemble."""

import numpy as np
import segyio
from scipy.ndimage import gaussian_filter1d

import velostudio as vs
from velostudio.cli.main import run
from velostudio.survey.resampling import velocities_on


def command(*arguments):
    return run([str(argument) for argument in arguments], open_window=None)


def test_volve_lands_on_its_line_and_follows_its_image(shared, tmp_path, capsys):
    velocity, line = shared / "segy/volve_migration_velocity_depth.sgy", shared / "segy/volve_depth_inline10117.sgy"
    build = [
        "build",
        "--prior",
        velocity,
        "--background",
        velocity,
        "--image",
        line,
        "--prior-depth",
        300,
        "--members",
        4,
    ]
    build += ["-o", tmp_path / "volve.h5"]
    assert command(*build) == 2
    well = ["--well", shared / "wells/volve_15_9-F-1.las", "--deviation", shared / "wells/volve_15_9-F-1_deviation.txt"]
    assert command(*build, "--domain", "depth", *well) == 2
    assert "15/9-F-1: the logged part of the well lies outside" in capsys.readouterr().err
    assert command(*build, "--domain", "depth") == 0
    assert command("export", tmp_path / "volve.h5", "mean", tmp_path / "mean.sgy") == 0
    with segyio.open(tmp_path / "mean.sgy") as ours, segyio.open(line, ignore_geometry=True) as theirs:
        for byte in (71, 181, 185, 21):
            np.testing.assert_array_equal(ours.attributes(byte)[:], theirs.attributes(byte)[:])
        np.testing.assert_array_equal(ours.samples, theirs.samples)
        steps, image = gaussian_filter1d(np.log(ours.trace.raw[:]), 3, order=1), theirs.trace.raw[:]
    background = velocities_on(vs.read_velocity(velocity, domain="depth"), vs.read_image(line).grid)[:, 0].T
    result, control = (
        np.corrcoef(each[:, 100:].ravel(), image[:, 100:].ravel())[0, 1]
        for each in (steps, gaussian_filter1d(np.log(background), 3, order=1))
    )
    assert result > max(0.4, control + 0.25)


def test_penobscot_goes_from_time_and_one_well_to_an_ensemble_that_ties(shared, tmp_path):
    well, line, start = (
        shared / "wells/penobscot_L-30.las",
        shared / "segy/penobscot_xl1155.sgy",
        tmp_path / "start.sgy",
    )
    in_time = ["--for", line, "domain=time"]
    assert (
        command(
            "start",
            "--well",
            well,
            "--like",
            line,
            *in_time,
            "--water-depth",
            "451ft",
            "--replacement-velocity",
            1600,
            "-o",
            start,
        )
        == 0
    )
    image = tmp_path / "image.sgy"
    assert command("convert", line, image, *in_time, "--to", "depth", "--velocity", start, "--z-range", 0, 4500) == 0

    def tie_at(inline):
        place = ["--well", well, "--inline", inline, "--crossline", 1155]
        options = [
            "--prior",
            start,
            "--background",
            start,
            "--prior-depth",
            135,
            "--image",
            image,
            *place,
            "--members",
            2,
        ]
        assert command("build", *options, "-o", tmp_path / "result.h5") == 0
        return vs.read_result(tmp_path / "result.h5")

    assert "does not tie" in tie_at(1400).notes[-1]
    ensemble = tie_at(1177)
    assert "ties the wells" in ensemble.notes[-1]
    assert 1000 < np.quantile(ensemble.mean, 0.001) < np.quantile(ensemble.mean, 0.999) < 6500
