"""Stationary filters that mix channels, in a basis of Fourier waves down the traces and cosines across them."""

import functools
import math
from collections.abc import Sequence

import torch
from torch import Tensor

from velostudio.engine.filters import along, cosine_basis

_LOWEST_WAVENUMBER, _HIGHEST_WAVENUMBER = 0.008, math.sqrt(8)
_FILTER_BANDS = 48
_MARGIN = 32

_basis = functools.lru_cache(maxsize=8)(cosine_basis)


def padded_rows(rows: int) -> int:
    """Enough to keep the top and the base apart when they wrap round."""
    return 32 * math.ceil((rows + _MARGIN) / 32)


def band_centres(count: int = _FILTER_BANDS) -> Tensor:
    """Lateral wavenumbers in radians a trace, evenly spaced in their logs."""
    return torch.logspace(math.log10(_LOWEST_WAVENUMBER), math.log10(_HIGHEST_WAVENUMBER), count)


def bands_of(traces: Sequence[int], device: torch.device, count: int = _FILTER_BANDS) -> Tensor:
    """The band of each (inline, crossline) cosine."""
    wavenumber = (_basis(traces[0], device)[1][:, None] + _basis(traces[1], device)[1]).sqrt()
    position = (wavenumber / _LOWEST_WAVENUMBER).clamp(min=1).log() / math.log(_HIGHEST_WAVENUMBER / _LOWEST_WAVENUMBER)
    return (position * (count - 1)).round().long()


def across_traces(cube: Tensor, inverse: bool = False) -> Tensor:
    """The cosine transform of the last two axes."""
    for axis in (cube.ndim - 2, cube.ndim - 1):
        if cube.shape[axis] > 1:
            basis = _basis(cube.shape[axis], cube.device)[0]
            cube = along(basis.T if inverse else basis, cube, axis)
    return cube


def matrix_power(matrices: Tensor, exponent: float) -> Tensor:
    """Of symmetric positive ones."""
    values, vectors = torch.linalg.eigh(matrices)
    return (vectors * values.clamp(min=1e-30)[..., None, :] ** exponent) @ vectors.mH


class Filter:
    def __init__(self, table: Tensor, traces: Sequence[int]) -> None:
        """`table` is (frequency, band, output, input)."""
        self.rows = 2 * (len(table) - 1)
        table = table.to(torch.complex64 if table.is_complex() else torch.float32)
        self.gains = table.permute(3, 2, 0, 1)[..., bands_of(traces, table.device)]

    def __call__(self, cube: Tensor, rows: int | None = None) -> Tensor:
        """Of (..., channel, time, inline, crossline), which is padded with zeros to the filter's `rows`."""
        spectrum = torch.fft.rfft(across_traces(cube), self.rows, dim=-3).unsqueeze(-4)
        mixed = sum(gain * spectrum.select(-5, channel) for channel, gain in enumerate(self.gains))
        return across_traces(torch.fft.irfft(mixed, self.rows, dim=-3)[..., :rows, :, :], inverse=True)
