"""Cover a survey with overlapping tiles, whose weights sum to one at every trace."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from velostudio.survey.scratch import let_go_of_pages, scratch_array, slabs
from velostudio.survey.volume import Samples

ALIGNMENT = 8
"""A U-Net answers alike only for shifts by a multiple of its coarsest cell."""


@dataclass(frozen=True, eq=False)
class Tile:
    inlines: slice
    crosslines: slice
    whole: tuple[int, int]
    """The survey's counts of inlines and crosslines."""
    ramps: tuple[Samples, Samples]

    @classmethod
    def spanning(cls, corner: Any, far: Any, whole: Sequence[int]) -> "Tile":
        """From the trace at `corner` up to the one at `far`, at full weight."""
        y, x = (slice(int(first), int(last)) for first, last in zip(corner, far, strict=True))
        return cls(
            y, x, (whole[0], whole[1]), (np.ones(y.stop - y.start, np.float32), np.ones(x.stop - x.start, np.float32))
        )

    @property
    def key(self) -> tuple[Any, slice, slice]:
        return (..., self.inlines, self.crosslines)

    @property
    def origin(self) -> tuple[int, int]:
        return (self.inlines.start, self.crosslines.start)

    @property
    def shape(self) -> tuple[int, int]:
        return (len(self.ramps[0]), len(self.ramps[1]))

    @property
    def weights(self) -> Samples:
        return np.outer(*self.ramps)


def _spans(size: int, length: int, overlap: int) -> list[tuple[slice, Samples]]:
    """As few as will do of about `length`, evenly spread."""
    if size <= length:
        return [(slice(0, size), np.ones(size, np.float32))]
    count = math.ceil((size - overlap) / (length - overlap))
    stride = (size - overlap) / count
    step = ALIGNMENT if stride >= 2 * ALIGNMENT else 1
    starts = [step * round(number * stride / step) for number in range(count)]
    spans = [slice(a, b) for a, b in zip(starts, [*(start + overlap for start in starts[1:]), size], strict=True)]
    weights = np.zeros((count, size))
    for weight, span in zip(weights, spans, strict=True):
        inset = np.arange(span.stop - span.start) + 0.5
        weight[span] = np.sin(np.pi / 2 * (np.minimum(inset, inset[::-1]) / overlap).clip(0, 1)) ** 2
    weights /= weights.sum(axis=0)
    return [(span, weight[span].astype(np.float32)) for weight, span in zip(weights, spans, strict=True)]


def cover(traces: Sequence[int], lengths: Sequence[int], overlap: int) -> list[Tile]:
    spans = (_spans(size, length, overlap) for size, length in zip(traces, lengths, strict=True))
    return [Tile(y, x, (traces[0], traces[1]), (up, across)) for (y, up), (x, across) in itertools.product(*spans)]


def cover_within(shape: Sequence[int], most_cells: int, overlap: int) -> list[Tile]:
    """Whole traces, in tiles that are as square as the survey allows."""
    most = most_cells // shape[0]
    narrow = min(*shape[1:], max(math.isqrt(most), 3 * overlap))
    wide = max(most // narrow, 3 * overlap)
    return cover(shape[1:], (narrow, wide) if shape[1] <= shape[2] else (wide, narrow), overlap)


class Mosaic:
    """Blends tiles into one array, whose first axis is z and whose last two are inline and crossline."""

    def __init__(self, shape: Sequence[int], live: np.ndarray) -> None:
        self.shape, self.live = shape, live
        self._total: np.ndarray | None = None

    def add(self, tile: Tile, values: np.ndarray) -> None:
        if tile.shape == tile.whole:
            self._total = values
            return
        self._total = scratch_array(self.shape) if self._total is None else self._total
        self._total[tile.key] += values * tile.weights
        let_go_of_pages()

    def finished(self) -> np.ndarray:
        """With NaN on dead traces."""
        assert self._total is not None
        if not self.live.all():
            for slab in slabs(self.shape):
                self._total[slab][..., ~self.live] = np.nan
        return self._total
