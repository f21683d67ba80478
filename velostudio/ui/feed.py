"""Give a view its slices. One slice of a large volume can touch every page of its file, so it is read on a thread."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, QTimer

from velostudio.survey.ensemble import Reduction
from velostudio.survey.scratch import slabs
from velostudio.survey.volume import Part, Samples, Volume
from velostudio.ui.layers import Layer

LARGEST_FIRST_READ, LARGEST_READ_AT_ONCE = 2**24, 2**27
"""The values behind a volume: for a percentile, those of all the members."""
_NEIGHBOURS = 8
_MILLISECONDS_BETWEEN_LOOKS = 5

_reader = ThreadPoolExecutor(1, "slices")


@dataclass(frozen=True, eq=False)
class _Block:
    """Neighbouring slices, which cost hardly more to read than one."""

    volumes: Sequence[Volume]
    positions: range
    values: Future[list[Samples]]

    def is_of(self, volumes: Sequence[Volume]) -> bool:
        return [id(volume.values) for volume in volumes] == [id(volume.values) for volume in self.volumes]

    def holds(self, volumes: Sequence[Volume], position: int) -> bool:
        return position in self.positions and self.is_of(volumes)


class SliceFeed(QObject):
    def __init__(self, parent: QObject, axis: int, redraw: Callable[[], object], largest: float = math.inf) -> None:
        """Slices across `axis`, thinned to at most `largest` cells a side."""
        super().__init__(parent)
        self.axis, self._redraw, self._largest = axis, redraw, largest
        self._block: _Block | None = None
        self._look = QTimer(self, interval=_MILLISECONDS_BETWEEN_LOOKS)
        self._look.timeout.connect(self._deliver)

    @property
    def is_waiting(self) -> bool:
        return self._look.isActive()

    def picture(self, layer: Layer, position: int) -> NDArray[np.uint8] | None:
        """None until it has been read; `redraw` is then called."""
        volume, block = layer.volume, self._block
        key: list[slice] = [np.s_[:: max(math.ceil(size / self._largest), 1)] for size in volume.grid.shape]
        is_reduction = isinstance(volume.values, Reduction)
        behind = volume.values.members if isinstance(volume.values, Reduction) else volume.values
        # The first read of a volume in a file maps its pages, and later ones are quick.
        is_familiar = block is not None and block.is_of(layer.volumes) and block.values.done()
        if block and is_familiar and position in block.positions:
            return layer.paint([part[position - block.positions.start] for part in block.values.result()])
        if math.prod(behind.shape) <= (LARGEST_READ_AT_ONCE if is_familiar else LARGEST_FIRST_READ):
            self._block = block if is_familiar else None
            return layer.paint([v.read((*key[: self.axis], position, *key[self.axis + 1 :])) for v in layer.volumes])
        # A read that has begun is left to end, so that a dragged slider queues no more than the newest.
        if not block or block.values.done() or (not block.holds(layer.volumes, position) and block.values.cancel()):
            count = 1 if is_reduction else _NEIGHBOURS
            first = position - position % count
            key[self.axis] = slice(first, first + count)
            reading = _reader.submit(_read, layer.volumes, tuple(key), self.axis)
            self._block = _Block(layer.volumes, range(first, first + count), reading)
        self._look.start()
        return None

    def _deliver(self) -> None:
        if not self._block or self._block.values.done():
            self._look.stop()
            self._redraw()


def _read(volumes: Sequence[Volume], box: tuple[slice, ...], axis: int) -> list[Samples]:
    """With `axis` first. A few inlines at a time, between which the pages that they touched can be let go."""
    blocks = []
    for volume in volumes:
        part = Part(volume.values, box)
        pieces = [part[:, inlines] for inlines in slabs(part.shape, 1, math.prod(part.shape) // 8 + 1)]
        block = np.moveaxis(np.concatenate(pieces, axis=1), axis, 0)
        blocks.append(np.multiply(block, volume.scale, dtype=np.float32, order="C"))
    return blocks
