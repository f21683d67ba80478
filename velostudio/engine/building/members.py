"""Collect members as they finish: their statistics in memory, and the members themselves on disk."""

import math
import shutil
import tempfile
import weakref

import numpy as np
import torch
from torch import Tensor

from velostudio.survey.errors import InputError
from velostudio.survey.volume import Samples


class MemberStore:
    """The file has no name, so it is gone when the last array that maps it is."""

    def __init__(self, shape: tuple[int, ...], capacity: int) -> None:
        folder = tempfile.gettempdir()
        needed, free = 4 * capacity * math.prod(shape), shutil.disk_usage(folder).free
        if needed > free:
            raise InputError(
                f"{folder}: the members need {needed / 1e9:.2f} GB of scratch space and {free / 1e9:.2f} GB is free; "
                "ask for fewer, or set TMPDIR to another folder"
            )
        self.shape, self.count = shape, 0
        self._file = tempfile.TemporaryFile(prefix="velostudio-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, member: Tensor) -> None:
        member = member.cpu().contiguous()
        self._file.write(member.numpy().data)
        self.count += 1
        if self.count == 1:
            self._mean, self._squares = member.clone(), torch.zeros_like(member)
        else:
            # Welford's update: float32 sums of squares would lose a small deviation in a large velocity.
            departure = member - self._mean
            self._mean = torch.add(self._mean, departure, alpha=1 / self.count)
            self._squares.addcmul_(departure, departure, value=1 - 1 / self.count)

    def snapshot(self) -> tuple[Samples, Samples, Samples]:
        """The members so far, their mean and their standard deviation. Later members change none of them."""
        self._file.flush()
        members = np.memmap(self._file, np.float32, "r", shape=(self.count, *self.shape))
        return members, self._mean.numpy(), (self._squares / max(self.count - 1, 1)).sqrt_().numpy()
