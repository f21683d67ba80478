"""Gaussian noise with long wavelengths in it.

A local network cannot turn white noise into a wide patch of too-fast rock, and such patches are
what depth conversion is sensitive to.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.filters import along, knot_matrix


class Scale(NamedTuple):
    variance: float
    rows: float
    traces: float
    """The lengths over which this part changes; 0 for white noise."""


class CorrelatedNoise:
    """Fields of one (z, inline, crossline) shape, each a sum over `scales`."""

    def __init__(self, shape: Sequence[int], scales: Sequence[Scale], device: torch.device) -> None:
        self.shape, self.device = tuple(shape), device
        self.parts = []
        for variance, rows, traces in scales:
            lengths = zip(shape, (rows, traces, traces), strict=True)
            self.parts.append((variance**0.5, [knot_matrix(n, length).to(device) for n, length in lengths if length]))

    def draw(self, generator: torch.Generator) -> Tensor:
        """`generator` is the CPU's, so that a seed gives the same noise on every device."""
        total = torch.zeros(self.shape, device=self.device)
        for deviation, matrices in self.parts:
            knots = [matrix.shape[1] for matrix in matrices] or self.shape
            field = torch.randn(knots, generator=generator).to(self.device)
            for axis, matrix in enumerate(matrices):
                field = along(matrix, field, axis)
            total.add_(field, alpha=deviation)
        return total

    def for_members(self, members: Sequence[int], *key: int) -> Tensor:
        """One field each, set by `key` and the member's index alone.

        An odd member mirrors the one before it, which steadies the mean of a small ensemble.
        """
        drawn = {}
        for pair in {member // 2 for member in members}:
            seed = np.random.SeedSequence([pair, *key]).generate_state(1)[0]
            drawn[pair] = self.draw(torch.Generator().manual_seed(int(seed)))
        return torch.stack([-drawn[member // 2] if member % 2 else drawn[member // 2] for member in members])
