"""Linear filters on (z, inline, crossline) tensors.

Each is a matrix product along one axis, which outruns a convolution or an FFT at these lengths.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

_BAND_ROWS = 32
_HAS_WIDE_VECTORS = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
_FEWEST_FOR_ONEDNN = 2**16


def along(matrix: Tensor, cube: Tensor, axis: int) -> Tensor:
    """Apply `matrix` to every vector that runs along `axis`."""
    before, after = cube.shape[:axis], cube.shape[axis + 1 :]
    if math.prod(after) == 1:
        product = _product(cube.reshape(-1, cube.shape[axis]), matrix.T)
    elif math.prod(before) > 1:
        product = matrix @ cube.reshape(math.prod(before), cube.shape[axis], -1)
    else:
        columns = cube.reshape(cube.shape[axis], -1)
        bands = [_product(matrix[rows, reach], columns[reach]) for rows, reach in _bands(matrix)]
        product = torch.cat(bands) if bands else _product(matrix, columns)
    return product.reshape(*before, len(matrix), *after)


def _product(first: Tensor, second: Tensor) -> Tensor:
    """`first @ second`. That goes to MKL, which leaves AMD's AVX-512 unused; oneDNN is over twice as fast there."""
    plain = first.is_cpu and first.dtype == torch.float32 and not (first.requires_grad or second.requires_grad)
    if _HAS_WIDE_VECTORS and plain and first.numel() + second.numel() > _FEWEST_FOR_ONEDNN:
        # A weight that is neither contiguous nor the transpose of that would get oneDNN's slow reference code.
        weight = second.T if second.T.is_contiguous() else second.contiguous().T
        return torch.ops.mkldnn._linear_pointwise(first, weight, None, "none", [], "")
    return first @ second


def _bands(matrix: Tensor) -> list[tuple[slice, slice]]:
    """Blocks of rows, each with the columns that it uses; none where that would save little."""
    if min(matrix.shape) < 6 * _BAND_ROWS or matrix.is_cuda:
        return []
    bands = []
    for first in range(0, len(matrix), _BAND_ROWS):
        used = matrix[first : first + _BAND_ROWS].any(dim=0).nonzero().flatten().tolist() or [0]
        if 2 * (used[-1] - used[0]) > matrix.shape[1]:
            return []
        bands.append((slice(first, first + _BAND_ROWS), slice(used[0], used[-1] + 1)))
    return bands


def gaussian_matrix(length: int, sigma: float, device: torch.device) -> Tensor:
    """A Gaussian average whose rows sum to one, so that it keeps a constant up to the edges."""
    index = torch.arange(length, device=device)
    distance = (index[:, None] - index) / sigma
    # Tails are cut because denormal numbers slow a matrix product many times over.
    kernel = torch.exp(-0.5 * distance**2) * (distance.abs() < 5)
    return kernel / kernel.sum(dim=1, keepdim=True)


def smooth(cube: Tensor, sigmas: Sequence[float]) -> Tensor:
    """Gaussian smoothing of the leading axes, with widths in samples."""
    for axis, sigma in enumerate(sigmas):
        if sigma > 0 and cube.shape[axis] > 1:
            cube = along(gaussian_matrix(cube.shape[axis], sigma, cube.device), cube, axis)
    return cube


def cosine_basis(length: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Orthonormal DCT-II rows, and the eigenvalue of the free-edge Laplacian that goes with each."""
    index = torch.arange(length, dtype=torch.float64, device=device)
    wavenumber = math.pi * index / length
    basis = torch.cos(wavenumber[:, None] * (index + 0.5))
    return (basis / basis.norm(dim=1, keepdim=True)).float(), (2 - 2 * wavenumber.cos()).float()


def centred_difference(cube: Tensor, axis: int) -> Tensor:
    if cube.shape[axis] == 1:
        return torch.zeros_like(cube)
    return torch.gradient(cube, dim=axis)[0]


def sample_rows(cube: Tensor, rows: Tensor) -> Tensor:
    """Each trace of `cube` at fractional `rows`, holding the end values beyond the ends."""
    last = len(cube) - 1
    rows = rows.clamp(0, last)
    above = rows.long()
    return torch.lerp(cube.gather(0, above), cube.gather(0, (above + 1).clamp_(max=last)), rows - above)


def knot_matrix(size: int, spacing: float, offset: float = 0.0) -> Tensor:
    """Turns unit white noise at knots `spacing` samples apart into a smooth field of unit variance."""
    distance = torch.arange(size)[:, None] / spacing + 1 + offset - torch.arange(int(size / spacing) + 5)
    kernel = torch.exp(-(distance**2)) * (distance.abs() < 4)
    return kernel / kernel.norm(dim=1, keepdim=True)


def fill_gaps(column: Tensor) -> Tensor:
    """Replace each NaN by the nearest value."""
    present = column.isfinite().nonzero()[:, 0]
    rows = torch.arange(len(column), device=column.device)
    return column[present[(rows[:, None] - present).abs().argmin(dim=1)]]
