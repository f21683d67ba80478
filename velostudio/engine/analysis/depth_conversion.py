"""Convert volumes between time and depth, and RMS or average velocities to interval ones."""

from dataclasses import replace
from typing import Literal

import numpy as np

from velostudio.survey.errors import InputError
from velostudio.survey.grid import Domain, Floats, Grid
from velostudio.survey.resampling import filled_by_inlines, match_traces, resample_rows
from velostudio.survey.scratch import filled
from velostudio.survey.volume import FASTEST, SLOWEST, Samples, Volume

MOST_ROWS = 65_535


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

    def positions(inline: int, crossline: int) -> Floats:
        """Of the volume's rows in the new domain."""
        other = _integrate(own, speeds[:, inline, crossline], velocity.grid.domain)
        knots = np.r_[own[0] - 1e5, own, own[-1] + 1e5]
        return np.interp(source.z, *((other, knots) if velocity.grid.domain == to else (knots, other)))

    traces = np.argwhere(live)
    ends = np.array([positions(*trace)[[0, -1]] for trace in traces[:: 1 + len(traces) // 2000]])
    if step is None:
        natural = 0.7 * np.median(ends[:, 1] - ends[:, 0]) / max(source.rows - 1, 1)
        step = _round_step(natural) if to == "depth" else _round_step(natural * 1000) / 1000
    start = np.floor(ends.min() / step + 1e-6) * step
    count = int((ends.max() - start) / step + 1e-6) + 1
    if count > MOST_ROWS:
        raise InputError(f"{volume.name}: that step gives {count:,} samples a trace, and the limit is {MOST_ROWS:,}")
    target: Grid = replace(source, domain=to, z_start=float(start), z_step=float(step), rows=count, live=live)
    output = filled(target.shape, lambda _: np.nan)
    # The margins make rows past a trace's ends fall outside it.
    index, z = np.r_[-1, np.arange(source.rows), source.rows], target.z
    for inline in np.flatnonzero(live.any(axis=1)):
        crosslines = np.flatnonzero(live[inline])
        known = (positions(int(inline), int(crossline)) for crossline in crosslines)
        rows = np.stack([np.interp(z, np.r_[p[0] - step, p, p[-1] + step], index) for p in known], axis=1)
        values = volume.read(np.s_[:, inline])[:, crosslines]
        harmonic = is_velocity and source.domain == "depth"
        output[:, inline, crosslines] = resample_rows(values, rows, harmonic, None if is_velocity else 0.0)
    return Volume(volume.name, target, output, notes=volume.notes)


def _integrate(z: Floats, speed: np.ndarray, domain: Domain | None) -> Floats:
    """Two-way time from depth or depth from two-way time, at `z` and at one far point beyond each end."""
    rate = 2 / speed.astype(np.float64) if domain == "depth" else speed.astype(np.float64) / 2
    other = z[0] * rate[0] + np.r_[0, np.cumsum(np.diff(z) * (rate[1:] + rate[:-1]) / 2)]
    return np.r_[other[0] - 1e5 * rate[0], other, other[-1] + 1e5 * rate[-1]]


def _round_step(step: float) -> float:
    return max((choice for choice in (1, 2, 4, 5, 10, 20, 25) if choice <= step), default=0.5)
