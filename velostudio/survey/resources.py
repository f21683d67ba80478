"""What a run may use, and what it is expected to. None of it is part of the question that the run answers."""

from dataclasses import dataclass
from pathlib import Path

import psutil

from velostudio.survey.ensemble import Ensemble

_DEFAULT_MEMORY_SHARE = 0.5


@dataclass(frozen=True)
class Resources:
    memory: float | None = None
    """Bytes; half of the machine's by default."""
    scheduler: str | None = None
    """The address of a Dask scheduler whose workers are to sample the members."""
    folder: Path | None = None
    """Where finished members are kept, for a later run of the same request to go on from."""
    earlier: Ensemble | None = None
    """A result whose members are reused, if it had the same inputs and seed."""

    @property
    def budget(self) -> float:
        return self.memory or _DEFAULT_MEMORY_SHARE * psutil.virtual_memory().total


@dataclass(frozen=True)
class Estimate:
    seconds: float
    memory: float
    disk: float
    """Bytes of scratch space."""

    def __str__(self) -> str:
        seconds = max(self.seconds, 1)
        time = (
            f"{seconds:.0f} s"
            if seconds < 100
            else f"{seconds / 60:.0f} min"
            if seconds < 6000
            else f"{seconds / 3600:.1f} hours"
        )
        return f"About {time}, {self.memory / 1e9:.1f} GB of memory and {self.disk / 1e9:.1f} GB of scratch disk"
