"""Gaussian noise with long wavelengths in it.

A local network cannot turn white noise into a wide patch of too-fast rock, and such patches are
what depth conversion is sensitive to.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from velostudio.engine.filters import along, knot_matrix

# Share of the variance, and the lengths in rows and in traces over which that share changes.
_COMPONENTS = ((0.2, 1.0, 2.0), (0.25, 1.5, 5.0), (0.2, 3.0, 12.0), (0.2, 6.0, 36.0))


class CorrelatedNoise:
    """Unit-variance fields of one (z, inline, crossline) shape."""

    def __init__(self, shape: Sequence[int], device: torch.device) -> None:
        self.shape, self.device = tuple(shape), device
        self.components = [
            (share**0.5, [knot_matrix(n, length).to(device) for n, length in zip(shape, (rows, traces, traces), strict=True)])
            for share, rows, traces in _COMPONENTS
        ]
        self.white = (1 - sum(share for share, _, _ in _COMPONENTS)) ** 0.5

    def draw(self, generator: torch.Generator) -> Tensor:
        """`generator` is the CPU's, so that a seed gives the same noise on every device."""
        total = torch.randn(self.shape, generator=generator).to(self.device).mul_(self.white)
        for weight, matrices in self.components:
            field = torch.randn([matrix.shape[1] for matrix in matrices], generator=generator).to(self.device)
            for axis, matrix in enumerate(matrices):
                field = along(matrix, field, axis)
            total.add_(field, alpha=weight)
        return total
