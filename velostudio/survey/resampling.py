"""Move values between grids, by world position."""

import itertools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from velostudio.survey.errors import InputError, OutsideError
from velostudio.survey.grid import Floats, Grid
from velostudio.survey.scratch import CACHED_VALUES, filled
from velostudio.survey.volume import Samples, Volume


def resample_rows(values: Samples, rows: Floats, harmonic: bool = False, outside: float | None = None) -> Samples:
    """Each trace at fractional `rows`, which are one vector for all traces or one for each.

    A coarser output averages, so it neither aliases an image nor, with `harmonic`, changes a travel
    time; a finer one interpolates. Beyond the ends the result is `outside`, or else the end value.
    """
    count = len(values)
    traces, rows = values.reshape(count, -1), rows.reshape(len(rows), -1)
    output = np.empty((len(rows), traces.shape[1]), np.float32)
    chunk = max(1, CACHED_VALUES // max(count, len(rows)))
    for first in range(0, traces.shape[1], chunk):
        part = np.s_[:, first : first + chunk]
        source = 1 / traces[part].astype(np.float64) if harmonic else traces[part].astype(np.float64)
        centres = np.nan_to_num(rows if rows.shape[1] == 1 else rows[part])
        gaps = np.diff(centres, axis=0) if len(rows) > 1 else np.ones_like(centres)
        reach = np.maximum(np.concatenate([gaps[:1], gaps, gaps[-1:]])[: len(rows) + 1], 1) / 2
        source = np.ascontiguousarray(source)
        above, integrals = np.cumsum(source, axis=0) - source, []
        for edge in (centres + 0.5 - reach[:-1], centres + 0.5 + reach[1:]):
            cell = edge.clip(0, count - 1).astype(np.intp)
            index = cell * source.shape[1] + np.arange(source.shape[1])
            integrals.append(above.take(index) + (edge - cell) * source.take(index))
        mean = (integrals[1] - integrals[0]) / (reach[:-1] + reach[1:])
        mean = 1 / mean if harmonic else mean
        if outside is not None:
            mean = np.where(((centres < -0.5) | (centres > count - 0.5)) & np.isfinite(mean), outside, mean)
        output[part] = mean
    return output.reshape(len(rows), *values.shape[1:])


def match_rows(values: Samples, source: Grid, target: Grid, harmonic: bool, outside: float | None = None) -> Samples:
    """`values`, which may stop short of the source's base, at the target's depths or times."""
    rows = (target.z + source.datum - target.datum - source.z_start) / source.z_step
    if len(rows) <= len(values) and np.allclose(rows, np.arange(len(rows)), atol=1e-3):
        return values[: len(rows)]
    return resample_rows(values, rows, harmonic, outside)


def match_traces(values: Samples, source: Grid, target: Grid, name: str) -> Samples:
    """`values` at the target's traces, interpolated between live ones; NaN where the source has none."""
    both_located = source.located and target.located
    if source.same_traces(target) if both_located else source.live.shape == target.live.shape:
        return values
    if both_located:
        inline, crossline, distance = source.locate(target.x, target.y)
        inside = distance <= max(source.bins)
    elif source.live.size == 1:
        return np.broadcast_to(values, (len(values), *target.live.shape))
    else:
        raise InputError(
            f"{name}: its {source.shape[1]} x {source.shape[2]} traces cannot be matched to the other volume's "
            f"{target.shape[1]} x {target.shape[2]}, because one of the two has no coordinates"
        )
    live = np.asarray(np.isfinite(values).any(axis=0))
    total = np.zeros((len(values), *target.live.shape), np.float32)
    weight_sum = np.zeros(target.live.shape, np.float32)
    corners = (_bracket(index, size) for index, size in zip((inline, crossline), live.shape, strict=True))
    for (y, y_weight), (x, x_weight) in itertools.product(*corners):
        weight = (y_weight * x_weight * (live[y, x] & inside)).astype(np.float32)
        total += np.where(weight > 0, values[:, y, x], 0) * weight
        weight_sum += weight
    covered = weight_sum >= 0.5
    if not covered.any():
        raise OutsideError(
            f"{name}: it does not overlap the other volume; check that they use the same coordinate system"
        )
    total /= np.where(covered, weight_sum, np.nan)
    return total


def velocities_on(volume: Volume, grid: Grid, outside: float | None = None) -> Samples:
    traces = match_traces(volume.velocities(), volume.grid, grid, volume.name)
    return match_rows(traces, volume.grid, grid, harmonic=True, outside=outside)


def covering(volume: Volume, grid: Grid, inlines: slice, crosslines: slice) -> tuple[Grid, Volume]:
    """Those traces of `grid`, and as little of `volume` as will give its values there."""
    part, source = grid.cropped(np.s_[:], inlines, crosslines), volume.grid
    located = source.located and grid.located
    if part.shape == grid.shape:
        return grid, volume
    if source.live.shape == grid.live.shape:
        same = volume.cropped(np.s_[:], inlines, crosslines)
        if not located or np.hypot(same.grid.x - part.x, same.grid.y - part.y).max() < 0.02 * min(source.bins):
            return part, same
    if not located:
        return part, volume
    box = []
    for index, size in zip(source.locate(part.x, part.y)[:2], source.live.shape, strict=True):
        box.append(slice(int(np.clip(index.min() - 2, 0, max(size - 3, 0))), int(np.clip(index.max() + 3, 3, None))))
    return part, volume.cropped(np.s_[:], *box)


def filled_by_inlines(volume: Volume, grid: Grid, rows: int, work: Callable[[Volume, Grid], Samples]) -> Samples:
    """What `work` makes of the `covering` part of `volume` for a few inlines at a time; NaN where there is none."""

    def slab(inlines: slice) -> Samples | float:
        traces, part = covering(volume, grid, inlines, np.s_[:])
        try:
            return work(part, traces)
        except OutsideError:
            return np.nan

    return filled((rows, *grid.live.shape), slab, axis=1)


def _bracket(index: Floats, size: int) -> list[tuple[NDArray[np.int64], Floats]]:
    """The two traces around each fractional index, with their weights."""
    index = index.clip(0, size - 1)
    before = index.astype(np.int64)
    return [(before, 1 - (index - before)), (np.minimum(before + 1, size - 1), index - before)]


def fill_dead_traces(values: Samples) -> Samples:
    """Copy the nearest live trace into each NaN one."""
    from scipy.ndimage import distance_transform_edt

    dead = np.isnan(values[0])
    if not dead.any():
        return values
    return values[:, *distance_transform_edt(dead, return_distances=False, return_indices=True)]
