"""A cube of values on a grid."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from velostudio.survey.errors import InputError, OutsideError
from velostudio.survey.grid import Grid
from velostudio.survey.scratch import let_go_of_pages

Samples = NDArray[np.float32]
SLOWEST, FASTEST = 100.0, 10_000.0
"""The range of m/s that is accepted as a velocity."""


class Cube(Protocol):
    """An array, or a file that can be sliced like one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, key: Any, /) -> Any: ...


@dataclass(frozen=True, eq=False)
class Part:
    """A box within a cube."""

    whole: Cube
    box: tuple[slice, ...]

    @property
    def _spans(self) -> list[range]:
        return [range(size)[part] for size, part in zip(self.whole.shape, self.box, strict=True)]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self._spans))

    def __getitem__(self, key: Any) -> Any:
        parts = (*np.index_exp[key], *[slice(None)] * 3)
        chosen = [
            span[part] if isinstance(part, slice) else np.asarray(span)[part]
            for span, part in zip(self._spans, parts, strict=False)
        ]
        return self.whole[tuple(slice(c.start, c.stop, c.step) if isinstance(c, range) else c for c in chosen)]


@dataclass(frozen=True, eq=False)
class Volume:
    name: str
    grid: Grid
    values: Cube
    """(z, inline, crossline), with NaN on dead traces."""
    scale: float = 1.0
    """From `values` to SI units."""
    notes: tuple[str, ...] = ()
    """What was assumed in reading it, for the user to check."""
    locks: Cube | None = None
    """True at cells that no edit may change, and that hold in every member when this is the prior."""

    @property
    def all_notes(self) -> list[str]:
        spacing = (
            f"it gives no sample spacing, so {self.grid.z_step * self.grid.z_display_scale:g} is assumed (--spacing)"
        )
        return [*self.notes, *([spacing] if self.grid.spacing_assumed else [])]

    def read(self, key: Any = np.s_[:]) -> Samples:
        """A part of the volume, or all of it. Do not write to it: it may be the volume's own memory."""
        values = np.asarray(self.values[key], dtype=np.float32)
        if values.ndim > 1:
            let_go_of_pages()
        return values if self.scale == 1 else values * np.float32(self.scale)

    def cropped(self, rows: slice, inlines: slice, crosslines: slice) -> "Volume":
        """A view, which reads nothing yet."""
        grid, key = self.grid.cropped(rows, inlines, crosslines), (rows, inlines, crosslines)
        if grid.shape == self.grid.shape:
            return self
        return replace(
            self, grid=grid, values=Part(self.values, key), locks=None if self.locks is None else Part(self.locks, key)
        )

    def sample(self, traces: int = 2500) -> Samples:
        """The finite values of about this many evenly spread traces."""
        strides = [
            max(1, size // (traces if self.grid.is_line else round(traces**0.5))) for size in self.grid.live.shape
        ]
        values = self.read(np.s_[:, :: strides[0], :: strides[1]])
        return values[np.isfinite(values)]

    @cached_property
    def glimpse(self) -> Samples:
        """Enough of its values to choose a colour range by."""
        return self.sample(traces=400)

    def require_depth(self) -> None:
        if self.grid.domain is None:
            raise InputError(
                f"{self.name}: the file does not say whether it is in depth or time; set its domain (--domain)"
            )
        if self.grid.domain == "time":
            raise InputError(
                f"{self.name}: the file says that it is in time. Convert it to depth, "
                "or if that is wrong, set its domain (--domain depth)"
            )

    def velocities(self, rows: int | None = None) -> Samples:
        """The top `rows` as checked velocities. A trace with nothing but zeros or NaN is dead, and comes back NaN."""
        values = self.read(np.s_[:rows])
        valid = (values >= SLOWEST) & (values <= FASTEST)
        if valid.all():
            return values
        dead = ((values == 0) | np.isnan(values)).all(axis=0)
        if dead.all():
            raise OutsideError(f"{self.name}: every velocity is zero or NaN")
        bad = ~valid & ~dead
        if bad.any():
            row, inline, crossline = np.unravel_index(bad.argmax(), bad.shape)
            raise InputError(
                f"{self.name}: {bad.sum():,} values are not velocities from {SLOWEST:g} to {FASTEST:g} m/s; "
                f"the first is {values[row, inline, crossline]:g} at inline {self.grid.inlines[inline]}, "
                f"crossline {self.grid.crosslines[crossline]}, z {self.grid.z[row] * self.grid.z_display_scale:g}"
            )
        return np.where(dead, np.float32(np.nan), values)
