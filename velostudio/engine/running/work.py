"""A run's sampling, as tasks that any process can do."""

import io
import tempfile
import weakref
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from velostudio.engine.device import best_device
from velostudio.engine.progress import relay
from velostudio.engine.tiles import Tile
from velostudio.survey.errors import InputError
from velostudio.survey.volume import Samples

_GPU_MEMORY_SHARE = 0.7


class Posterior(Protocol):
    """All that is needed, besides the network, to sample one tile."""

    @property
    def bytes_a_member(self) -> float:
        """Of working memory."""

    def members(self, network: Any, seed: int, numbers: Sequence[int]) -> Generator[float, None, Tensor]:
        """Yield the share done, and return those members in m/s or kg/m3."""


def packed(thing: object) -> bytes:
    buffer = io.BytesIO()
    torch.save(thing, buffer)
    return buffer.getvalue()


def unpacked(data: bytes) -> Any:
    """Only ever of what `packed` made in this run."""
    return torch.load(io.BytesIO(data), best_device(), weights_only=False)


class Shelf:
    """Keeps what a run has worked out: in memory for one tile, and for several in a file with no name."""

    def __init__(self, on_disk: bool) -> None:
        self._things: dict[int, Any] = {}
        self._file = tempfile.TemporaryFile(prefix="velostudio-") if on_disk else None  # noqa: SIM115
        if self._file:
            weakref.finalize(self, self._file.close)

    def __contains__(self, number: int) -> bool:
        return number in self._things

    def __setitem__(self, number: int, thing: object) -> None:
        self._things[number] = (self._file.seek(0, 2), self._file.write(packed(thing))) if self._file else thing

    def __getitem__(self, number: int) -> Any:
        return unpacked(self.parcel(number)) if self._file else self._things[number]

    def parcel(self, number: int) -> bytes:
        if not self._file:
            return packed(self._things[number])
        self._file.seek(self._things[number][0])
        return self._file.read(self._things[number][1])


class Task(NamedTuple):
    tile: int
    members: range


@dataclass(frozen=True)
class Work:
    network: nn.Module | None
    tiles: Sequence[Tile]
    posteriors: Shelf
    """By the tiles' numbers. A tile with no live trace has none."""
    seed: int
    shape: tuple[int, ...]
    """Of one member."""
    live: np.ndarray
    fingerprint: str
    """Equal for runs whose members are."""
    batch: int


def sample_tile(posterior: Posterior, network: Any, seed: int, numbers: range) -> Generator[float, None, Samples]:
    """On a GPU, in as few batches as its free memory allows."""
    batch, finished = len(numbers), []
    if best_device().type == "cuda":
        batch = max(1, min(batch, int(_GPU_MEMORY_SHARE * torch.cuda.mem_get_info()[0] / posterior.bytes_a_member)))
    first = 0

    def overall(share: float) -> float:
        return (first + share * len(part)) / len(numbers)

    while part := numbers[first : first + batch]:
        try:
            members = yield from relay(posterior.members(network, seed, part), overall)
            if not members.sum().isfinite():
                raise InputError("the network gave values that are not numbers; its weights may be damaged")
            finished.append(members.cpu().numpy())
            first += len(part)
        except torch.OutOfMemoryError:
            if batch == 1:
                raise InputError(
                    "the GPU has too little free memory for one member; lower the budget (--memory)"
                ) from None
            batch //= 2
    return finished[0] if len(finished) == 1 else np.concatenate(finished)
