"""A well's Vp, Vs and density on the rows of a grid in time."""

from dataclasses import dataclass

import numpy as np

from velostudio.survey.errors import InputError, OutsideError
from velostudio.survey.grid import Floats, Grid
from velostudio.survey.well import Well

_SURFACE_VELOCITY = 1700
_SURE_SHIFT, _UNSURE_SHIFT = 0.06, 0.25
"""Seconds by which the tie may move a log whose times were measured, and one whose times are a guess."""


@dataclass(frozen=True)
class TimeLog:
    name: str
    time: Floats
    logs: Floats
    """(property, sample) natural logs."""
    traces: np.ndarray
    """(2, sample) inline and crossline indices."""
    largest_shift: float
    notes: list[str]

    def on(self, grid: Grid, shift: float) -> tuple[np.ndarray, Floats]:
        """(count, 3) cells, and the mean of the logs in each."""
        position = (self.time + shift - grid.z_start) / grid.z_step
        rows = np.arange(max(np.rint(position[0]), 0), min(np.rint(position[-1]) + 1, grid.rows)).astype(int)
        first, last = (np.searchsorted(position, rows + edge) for edge in (-0.5, 0.5))
        sums = np.cumsum(np.pad(self.logs, [(0, 0), (1, 0)]), axis=1)
        means = (sums[:, last] - sums[:, first]) / np.maximum(last - first, 1)
        between = np.array([np.interp(rows, position, log) for log in self.logs])
        cells = np.c_[rows, self.traces[:, first.clip(max=len(position) - 1)].T]
        return cells, np.where(last - first > 1, means, between)


def in_time(well: Well, grid: Grid) -> TimeLog:
    logged, notes = np.isfinite(well.vp), list(well.notes)
    md, vp = well.md[logged], well.calibrated_vp()[logged]
    if well.two_way_time is not None:
        x, y = (np.full(len(md), value) for value in well.head_on(grid))
        time = well.two_way_time[logged]
    else:
        x, y, depth = well.path(md, grid)
        time = np.r_[0, np.cumsum(np.diff(depth).clip(0) * (1 / vp[1:] + 1 / vp[:-1]))]
        time += _drift(well, md, time, vp, depth[0], notes)
    inline, crossline, outside = grid.locate(x, y)
    inside = outside <= max(grid.bins)
    if not inside.any():
        hint = "" if grid.located else ", which have no coordinates: give the well's inline and crossline"
        raise OutsideError(f"{well.name}: the well lies outside the stacks{hint}")
    trends = {"Vs": (well.vs, np.maximum(0.862 * vp - 1172, 0.2 * vp)), "density": (well.rho, 310 * vp**0.25)}
    logs = [np.log(vp)]
    for name, (curve, trend) in trends.items():
        ratio = np.full(len(md), np.nan) if curve is None else np.log(curve[logged] / trend)
        known = np.isfinite(ratio)
        if known.mean() < 0.8:
            notes.append(f"{1 - known.mean():.0%} of its {name} is missing, and is estimated from Vp")
        logs.append(np.log(trend) + (np.interp(md, md[known], ratio[known]) if known.any() else 0))
    if inside.sum() < 2:
        raise InputError(f"{well.name}: it has fewer than two samples of Vp")
    largest_shift = _SURE_SHIFT if well.checkshot or well.two_way_time is not None else _UNSURE_SHIFT
    traces = np.array(grid.nearest_trace(inline, crossline))
    return TimeLog(well.name, time[inside], np.array(logs)[:, inside], traces[:, inside], largest_shift, notes)


def _drift(well: Well, md: Floats, time: Floats, vp: Floats, top: float, notes: list[str]) -> Floats | float:
    """What the sonic's own time lacks of the time from the datum."""
    if well.checkshot is None:
        notes.append("it has no checkshots, so the time down to its log is a guess that only the tie corrects")
        return 4 * top / (_SURFACE_VELOCITY + float(np.median(vp[: 1 + len(vp) // 20])))
    levels, times = well.checkshot.md, 2 * well.checkshot.one_way_time
    beyond = 2 * ((levels - md[0]).clip(max=0) / vp[0] + (levels - md[-1]).clip(min=0) / vp[-1])
    return np.interp(md, levels, times - np.interp(levels, md, time) - beyond)
