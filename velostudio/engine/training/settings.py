"""What to train, on what, and for how long."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from velostudio.survey.errors import InputError
from velostudio.survey.options import check_options, chosen, option

if TYPE_CHECKING:
    from velostudio.survey.volume import Volume

SHIPPED = ("compact", "elastic")
NETWORKS = (*SHIPPED, "3d", "3d-conv", "2d", "2d-background")
_FROM_SCRATCH: dict[str, dict[str, float]] = {
    "compact": {"examples": 3008, "steps": 18_000, "denoiser_steps": 6000, "batch": 4, "rate": 1e-3},
    "elastic": {"examples": 3200, "steps": 9000, "batch": 6, "rate": 1e-3},
    "3d": {"steps": 200_000, "batch": 24, "rate": 1e-4, "width": 64, "widest": 16, "size": 128},
    "3d-conv": {"steps": 200_000, "batch": 5, "rate": 1e-4, "width": 32, "widest": 16, "size": 128},
    "2d": {"steps": 400_000, "batch": 48, "rate": 1e-4, "width": 64, "widest": 16, "size": 256},
    "2d-background": {"steps": 400_000, "batch": 24, "rate": 1e-4, "width": 64, "widest": 16, "size": 256},
}
_FINE_TUNING = {"examples": 400, "steps": 1200, "denoiser_steps": 400}


@dataclass(frozen=True)
class TrainingSettings:
    """None takes the shipped weights' value, or the paper's."""

    network: str | None = option("Network", str, choices=NETWORKS)
    examples: int | None = option("Examples to generate, for the shipped networks", int, 4, 10**6)
    steps: int | None = option("Optimiser steps", int, 1, 10**8)
    denoiser_steps: int | None = option("Steps for the compact network's denoiser", int, 1, 10**8)
    batch: int | None = option("Examples a step, in each process", int, 1, 4096)
    rate: float | None = option("Learning rate", float, 1e-8, 1)
    width: int | None = option("Base width of a published network, a multiple of 4", int, 4, 512)
    widest: int | None = option("Its widest level, as a multiple of that", int, 1, 16)
    size: int | None = option("Traces across a published network's examples", int, 16, 4096)
    seed: int | None = option("Seed of the examples and the batches", int, 0, 2**31)

    def __post_init__(self) -> None:
        check_options(self)
        if self.width and self.width % 4:
            raise InputError(f"the width must be a multiple of 4, not {self.width}")

    def completed(self, network: str, fine_tuning: bool) -> "TrainingSettings":
        defaults: dict[str, Any] = {"network": network, "seed": 0, **_FROM_SCRATCH[network]}
        if unused := set(chosen(self)) - set(defaults):
            raise InputError(f"the {network} network has no setting {min(unused).replace('_', ' ')}")
        if fine_tuning:
            defaults |= {name: value for name, value in _FINE_TUNING.items() if name in defaults}
            defaults |= {"rate": 3e-4} if network in SHIPPED else {}
        return replace(self, **defaults | chosen(self))


@dataclass(frozen=True)
class TrainingModel:
    """A volume, section or single trace to learn from."""

    vp: "Volume"
    image: "Volume | None" = None
    vs: "Volume | None" = None
    rho: "Volume | None" = None


@dataclass(frozen=True)
class Source:
    """A model that is read when it is wanted, since a training set need not fit in memory."""

    name: str
    version: str
    """Changes when the contents do."""
    read: Callable[[], TrainingModel]


@dataclass(frozen=True)
class TrainingRequest:
    settings: TrainingSettings = field(default_factory=TrainingSettings)
    sources: Sequence[Source] = ()
    """With none, the geology is procedural."""
    start: Path | None = None
    """Weights to go on from."""
    from_scratch: bool = False
    """Otherwise a shipped network that is given `sources` is fine-tuned."""
