"""Equally likely velocity models, and the cubes that summarise them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from velostudio.survey.errors import InputError
from velostudio.survey.grid import Grid
from velostudio.survey.volume import Cube, Samples, Volume

_PERCENTILES = {"p10": 0.1, "p50": 0.5, "p90": 0.9}
_SLAB_VALUES = 32_000_000


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Velocities in m/s, with NaN on dead traces."""

    grid: Grid
    members: Cube
    """(member, z, inline, crossline), usually backed by a file."""
    mean: Cube
    std: Cube
    guide: Cube
    error: Cube | None = None
    """The absolute difference between the mean and the reference."""
    request: dict[str, Any] = field(default_factory=dict)
    """The inputs and settings behind it."""
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return self.members.shape[0]

    @property
    def cube_names(self) -> list[str]:
        return ["mean", "std", *(["error"] if self.error is not None else []), *_PERCENTILES, "guide"]

    def cube(self, name: str) -> Volume:
        """One of `cube_names`, or `member:N` with N counted from 0. P10 is the slow side."""
        name = name.lower()
        kind, _, number = name.partition(":")
        if kind == "member":
            if not number.isdecimal() or int(number) >= len(self):
                raise InputError(f"there is no {name}; the members are numbered 0 to {len(self) - 1}")
            return Volume(name, self.grid, self.members[int(number)])
        if name == "error" and self.error is None:
            raise InputError("there is no error cube, because the run had no reference")
        if name not in self.cube_names:
            raise InputError(f"there is no cube named {name!r}; choose from {', '.join(self.cube_names)} and member:N")
        return Volume(name, self.grid, self._quantile(_PERCENTILES[name]) if name in _PERCENTILES else getattr(self, name))

    def mean_absolute_error(self) -> float | None:
        """Below the known rows, against the reference."""
        if self.error is None:
            return None
        return float(np.nanmean(self.error[self.grid.rows_through(self.request["prior_depth"]) :]))

    def _quantile(self, share: float) -> Samples:
        # At this rank a fresh member falls below the quantile with exactly that chance.
        rank = np.clip(share * (len(self) + 1) - 1, 0, len(self) - 1)
        below, fraction = int(rank), np.float32(rank % 1)
        cube = np.empty(self.grid.shape, np.float32)
        thickness = max(1, _SLAB_VALUES // (len(self) * self.grid.live.size))
        for top in range(0, self.grid.rows, thickness):
            slab = np.moveaxis(self.members[:, top : top + thickness], 0, -1).copy()
            slab.sort(axis=-1)
            low, high = slab[..., below], slab[..., min(below + 1, len(self) - 1)]
            cube[top : top + thickness] = low + fraction * (high - low)
        return cube
