"""Collect members as they finish: the members on disk, and their running statistics."""

import math
import tempfile
import weakref
from pathlib import Path

import numpy as np

from velostudio.survey.ensemble import Packed, member_of, member_type
from velostudio.survey.scratch import CACHED_VALUES, filled, mapped, scratch_array, slabs
from velostudio.survey.volume import Cube, Samples


class MemberStore:
    """A file of one member after another. Without a `path` it has no name, and is gone when its last array is."""

    def __init__(self, shape: tuple[int, ...], path: Path | None = None) -> None:
        self.shape, self.count, self._type = shape, 0, member_type(shape)
        self._size = math.prod(shape) * self._type.itemsize
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        self._file = path.open("rb+") if path else tempfile.TemporaryFile(prefix="velostudio-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._mean: Cube = np.broadcast_to(np.float32(0), shape)
        self._squares = scratch_array(shape)

    def recover(self) -> bool:
        """Take in the next member that an earlier run left whole, if there is one."""
        if self._file.seek(0, 2) < (self.count + 1) * self._size:
            return False
        self._count_in()
        return True

    def add(self, member: Cube) -> None:
        self._file.seek(self.count * self._size)
        for slab in slabs(self.shape):
            values = Packed.pack(member[slab]) if self._type == np.uint16 else member[slab]
            self._file.write(np.ascontiguousarray(values, self._type).data)
        self._file.flush()
        self._count_in()

    def _count_in(self) -> None:
        self.count += 1
        member = member_of(self._members(), self.count - 1)

        def updated(slab: slice) -> Samples:
            # Welford's update: float32 sums of squares would lose a small deviation in a large velocity.
            departure = member[slab] - self._mean[slab]
            step = departure / np.float32(self.count)
            self._squares[slab] += departure * (departure - step)
            return self._mean[slab] + step

        self._mean = filled(self.shape, updated, values=4 * CACHED_VALUES)

    def _members(self) -> Cube:
        raw = mapped(self._file, self._type, 0, (self.count, *self.shape))
        return Packed(raw) if self._type == np.uint16 else raw

    def snapshot(self) -> tuple[Cube, Cube, Cube]:
        """The members so far, their mean and their standard deviation. Later members change none of them."""
        std = filled(self.shape, lambda slab: np.sqrt(self._squares[slab] / np.float32(max(self.count - 1, 1))))
        return self._members(), self._mean, std
