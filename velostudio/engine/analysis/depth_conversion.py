"""Convert volumes between time and depth, and RMS or average velocities to interval ones."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from velostudio.survey.errors import InputError
from velostudio.survey.grid import Domain, Floats, Grid
from velostudio.survey.resampling import filled_by_inlines, match_traces, resample_rows
from velostudio.survey.scratch import CACHED_VALUES, filled, slabs
from velostudio.survey.volume import FASTEST, SLOWEST, Samples, Volume

MOST_ROWS = 65_535
_FAR = 1e5


def interval_velocity(volume: Volume, kind: Literal["rms", "average"]) -> Volume:
    """Dix's formula, or its analogue for average velocity. A row's result fills the interval above it."""
    grid = volume.grid
    if grid.domain is None or (kind == "rms" and grid.domain != "time"):
        raise InputError(
            f"{volume.name}: converting {kind} velocities needs a volume known to be in time; set its domain"
        )
    # What accumulates downward: v squared in time for RMS, v in time or slowness in depth for an average.
    power = 2 if kind == "rms" else 1 if grid.domain == "time" else -1
    z = grid.z[:, None, None]
    limits = sorted([SLOWEST**power, FASTEST**power])

    def interval(velocity: Samples) -> Samples:
        rate = np.diff(velocity.astype(np.float64) ** power * z, axis=0) / grid.z_step
        if (impossible := (rate < limits[0]) | (rate > limits[1])).any():
            where = grid.z[1 + impossible.any(axis=(1, 2)).argmax()] * grid.z_display_scale
            raise InputError(
                f"{volume.name}: at z {where:g} the {kind} velocity changes too fast to be physical; smooth it first"
            )
        return np.concatenate([velocity[:1], rate ** (1 / power)], dtype=np.float32)

    values = filled_by_inlines(volume, grid, grid.rows, lambda part, _: interval(part.velocities()))
    return Volume(volume.name, grid, values, notes=volume.notes)


def convert_domain(
    volume: Volume, velocity: Volume, to: Domain, step: float | None = None, is_velocity: bool = False
) -> Volume:
    """`volume` in the other domain, through an interval `velocity` in either, whose end values go on beyond its ends.

    `step` is in metres or seconds; by default it keeps about the volume's resolution.
    """
    for each in (volume, velocity):
        if each.grid.domain is None:
            each.require_depth()
    source = volume.grid
    if source.domain == to:
        return volume
    speeds = filled_by_inlines(
        velocity, source, velocity.grid.rows, lambda part, on: match_traces(part.velocities(), part.grid, on, part.name)
    )
    live = source.live & np.isfinite(speeds[0])
    if not live.any():
        raise InputError(f"{velocity.name}: it does not overlap the other volume; check their coordinate systems")
    # Both are counted from the volume's datum.
    own = velocity.grid.z + (source.datum - velocity.grid.datum if velocity.grid.domain == "depth" else 0)

    def positions(inline: Any, crosslines: np.ndarray) -> Floats:
        """(trace, row) places of the volume's rows in the new domain."""
        other = _integrate(own, speeds[:, inline, crosslines].T, velocity.grid.domain)
        knots = np.r_[own[0] - _FAR, own, own[-1] + _FAR]
        return _interpolated(source.z, *((other, knots) if velocity.grid.domain == to else (knots, other)))

    traces = np.argwhere(live)
    ends = positions(*traces[:: 1 + len(traces) // 2000].T)[:, [0, -1]]
    if step is None:
        natural = 0.7 * np.median(ends[:, 1] - ends[:, 0]) / max(source.rows - 1, 1)
        step = _round_step(natural) if to == "depth" else _round_step(natural * 1000) / 1000
    start = np.floor(ends.min() / step + 1e-4) * step
    count = int((ends.max() - start) / step + 1e-4) + 1
    if count > MOST_ROWS:
        raise InputError(f"{volume.name}: that step gives {count:,} samples a trace, and the limit is {MOST_ROWS:,}")
    target: Grid = replace(source, domain=to, z_start=float(start), z_step=float(step), rows=count, live=live)
    # The margins make rows past a trace's ends fall outside it.
    index, margins = np.arange(-1, source.rows + 1), np.r_[-step, np.zeros(source.rows), step]
    harmonic, outside = is_velocity and source.domain == "depth", None if is_velocity else 0.0

    def converted(inlines: slice) -> Samples:
        values, alive = volume.read(np.s_[:, inlines]), np.argwhere(live[inlines])
        output = np.full((count, *values.shape[1:]), np.nan, np.float32)
        for some in slabs((len(alive), max(count, source.rows, len(own))), values=CACHED_VALUES):
            y, x = alive[some].T
            known = np.pad(positions(inlines.start + y, x), ((0, 0), (1, 1)), "edge") + margins
            rows = np.ascontiguousarray(_interpolated(target.z, known, index).T)
            output[:, y, x] = resample_rows(values[:, y, x], rows, harmonic, outside)
        return output

    return Volume(volume.name, target, filled(target.shape, converted, axis=1), notes=volume.notes)


def _interpolated(points: Floats, knots: Floats, values: np.ndarray) -> Floats:
    """`np.interp` for each trace, in one call: their axes are laid end to end. Either table may be common to all."""
    knots, values = np.broadcast_arrays(knots, values)
    first, last = knots[:, :1], knots[:, -1:]
    shift = np.cumsum(last - first + 1, axis=0) - last
    return np.interp(points.clip(first, last) + shift, (knots + shift).ravel(), values.ravel())


def _integrate(z: Floats, speed: np.ndarray, domain: Domain | None) -> Floats:
    """For each (trace, row) speed: two-way time from depth or the reverse, at `z` and far beyond each end."""
    speed = np.ascontiguousarray(speed, np.float64)
    rate = 2 / speed if domain == "depth" else speed / 2
    steps = [(z[0] - _FAR) * rate[:, :1], _FAR * rate[:, :1], np.diff(z) / 2 * (rate[:, 1:] + rate[:, :-1])]
    return np.hstack([*steps, _FAR * rate[:, -1:]]).cumsum(axis=1)


def _round_step(step: float) -> float:
    return max((choice for choice in (1, 2, 4, 5, 10, 20, 25) if choice <= step), default=0.5)
