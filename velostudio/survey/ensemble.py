"""Equally likely velocity models, and the cubes that summarise them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from velostudio.survey.errors import InputError
from velostudio.survey.grid import Grid
from velostudio.survey.scratch import LARGEST_IN_MEMORY, filled, slabs
from velostudio.survey.volume import Cube, Samples, Volume

PERCENTILES = {"p10": 0.1, "p50": 0.5, "p90": 0.9}
QUANTITIES = {
    "vp": ("Vp", "m/s"),
    "vs": ("Vs", "m/s"),
    "rho": ("Density", "kg/m³"),
    "impedance": ("P impedance", "m/s·g/cm³"),
    "vpvs": ("Vp/Vs", ""),
}
_VALUES_AT_A_TIME = 1_000_000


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
    quantity: str = "vp"
    """One of `QUANTITIES`."""

    def __len__(self) -> int:
        return self.members.shape[0]

    def whole_member(self, number: int) -> Cube:
        """As a run stores it."""
        return member_of(self.members, number)

    @property
    def known_rows(self) -> int:
        return self.grid.rows_through(self.request["prior_depth"]) if "prior_depth" in self.request else 0

    @property
    def cube_names(self) -> list[str]:
        return ["mean", "std", *(["error"] if self.error is not None else []), *PERCENTILES, "guide", "start"]

    def select(self, name: str) -> tuple["Ensemble", str]:
        """The ensemble that holds a cube, and the cube's name in it."""
        return self, name

    def cube(self, name: str) -> Volume:
        """One of `cube_names`, or `member:N` with N counted from 0. P10 is the slow side."""
        name = name.lower()
        kind, _, number = name.partition(":")
        if kind == "member":
            if not number.isdecimal() or int(number) >= len(self):
                raise InputError(f"there is no {name}; the members are numbered 0 to {len(self) - 1}")
            return Volume(name, self.grid, member_of(self.members, int(number)))
        if name == "error" and self.error is None:
            raise InputError("there is no error cube, because the run had no reference")
        if name not in self.cube_names:
            raise InputError(f"there is no cube named {name!r}; choose from {', '.join(self.cube_names)} and member:N")
        return self._summaries[name]

    @cached_property
    def _summaries(self) -> dict[str, Volume]:
        cubes = {name: Reduction(self.members, partial(quantile, share=share)) for name, share in PERCENTILES.items()}
        return {name: Volume(name, self.grid, cubes.get(name) or getattr(self, name)) for name in self.cube_names}

    @cached_property
    def mean_absolute_error(self) -> float | None:
        """Below the known rows, against the reference."""
        if self.error is None:
            return None
        total = count = 0.0
        for slab in slabs(self.grid.shape):
            errors = self.error[max(slab.start, self.known_rows) : slab.stop]
            total, count = total + float(np.nansum(errors)), count + np.isfinite(errors).sum()
        return float(total / count) if count else None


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
        rows, *others = np.index_exp[key]
        shape = np.broadcast_to(0, self.shape)[key].shape
        if not isinstance(rows, slice) or (rows.step or 1) < 0:
            return self._reduced(rows, others)
        wanted, values = range(self.shape[0])[rows], _VALUES_AT_A_TIME // max(self.members.shape[0], 1)

        def part(slab: slice) -> Samples:
            return self._reduced(slice(wanted[slab].start, wanted[slab].stop, wanted.step), others)

        return filled(shape, part, values=values)

    def _reduced(self, rows: Any, others: list[Any]) -> Samples:
        return self.reduce(np.moveaxis(self.members[:, rows, *others], 0, -1).copy())


@dataclass(frozen=True)
class Packed:
    """Values rounded to whole numbers in two bytes, with 0 for NaN."""

    raw: np.ndarray

    @staticmethod
    def pack(values: Samples) -> np.ndarray:
        return np.rint(np.fmax(values, 0)).astype(np.uint16)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.raw.shape

    def __len__(self) -> int:
        return len(self.raw)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Samples:
        return self[:]

    def __getitem__(self, key: Any) -> Samples:
        raw = self.raw[key]
        return np.where(raw == 0, np.float32(np.nan), raw)


def member_type(shape: tuple[int, ...]) -> np.dtype:
    """Large members are kept as whole m/s, in half the space. Properties, if any, run along the second axis."""
    return np.dtype(np.uint16 if shape[0] * math.prod(shape[-2:]) > LARGEST_IN_MEMORY else np.float32)


def result_bytes(shape: tuple[int, ...], members: int) -> int:
    """Of a file of members of this shape, with their five summaries."""
    return math.prod(shape) * (20 + members * member_type(shape).itemsize)


def member_of(members: Cube, *index: int | slice) -> Cube:
    """A view, which reads nothing yet."""
    return Packed(members.raw[index]) if isinstance(members, Packed) else members[index]


def quantile(values: Samples, share: float) -> Samples:
    """Along the last axis, at the rank that a fresh member falls below with a chance of exactly `share`."""
    count = values.shape[-1]
    below, fraction = divmod(min(max(share * (count + 1) - 1, 0), count - 1), 1)
    ordered = np.sort(values, axis=-1)
    low, high = ordered[..., int(below)], ordered[..., min(int(below) + 1, count - 1)]
    return low + np.float32(fraction) * (high - low)
