"""A well: a path, logs with gaps, and how far to trust them."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from velostudio.survey.errors import InputError, OutsideError
from velostudio.survey.grid import Floats, Grid
from velostudio.survey.trajectory import Trajectory
from velostudio.survey.volume import Volume

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

SMOOTH_LOG_ERROR = 0.05
"""The standard error given to a log that was read from a smooth model."""

_SHORTEST_CHECKSHOT_INTERVAL = 100.0


@dataclass(frozen=True, eq=False)
class Checkshot:
    md: Floats
    """Ascending."""
    one_way_time: Floats


@dataclass(frozen=True, eq=False)
class UpscaledLog:
    cells: Indices
    """(count, 3) indices of z, inline and crossline."""
    velocity: Floats
    share_inside: float
    """Of the logged length within the grid's depths, how much lies within its outline."""


@dataclass(frozen=True, eq=False)
class Well:
    name: str
    md: Floats
    """Metres along the hole from the kelly bushing, ascending."""
    vp: Floats
    """NaN in the gaps."""
    head: tuple[float, float] | None = None
    kb: float | None = None
    """The kelly bushing's elevation above sea level."""
    error: float = 0.0
    """Standard error as a fraction of velocity. A log with none holds exactly in every member."""
    lines: tuple[float, float] | None = None
    """The wellhead as inline and crossline numbers, which overrides `head`."""
    trajectory: Trajectory | None = None
    """None for a vertical well."""
    vs: Floats | None = None
    rho: Floats | None = None
    checkshot: Checkshot | None = None
    tops: dict[str, float] = field(default_factory=dict)
    """Measured depth by name."""
    notes: tuple[str, ...] = ()
    two_way_time: Floats | None = None
    """In seconds, for a log that came in time. Its `md` is then only nominal."""

    @classmethod
    def through(cls, volume: Volume, x: float, y: float, name: str, error: float = 0.0) -> "Well":
        """A vertical well whose log is the nearest trace of a velocity volume in depth."""
        volume.require_depth()
        grid = volume.grid
        inline, crossline, outside = grid.locate(x, y)
        vp = volume.read(np.s_[:, *grid.nearest_trace(inline, crossline)]).astype(np.float64)
        if outside > _reach(grid) or not (vp > 0).any():
            raise InputError(f"{name}: {volume.name} has no velocities there")
        return cls(name, grid.z, np.where(vp > 0, vp, np.nan), (x, y), grid.datum, error)

    @property
    def extent(self) -> str:
        if self.two_way_time is None:
            return f"{self.md[0]:.0f} to {self.md[-1]:.0f} m"
        return f"{1000 * self.two_way_time[0]:.0f} to {1000 * self.two_way_time[-1]:.0f} ms"

    def head_on(self, grid: Grid) -> tuple[float, float]:
        head = grid.position_of(*self.lines) if self.lines else self.head
        if self.lines and head is None:
            raise InputError(
                f"{self.name}: inline {self.lines[0]:g}, crossline {self.lines[1]:g} is outside the volume"
            )
        if head is None:
            raise InputError(f"{self.name}: the well has no position; give its x and y, or its inline and crossline")
        return head

    def path(self, md: ArrayLike, grid: Grid) -> tuple[Floats, Floats, Floats]:
        """Easting, northing and depth below the grid's datum."""
        head = self.head_on(grid)
        if self.two_way_time is not None:
            raise InputError(f"{self.name}: its log is in time, and this needs one in depth")
        if self.kb is None:
            raise InputError(f"{self.name}: the well has no kelly bushing elevation (EKB); give its kb")
        east, north, tvd = (self.trajectory or Trajectory.vertical()).at(np.asarray(md, dtype=np.float64))
        return head[0] + east, head[1] + north, tvd - self.kb + grid.datum

    def upscaled(self, grid: Grid) -> UpscaledLog:
        """Each live cell on the path takes the mean slowness of the samples inside it."""
        md, slowness = self.md, 1 / self.calibrated_vp()
        keys, mean, share_inside = self._average_in_cells(grid, md, slowness)
        if len(md) > 1 and np.median(np.diff(md)) > grid.z_step:
            # A log coarser than the grid skips cells; those take its interpolated values.
            fine = np.arange(max(md[0], -1e4), min(md[-1], 2e4), grid.z_step / 4)
            between, interpolated, _ = self._average_in_cells(grid, fine, np.interp(fine, md, slowness))
            keys, first = np.unique(np.concatenate([keys, between]), return_index=True)
            mean = np.concatenate([mean, interpolated])[first]
        if len(keys) == 0:
            hint = "" if grid.located else ", which has no coordinates: give the well's inline and crossline"
            raise OutsideError(f"{self.name}: the logged part of the well lies outside the volume{hint}")
        return UpscaledLog(np.stack(np.unravel_index(keys, grid.shape), axis=1), 1 / mean, share_inside)

    def _cells_at(self, md: Floats, grid: Grid) -> tuple[Indices, tuple[Indices, Indices], Mask, Mask]:
        """Row and trace at each depth; whether the grid has that row, and whether it has a live trace there."""
        x, y, z = self.path(md, grid)
        inline, crossline, outside = grid.locate(x, y)
        row = np.floor((z - grid.z_start) / grid.z_step + 0.5).astype(np.int64)
        trace = grid.nearest_trace(inline, crossline)
        return row, trace, (row >= 0) & (row < grid.rows), (outside <= _reach(grid)) & grid.live[trace]

    def _average_in_cells(self, grid: Grid, md: Floats, values: Floats) -> tuple[Indices, Floats, float]:
        row, trace, in_depth, inside = self._cells_at(md, grid)
        in_depth &= np.isfinite(values)
        kept = in_depth & inside
        flat = np.ravel_multi_index((row[kept], trace[0][kept], trace[1][kept]), grid.shape)
        keys, cell = np.unique(flat, return_inverse=True)
        return keys, np.bincount(cell, values[kept]) / np.bincount(cell), kept.sum() / max(in_depth.sum(), 1)

    def calibrated_vp(self) -> Floats:
        """The log, scaled between checkshot levels to give their travel times. Its gaps stay."""
        if self.checkshot is None:
            return self.vp
        slowness = 1 / self.vp
        for top, base, wanted in self.checkshot_intervals():
            inside = (self.md >= top) & (self.md < base) & np.isfinite(slowness)
            if inside.any() and np.ptp(self.md[inside]) > 0.8 * (base - top):
                slowness[inside] *= wanted / slowness[inside].mean()
        return 1 / slowness

    def checkshot_intervals(self) -> list[tuple[float, float, float]]:
        """Top and base in measured depth, and vertical slowness. Close levels are merged: their times are noisy."""
        if self.checkshot is None:
            return []
        md, time = self.checkshot.md, self.checkshot.one_way_time
        tvd = (self.trajectory or Trajectory.vertical()).at(md)[2]
        intervals, top = [], 0
        for base in range(1, len(md)):
            if tvd[base] - tvd[top] >= _SHORTEST_CHECKSHOT_INTERVAL:
                intervals.append((md[top], md[base], (time[base] - time[top]) / (tvd[base] - tvd[top])))
                top = base
        return intervals

    def logging(self, volume: Volume) -> "Well":
        """This well with the velocities that `volume` has along its path in place of its own logs."""
        volume.require_depth()
        grid = volume.grid
        deepest = (
            max(self.md[-1], self.trajectory.md[-1]) if self.trajectory else grid.z_end - grid.datum + (self.kb or 0)
        )
        md = np.arange(0, deepest + 1e-6, grid.z_step / 2)
        row, trace, in_depth, inside = self._cells_at(md, grid)
        if not (in_depth & inside).any():
            raise InputError(f"{self.name}: the well lies outside {volume.name}")
        vp = np.full(len(md), np.nan)
        for sample in np.flatnonzero(in_depth & inside):
            vp[sample] = volume.read((row[sample], trace[0][sample], trace[1][sample]))
        return replace(self.moved_to(*self.head_on(grid)), md=md, vp=vp, vs=None, rho=None, checkshot=None)

    def moved_to(self, x: float, y: float) -> "Well":
        return replace(self, head=(x, y), lines=None)


def _reach(grid: Grid) -> float:
    """How far outside the outermost traces a well may be and still count as in their cells."""
    return max(grid.bins) * (1.0 if grid.is_line else 0.5)
