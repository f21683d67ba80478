"""Wells and horizons in a grid's own indices, ready to draw."""

import functools
from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from velostudio.project.items import Item, Pick
from velostudio.project.state import State
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Floats, Grid
from velostudio.survey.horizon import Horizon
from velostudio.survey.well import Well

_PATH_POINTS = 200


@dataclass(frozen=True)
class WellTrack:
    item: Item
    path: Floats
    """(point, 3) fractional row, inline and crossline. Beside a 2D line, the distance from it counts as traces."""
    logged: np.ndarray
    tops: dict[str, Floats]

    @property
    def is_movable(self) -> bool:
        """A wellhead that came from a file's header is not for a stray drag to change."""
        source = self.item.source
        return source is None or source.options.x is not None or source.options.inline is not None


def well_tracks(state: State, grid: Grid) -> list[WellTrack]:
    """Of the wells that have a position. On a time grid each is a vertical line under its head."""
    return [track for item in state.wells if (track := _track(item, grid))]


@functools.lru_cache(maxsize=512)
def _track(item: Item, grid: Grid) -> WellTrack | None:
    well = item.data
    try:
        if isinstance(well, Well) and grid.domain == "depth":
            md = np.linspace(0, max(well.md[-1], well.trajectory.md[-1] if well.trajectory else 0), _PATH_POINTS)
            tops = {name: _indices(grid, *well.path([depth], grid))[0] for name, depth in well.tops.items()}
            logged = np.interp(md, well.md, np.isfinite(well.vp), 0, 0) > 0
            return WellTrack(item, _indices(grid, *well.path(md, grid)), logged, tops)
        assert isinstance(well, Well | Pick)
        x, y = (well.x, well.y) if isinstance(well, Pick) else well.head_on(grid)
    except InputError:
        return None
    return WellTrack(item, _indices(grid, np.full(2, x), np.full(2, y), grid.z[[0, -1]]), np.ones(2, bool), {})


def _indices(grid: Grid, x: Floats, y: Floats, z: Floats) -> Floats:
    inline, crossline, outside = grid.locate(x, y)
    points = np.stack([(z - grid.z_start) / grid.z_step, inline, crossline], axis=1)
    if grid.is_line:
        points[:, 1 if len(grid.inlines) == 1 else 2] = outside / max(grid.bins)
    return points


@functools.lru_cache(maxsize=512)
def well_problem(well: Well, grid: Grid) -> tuple[str, str] | None:
    """Why all or part of the log cannot be used on `grid`: in a few words, and in full."""
    try:
        if grid.domain != "depth":
            well.path([0], grid) if well.two_way_time is None else well.head_on(grid)
            return None
        outside = 1 - well.upscaled(grid).share_inside
    except InputError as error:
        brief = "Not placed" if not (well.head or well.lines) else "No KB" if well.kb is None else "Outside survey"
        return brief, str(error).removeprefix(f"{well.name}: ")
    return ("Partly outside", f"{outside:.0%} of the log lies outside the survey") if outside else None


def horizon_rows(state: State, grid: Grid, hidden: Container[str] = ()) -> list[tuple[Item, Floats]]:
    """The fractional row at each trace, of the horizons that may be in the grid's domain."""
    horizons = [
        item
        for item, horizon in state.of_type(Horizon)
        if horizon.domain in (None, grid.domain) and item.id not in hidden
    ]
    return [(item, _rows(item, grid)) for item in horizons]


@functools.lru_cache(maxsize=32)
def _rows(item: Item, grid: Grid) -> Floats:
    assert isinstance(item.data, Horizon)
    return item.data.rows_on(grid)
