"""Sample the members of one tile."""

from collections.abc import Generator, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.device import free_device_memory
from velostudio.engine.progress import relay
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


def sample_tile(posterior: Posterior, network: Any, seed: int, numbers: range) -> Generator[float, None, Samples]:
    """On a GPU, in as few batches as its free memory allows."""
    batch = int(max(1, min(len(numbers), _GPU_MEMORY_SHARE * free_device_memory() / posterior.bytes_a_member)))
    first, finished = 0, []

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
                raise
            batch //= 2
    return finished[0] if len(finished) == 1 else np.concatenate(finished)
