"""Where the cells of a volume lie."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Domain = Literal["depth", "time"]
Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Grid:
    """Axes are (z, inline, crossline). A 2D line is one trace wide, and may be crooked."""

    rows: int
    z_start: float
    z_step: float
    """Metres below the datum, or seconds of two-way time."""
    domain: Domain | None
    """None when the source does not say; its z is then scaled as time."""
    inlines: NDArray[np.int64]
    crosslines: NDArray[np.int64]
    """Line numbers, ascending in even steps."""
    x: Floats
    y: Floats
    """(inline, crossline) easting and northing in metres, of dead traces too."""
    live: NDArray[np.bool_]
    located: bool = True
    """False when x and y are only nominal, because the source has no coordinates."""
    datum: float = 0.0
    """Elevation of z = 0 above sea level."""
    feet: bool = False
    """The source was in feet, and so are its exports."""
    spacing_assumed: bool = False
    """The source is a bare array that gave no sample spacing."""

    @classmethod
    def regular(cls, shape: tuple[int, ...], spacing: tuple[float, ...], domain: Domain | None = "depth") -> "Grid":
        """An unlocated grid from zero, with lines numbered from 1; `spacing` is in the order of the axes."""
        rows, ny, nx = shape
        y, x = np.meshgrid(np.arange(ny) * float(spacing[1]), np.arange(nx) * float(spacing[2]), indexing="ij")
        lines = np.arange(1, ny + 1), np.arange(1, nx + 1)
        return cls(rows, 0.0, float(spacing[0]), domain, *lines, x, y, np.ones((ny, nx), bool), located=False)

    @property
    def shape(self) -> tuple[int, int, int]:
        return (self.rows, len(self.inlines), len(self.crosslines))

    @property
    def z(self) -> Floats:
        return self.z_start + self.z_step * np.arange(self.rows, dtype=np.float64)

    @property
    def z_end(self) -> float:
        return self.z_start + self.z_step * (self.rows - 1)

    @property
    def z_display_scale(self) -> float:
        """To the metres or milliseconds that people read."""
        return 1.0 if self.domain == "depth" else 1000.0

    @property
    def is_line(self) -> bool:
        return min(self.live.shape) == 1

    @cached_property
    def bins(self) -> tuple[float, float]:
        """Metres between inlines and between crosslines; a line's missing one copies the other."""
        gaps = [np.hypot(np.diff(self.x, axis=axis), np.diff(self.y, axis=axis)) for axis in (0, 1)]
        sizes = [float(gap.mean()) if gap.size else 0.0 for gap in gaps]
        return (sizes[0] or sizes[1] or 25.0, sizes[1] or sizes[0] or 25.0)

    def rows_through(self, z: float) -> int:
        """How many rows lie at or above `z`."""
        return int(np.floor((z - self.z_start) / self.z_step + 1e-3)) + 1

    def spread_traces(self, count: float) -> tuple[slice, ...]:
        """The key of about that many whole traces, evenly spread."""
        stride = int((self.live.size / count) ** (1 if self.is_line else 0.5)) + 1
        return np.s_[:, ::stride, ::stride]

    def same_traces(self, other: "Grid") -> bool:
        if self.live.shape != other.live.shape:
            return False
        return self.x is other.x or bool(np.hypot(self.x - other.x, self.y - other.y).max() < 0.02 * min(self.bins))

    def locate(self, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """Fractional inline and crossline indices of points, and how many metres each lies outside the grid."""
        points = np.stack(np.broadcast_arrays(x, y), axis=-1).astype(np.float64)
        if self.is_line:
            along, outside = _locate_on_line(np.c_[self.x.ravel(), self.y.ravel()], points)
            across = np.zeros_like(along)
            return (across, along, outside) if len(self.inlines) == 1 else (along, across, outside)
        last, corners = np.subtract(self.live.shape, 1), ([0, -1, 0], [0, 0, -1])
        origin, *ends = np.c_[self.x[corners], self.y[corners]]
        steps = (ends - origin) / last[:, None]
        index = (points - origin) @ np.linalg.inv(steps)
        return index[..., 0], index[..., 1], np.linalg.norm((index - index.clip(0, last)) @ steps, axis=-1)

    def nearest_trace(self, inline: Floats, crossline: Floats) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """From fractional indices, which may lie outside the grid."""
        ny, nx = self.live.shape
        return np.rint(inline).clip(0, ny - 1).astype(np.int64), np.rint(crossline).clip(0, nx - 1).astype(np.int64)

    def position_of(self, inline: float, crossline: float) -> tuple[float, float] | None:
        """Easting and northing of the trace nearest these line numbers; None outside the grid."""
        if not (
            self.inlines[0] <= inline <= self.inlines[-1] and self.crosslines[0] <= crossline <= self.crosslines[-1]
        ):
            return None
        trace = np.abs(self.inlines - inline).argmin(), np.abs(self.crosslines - crossline).argmin()
        return float(self.x[trace]), float(self.y[trace])

    def cropped(self, rows: slice, inlines: slice, crosslines: slice) -> "Grid":
        kept, traces = range(self.rows)[rows], (inlines, crosslines)
        return replace(
            self,
            rows=len(kept),
            z_start=self.z_start + kept.start * self.z_step,
            z_step=self.z_step * kept.step,
            inlines=self.inlines[inlines],
            crosslines=self.crosslines[crosslines],
            x=self.x[traces],
            y=self.y[traces],
            live=self.live[traces],
        )


def _locate_on_line(traces: Floats, points: Floats) -> tuple[Floats, Floats]:
    from scipy.spatial import KDTree  # Slow to import, and only lines need it.

    distance, nearest = KDTree(traces).query(points)
    if len(traces) == 1:
        return np.zeros_like(distance), np.asarray(distance)
    tangent = np.gradient(traces, axis=0)[nearest]
    offset = points - traces[nearest]
    shift = (offset * tangent).sum(axis=-1) / np.maximum((tangent * tangent).sum(axis=-1), 1e-12)
    index = np.clip(nearest + shift.clip(-0.5, 0.5), 0, len(traces) - 1)
    return index, np.linalg.norm(offset - (index - nearest)[..., None] * tangent, axis=-1)
