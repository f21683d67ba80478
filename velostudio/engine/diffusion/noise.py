"""Gaussian noise with long wavelengths in it, keyed by position so that overlapping tiles agree.

A local network cannot turn white noise into a wide patch of too-fast rock, and such patches are
what depth conversion is sensitive to.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.filters import along, knot_matrix
from velostudio.engine.tiles import Tile

_BLOCK_TRACES = 128


class Scale(NamedTuple):
    variance: float
    rows: float
    traces: float
    """The lengths over which this part changes; 0 for white noise."""


WHITE = (Scale(1, 0, 0),)


class _Part(NamedTuple):
    deviation: float
    matrices: list[Tensor]
    knots: list[range]
    """Those that the field needs, on a lattice that covers the whole survey."""
    block: list[int]
    """The knots that are drawn together."""


class CorrelatedNoise:
    """Fields of one (z, inline, crossline) shape, each a sum over `scales`, that start at the corner of `tile`."""

    def __init__(
        self, shape: Sequence[int], scales: Sequence[Scale], device: torch.device, tile: Tile | None = None
    ) -> None:
        self.shape, self.device, self.parts = tuple(shape), device, []
        origin, whole = ((0, *tile.origin), tile.whole) if tile else ((0, 0, 0), shape[1:])
        for variance, rows, traces in scales:
            matrices, knots = [], []
            for size, start, length in zip(shape, origin, (rows, traces, traces), strict=True):
                first, offset = divmod(start / (length or 1), 1)
                matrices += [knot_matrix(size, length, offset).to(device)] if length else []
                knots.append(range(int(first), int(first) + (matrices[-1].shape[1] if length else size)))
            block = [int(n / traces) + 5 if traces else n for n in np.minimum(whole, _BLOCK_TRACES).tolist()]
            self.parts.append(_Part(variance**0.5, matrices, knots, block))

    def draw(self, generator: torch.Generator) -> Tensor:
        """`generator` is the CPU's, so that a seed gives the same noise on every device."""
        return self._field(lambda number: torch.randn([len(k) for k in self.parts[number].knots], generator=generator))

    def for_members(self, members: Sequence[int], *key: int) -> Tensor:
        """One field each, set by `key` and the member's index alone.

        An odd member mirrors the one before it, which steadies the mean of a small ensemble.
        """
        drawn = {pair: self._field(partial(self._keyed, (pair, *key))) for pair in {member // 2 for member in members}}
        return torch.stack([-drawn[member // 2] if member % 2 else drawn[member // 2] for member in members])

    def _field(self, knots_of: Callable[[int], Tensor]) -> Tensor:
        total = torch.zeros(self.shape, device=self.device)
        for number, part in enumerate(self.parts):
            field = knots_of(number).to(self.device)
            for axis, matrix in enumerate(part.matrices):
                field = along(matrix, field, axis)
            total.add_(field, alpha=part.deviation)
        return total

    def _keyed(self, key: tuple[int, ...], number: int) -> Tensor:
        _, _, (rows, ys, xs), (height, width) = self.parts[number]
        down, across = (range(k[0] // size, k[-1] // size + 1) for k, size in ((ys, height), (xs, width)))
        blocks = torch.empty(len(down), len(across), len(rows), height, width)
        for block, place in zip(blocks.flatten(0, 1), itertools.product(down, across), strict=True):
            seed = np.random.SeedSequence([*key, number, *place]).generate_state(1)[0]
            block.normal_(generator=torch.Generator().manual_seed(int(seed)))
        lattice = blocks.permute(2, 0, 3, 1, 4).reshape(len(rows), len(down) * height, -1)
        return lattice.narrow(1, ys[0] % height, len(ys)).narrow(2, xs[0] % width, len(xs))
