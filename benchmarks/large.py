"""A survey of 1000 x 1000 traces and 500 samples at 5 m, with an image, a migration velocity and four wells."""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from rows import command, row
from survey import Mirrored, located_grid

import velostudio as vs
from velostudio.engine.progress import finish
from velostudio.formats.volumes import write_volume
from velostudio.formats.wells import write_well

SHAPE = (500, 1000, 1000)


def write_survey(folder: Path) -> list[object]:
    from scipy.signal import resample

    from velostudio.engine.training.geology import random_earth
    from velostudio.engine.training.imaging import depth_image, migration_velocity, random_wavelet

    rng, grid = np.random.default_rng(777), replace(located_grid(SHAPE), z_step=5.0)
    earth = random_earth(rng, (125, 200, 200))
    image = resample(depth_image(earth, rng, random_wavelet(rng), noise=0.25, flaws=0).numpy(), 500)
    truth, background = (x.numpy().repeat(4, axis=0) for x in (earth.velocity, migration_velocity(earth, rng)))
    options: list[object] = ["--prior-depth", 300]
    for role, cube in {"prior": truth, "image": np.roll(image, 3, axis=0), "background": background}.items():
        volume = vs.Volume(role, grid, Mirrored(cube, SHAPE))
        finish(write_volume(volume, folder / f"{role}.sgy"))
        options += [f"--{role}", folder / f"{role}.sgy"]
    prior = vs.read_velocity(folder / "prior.sgy")
    for number, trace in enumerate(map(tuple, rng.integers(1000, size=(4, 2)))):
        write_well(vs.Well.through(prior, grid.x[trace], grid.y[trace], f"W{number}"), folder / f"W{number}.las")
        options += ["--well", folder / f"W{number}.las"]
    return options


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        options = write_survey(folder)
        seconds, peak = command("build", *options, "--members", 2, "-o", folder / "r.h5")
        size = (folder / "r.h5").stat().st_size / 1e9
        row("Build 2 members", "Command", f"{seconds / 60:.1f} min, {peak:.1f} GB; the result is {size:.0f} GB")
        for cube in ("member:0", "p90"):
            seconds, peak = command("export", folder / "r.h5", cube, folder / "out.sgy")
            row(f"Export `{cube}` as SEG-Y", "Command", f"{seconds:.0f} s, {peak:.1f} GB")
        part = np.s_[61:, ::20, ::20]
        truth, result = vs.read_velocity(folder / "prior.sgy").read(part), vs.read_result(folder / "r.h5")
        mean, start = (np.abs(result.cube(name).read(part) - truth).mean() for name in ("mean", "start"))
        row("Its mean's error", "Python", f"{mean:.0f} m/s", f"The starting model's: {start:.0f} m/s")
        subprocess.run([sys.executable, Path(__file__).with_name("large_window.py"), scratch], check=True)
