"""A generated survey with a known answer."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from velostudio.engine.progress import Progress
from velostudio.project.items import Item, Pick
from velostudio.project.scenarios import with_stacks
from velostudio.project.state import State
from velostudio.survey.grid import Grid
from velostudio.survey.horizon import Horizon
from velostudio.survey.volume import Volume
from velostudio.survey.well import Well

_SEED, _ELASTIC_SEED = 18, 5
_ANGLES = {"Near stack": 8.0, "Mid stack": 19.0, "Far stack": 30.0}
_WELLS = ((0.5, 0.22), (0.2, 0.7), (0.82, 0.8))


def demo_state(shape: tuple[int, int, int] = (128, 96, 128)) -> Generator[Progress, None, State]:
    yield Progress("Making the demo survey", 0)
    from velostudio.engine.training.geology import random_earth
    from velostudio.engine.training.imaging import depth_image, migration_velocity, random_wavelet

    rng = np.random.default_rng(_SEED)
    earth = random_earth(rng, shape)
    yield Progress("Making the demo survey", 0.5)
    grid = _placed(Grid.regular(shape, (20, 25, 25)))
    cubes = {
        "Seismic image": depth_image(earth, rng, random_wavelet(rng), noise=0.25, flaws=0),
        "True velocity": earth.velocity,
        "Migration velocity": migration_velocity(earth, rng),
    }
    state = State()
    for name, cube in cubes.items():
        state = state.adding(Item(name, Volume(name, grid, cube.numpy()), is_velocity="velocity" in name))
    for share in _WELLS:
        trace = int(share[0] * shape[1]), int(share[1] * shape[2])
        pick = Pick(float(grid.x[trace]), float(grid.y[trace]), state.default_log_source())
        state = state.adding(Item(state.unused_name("Well"), pick))
    return state.adding(Item("Top reservoir", _time_horizon(earth.velocity.numpy(), grid))).configured(members=20)


def elastic_demo_state(shape: tuple[int, int, int] = (128, 24, 128)) -> Generator[Progress, None, State]:
    """Three angle stacks and two wells, from which the initial model has to be made."""
    yield Progress("Making the demo survey", 0)
    from velostudio.engine.training.elastic_examples import demo_stacks

    truth, stacks = demo_stacks(np.random.default_rng(_ELASTIC_SEED), shape, list(_ANGLES.values()))
    grid, state = _placed(replace(Grid.regular(shape, (0.004, 25, 25), "time"), z_start=1.6)), State()
    for name, stack in zip(_ANGLES, stacks, strict=True):
        state = state.adding(Item(name, Volume(name, grid, stack)))
    for number, share in enumerate((0.2, 0.75), 1):
        trace = shape[1] // 2, int(share * shape[2])
        (vp, vs, rho), head = truth[:, :, *trace].astype(float), (float(grid.x[trace]), float(grid.y[trace]))
        well = Well(f"Well {number}", 1250 * grid.z, vp, head, vs=vs, rho=rho, two_way_time=grid.z)
        state = state.adding(Item(well.name, well))
    angles = {item.id: _ANGLES[item.name] for item, _ in state.of_type(Volume)}
    return with_stacks(state, angles, {}, {}).configured(members=12, name="Inversion")


def _placed(grid: Grid) -> Grid:
    return replace(
        grid,
        inlines=grid.inlines + 400,
        crosslines=grid.crosslines + 1200,
        x=grid.x + 510_000,
        y=grid.y + 6_420_000,
        located=True,
    )


def _time_horizon(velocity: np.ndarray, grid: Grid) -> Horizon:
    """A gentle dome, in the two-way time that the true velocities give."""
    from scipy.ndimage import gaussian_filter

    _, y, x = np.indices((1, *grid.live.shape)) / np.array(grid.shape)[:, None, None, None] - 0.5
    row = np.rint(grid.rows * (0.78 - 0.12 * np.exp(-(x**2 + y**2) / 0.08))).astype(int)
    time = np.take_along_axis(np.cumsum(2 * grid.z_step / velocity, axis=0) - grid.z_step / velocity[0], row, 0)[0]
    return replace(Horizon.from_map("Top reservoir", 1000 * gaussian_filter(time, 2), grid), domain="time")
