"""Inputs for the benchmarks: procedural geology from seeds that training never saw."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import velostudio as vs
from velostudio.formats.wells import write_well


def located_grid(shape: tuple[int, int, int]) -> vs.Grid:
    grid = vs.Grid.regular(shape, (20, 25, 25))
    return replace(grid, x=grid.x + 400_000, y=grid.y + 6_000_000, located=True)


def write_survey(folder: Path, shape: tuple[int, int, int], seed: int = 777) -> list[str]:
    """Write a model, an image, a migration velocity and four wells; give the `build` options that name them."""
    from velostudio.engine.training.geology import random_earth
    from velostudio.engine.training.imaging import depth_image, migration_velocity, random_wavelet

    rng, grid = np.random.default_rng(seed), located_grid(shape)
    earth = random_earth(rng, shape)
    cubes = {
        "prior": earth.velocity,
        "image": depth_image(earth, rng, random_wavelet(rng), noise=0.25, flaws=0),
        "background": migration_velocity(earth, rng),
    }
    options = ["--prior-depth", "300"]
    for role, cube in cubes.items():
        vs.write_volume(vs.Volume(role, grid, cube.numpy()), folder / f"{role}.sgy")
        options += [f"--{role}", str(folder / f"{role}.sgy")]
    truth = vs.Volume("truth", grid, earth.velocity.numpy())
    for number, trace in enumerate(zip(rng.integers(shape[1], size=4), rng.integers(shape[2], size=4), strict=True)):
        write_well(vs.Well.through(truth, grid.x[trace], grid.y[trace], f"W{number}"), folder / f"W{number}.las")
        options += ["--well", str(folder / f"W{number}.las")]
    return options


def read_request(folder: Path, members: int) -> vs.BuildRequest:
    prior, background = (vs.read_velocity(folder / f"{role}.sgy") for role in ("prior", "background"))
    wells = [vs.read_well(path) for path in sorted(folder.glob("W*.las"))]
    return vs.BuildRequest(prior, 300, vs.read_image(folder / "image.sgy"), background, wells, members=members)


@dataclass(frozen=True)
class Mirrored:
    """A cube, reflected at its sides as often as it takes to fill `shape`."""

    cube: np.ndarray
    shape: tuple[int, int, int]

    def __getitem__(self, key):
        """`key` is rows and inlines, as the SEG-Y writer asks."""
        y, x = (np.arange(count) % (2 * size) for count, size in zip(self.shape[1:], self.cube.shape[1:], strict=True))
        y, x = np.minimum(y, 2 * self.cube.shape[1] - 1 - y), np.minimum(x, 2 * self.cube.shape[2] - 1 - x)
        return self.cube[key[0], y[key[1]]][..., x]
