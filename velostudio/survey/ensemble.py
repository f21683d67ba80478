"""Equally likely velocity models, and the cubes that summarise them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from velostudio.survey.errors import InputError
from velostudio.survey.grid import Grid
from velostudio.survey.volume import Cube, Samples, Volume

PERCENTILES = {"p10": 0.1, "p50": 0.5, "p90": 0.9}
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
    start: Cube
    """The trend and the wells alone, before the image or the network has had a say."""
    error: Cube | None = None
    """The absolute difference between the mean and the reference."""
    request: dict[str, Any] = field(default_factory=dict)
    """The inputs and settings behind it."""
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return self.members.shape[0]

    @property
    def known_rows(self) -> int:
        return self.grid.rows_through(self.request["prior_depth"]) if "prior_depth" in self.request else 0

    @property
    def cube_names(self) -> list[str]:
        return ["mean", "std", *(["error"] if self.error is not None else []), *PERCENTILES, "guide", "start"]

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
        if name in PERCENTILES:
            return Volume(name, self.grid, Reduction(self.members, partial(quantile, share=PERCENTILES[name])))
        return Volume(name, self.grid, getattr(self, name))

    @cached_property
    def mean_absolute_error(self) -> float | None:
        """Below the known rows, against the reference."""
        if self.error is None:
            return None
        return float(np.nanmean(self.error[self.known_rows :]))


@dataclass(frozen=True)
class Reduction:
    """A cube that is worked out from the members, a part at a time, when it is sliced."""

    members: Cube
    reduce: Callable[[Samples], Samples]
    """Takes a copy with the members along its last axis."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.members.shape[1:]

    def __getitem__(self, key: Any) -> Samples:
        part = self.members[:, *np.index_exp[key]]
        if part.size <= _SLAB_VALUES or part.ndim < 3:
            return self.reduce(np.moveaxis(part, 0, -1).copy())
        return np.stack([self.reduce(np.moveaxis(part[:, row], 0, -1).copy()) for row in range(part.shape[1])])


def quantile(values: Samples, share: float) -> Samples:
    """Along the last axis, at the rank that a fresh member falls below with a chance of exactly `share`."""
    count = values.shape[-1]
    below, fraction = divmod(min(max(share * (count + 1) - 1, 0), count - 1), 1)
    ordered = np.sort(values, axis=-1)
    low, high = ordered[..., int(below)], ordered[..., min(int(below) + 1, count - 1)]
    return low + np.float32(fraction) * (high - low)
