"""What is asked of an elastic inversion, and what it gives."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from velostudio.survey.ensemble import QUANTITIES, Ensemble, Reduction, member_of
from velostudio.survey.errors import InputError
from velostudio.survey.options import chosen
from velostudio.survey.request import check_ensemble
from velostudio.survey.settings import METHODS, Inversion
from velostudio.survey.volume import Cube, Samples, Volume
from velostudio.survey.well import Well

PROPERTIES = ("vp", "vs", "rho")
DERIVED: dict[str, tuple[Callable[..., Any], str]] = {
    "impedance": (lambda vp, rho: vp * rho / 1000, "rho"),
    "vpvs": (np.divide, "vs"),
}
"""Each from Vp and one other property."""
WIDEST_ANGLE, MOST_STACKS = 60, 32


@dataclass(frozen=True, eq=False)
class Stack:
    angle: float
    """The mean angle of incidence, in degrees."""
    volume: Volume
    wavelet: np.ndarray | None = None
    """Centred, and sampled as the stack is. None for a statistical one."""


@dataclass(frozen=True, eq=False)
class InvertRequest:
    stacks: Sequence[Stack]
    initial: Sequence[Volume] = ()
    """Smooth Vp, Vs and density in time. Without them, they are made from the wells."""
    wells: Sequence[Well] = ()
    dt: float | None = None
    """Seconds between samples, for bare arrays."""
    members: int = 50
    seed: int = 0
    model: Path | None = None
    inversion: Inversion = field(default_factory=Inversion)
    skip_wells_outside: bool = False

    def __post_init__(self) -> None:
        check_ensemble(self.members, self.seed)
        if not 1 <= len(self.stacks) <= MOST_STACKS:
            raise InputError(f"an inversion takes from 1 to {MOST_STACKS} angle stacks, not {len(self.stacks)}")
        for number, stack in enumerate(self.stacks):
            if not 0 <= stack.angle <= WIDEST_ANGLE:
                raise InputError(
                    f"{stack.volume.name}: its angle must be from 0 to {WIDEST_ANGLE} degrees, not {stack.angle:g}"
                )
            for other in self.stacks[:number]:
                if other.angle == stack.angle:
                    raise InputError(
                        f"{stack.volume.name}: it has the same angle, {stack.angle:g}, as {other.volume.name}"
                    )
        if len({stack.wavelet is None for stack in self.stacks}) > 1:
            raise InputError("give every stack a wavelet, or none of them")
        if len(self.initial) not in (0, 3) or not (self.initial or self.wells):
            raise InputError("an inversion needs initial Vp, Vs and density, all three, or a well to make them from")
        if self.dt is not None and not 1e-5 <= self.dt <= 0.1:
            raise InputError(f"the sample interval is in seconds, from 0.00001 to 0.1, not {self.dt:g}")

    @property
    def method(self) -> str:
        return self.inversion.method or METHODS[0]

    def summary(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "stacks": [f"{stack.volume.name} at {stack.angle:g} degrees" for stack in self.stacks],
            "initial": [volume.name for volume in self.initial],
            "wells": [well.name for well in self.wells],
            "members": int(self.members),
            "seed": int(self.seed),
            "model": Path(self.model).name if self.model else "shipped",
            **chosen(self.inversion),
        }


@dataclass(frozen=True)
class TiedWell:
    """A well as the inversion used it: in time, on the stacks' rows, and shifted to tie."""

    name: str
    cells: list[list[int]]
    logs: list[list[float]]
    """Vp, Vs and density at each cell."""
    shift: float
    """In seconds, downward."""
    correlations: list[float]
    """Of its synthetic with each stack."""


@dataclass(frozen=True)
class Combined:
    """A cube that is worked out from others when it is sliced."""

    combine: Callable[..., Samples]
    parts: Sequence[Cube]
    shape: tuple[int, ...]

    def __getitem__(self, key: Any) -> Samples:
        return self.combine(*(part[key] for part in self.parts))


@dataclass(frozen=True, eq=False, kw_only=True)
class ElasticEnsemble(Ensemble):
    """As an `Ensemble` it is Vp's. Its `guide` is the Gaussian estimate, and its `start` the initial model."""

    vs: Ensemble
    rho: Ensemble
    angles: tuple[float, ...]
    wavelets: np.ndarray
    """(stack, lag), with the scale and polarity that give the stacks' own amplitudes."""
    wells: tuple[TiedWell, ...] = ()

    @classmethod
    def of(cls, properties: Sequence[Ensemble], **others: Any) -> "ElasticEnsemble":
        vp, vs, rho = (replace(each, quantity=name) for each, name in zip(properties, PROPERTIES, strict=True))
        return cls(**{each.name: getattr(vp, each.name) for each in fields(vp)}, vs=vs, rho=rho, **others)

    @cached_property
    def quantities(self) -> dict[str, Ensemble]:
        vp = Ensemble(**{each.name: getattr(self, each.name) for each in fields(Ensemble)})

        def derived(name: str, combine: Callable[..., Samples], other: Ensemble) -> Ensemble:
            members, guide, start = (
                Combined(combine, (getattr(vp, cube), getattr(other, cube)), getattr(vp, cube).shape)
                for cube in ("members", "guide", "start")
            )
            mean, std = Reduction(members, lambda x: x.mean(axis=-1)), Reduction(members, _deviation)
            return replace(vp, quantity=name, members=members, mean=mean, std=std, guide=guide, start=start)

        measured = {"vp": vp, "vs": self.vs, "rho": self.rho}
        return measured | {name: derived(name, combine, measured[other]) for name, (combine, other) in DERIVED.items()}

    def select(self, name: str) -> tuple[Ensemble, str]:
        named = re.fullmatch(f"({'|'.join(QUANTITIES)})(?:[:/._-](.+))?", name.lower())
        return (self.quantities[named[1]], named[2] or "mean") if named else (self.quantities["vp"], name)

    def cube(self, name: str) -> Volume:
        """As for an `Ensemble`, after a quantity such as `vs:`; without one, of Vp."""
        ensemble, cube = self.select(name)
        return ensemble.cube(cube)

    def whole_member(self, number: int) -> Cube:
        parts = [member_of(each.members, number) for each in (self, self.vs, self.rho)]
        return Combined(lambda *slabs: np.stack(slabs, axis=1), parts, (self.grid.rows, 3, *self.grid.live.shape))


def _deviation(members: Samples) -> Samples:
    return members.std(axis=-1, ddof=int(members.shape[-1] > 1))
