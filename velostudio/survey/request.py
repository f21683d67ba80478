"""What the window, the command line and Python all ask of the engine."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from velostudio.survey.errors import InputError
from velostudio.survey.options import chosen
from velostudio.survey.settings import Sampling
from velostudio.survey.volume import Volume
from velostudio.survey.well import Well

MOST_MEMBERS = 10_000


def check_ensemble(members: int, seed: int) -> None:
    if not 1 <= members <= MOST_MEMBERS:
        raise InputError(f"the number of members must be from 1 to {MOST_MEMBERS:,}, not {members}")
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")


@dataclass(frozen=True, eq=False)
class BuildRequest:
    prior: Volume
    prior_depth: float
    """In metres: the deepest trusted sample. Nothing below it in the prior is used."""
    image: Volume | None = None
    background: Volume | None = None
    """The migration velocity."""
    wells: Sequence[Well] = ()
    reference: Volume | None = None
    """Feeds only the error cube."""
    members: int = 50
    seed: int = 0
    model: Path | None = None
    """Weights from `velostudio train`, or a published checkpoint; None for the shipped ones."""
    skip_wells_outside: bool = False
    """Leave out, with a note, a well whose log misses the volume, where it would otherwise be an error."""
    sampling: Sampling = field(default_factory=Sampling)

    def __post_init__(self) -> None:
        check_ensemble(self.members, self.seed)

    def volumes(self) -> dict[str, Volume]:
        """By role, with the one that gives the result its grid first."""
        roles = {"image": self.image, "prior": self.prior, "background": self.background, "reference": self.reference}
        return {role: volume for role, volume in roles.items() if volume is not None}

    def summary(self) -> dict[str, Any]:
        """Names and settings, as JSON can hold them."""
        return {
            **{role: volume.name for role, volume in self.volumes().items()},
            "prior_depth": float(self.prior_depth),
            "wells": [well.name for well in self.wells],
            "members": int(self.members),
            "seed": int(self.seed),
            "model": Path(self.model).name if self.model else "shipped",
            **chosen(self.sampling),
        }
