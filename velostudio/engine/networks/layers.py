"""Convolutions shared by the compact networks.

There is no normalisation layer: its statistics would make a cell depend on the size of the volume.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class Convolution(nn.Module):
    """A 2D or 3D convolution whose weight is a matrix, as Muon needs, laid out channels-last.

    It computes in its input's precision, and pads to keep the size unless it is `strided` by its kernel.
    """

    def __init__(
        self, inputs: int, outputs: int, kernel: tuple[int, ...], gain: float = 1, strided: bool = False
    ) -> None:
        super().__init__()
        self.kernel = kernel
        self.stride = kernel if strided else 1
        self.padding = 0 if strided else tuple(size // 2 for size in kernel)
        fan_in = inputs * math.prod(kernel)
        self.weight = nn.Parameter(torch.randn(outputs, fan_in) * gain / math.sqrt(fan_in))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.to(x.dtype).view(len(self.weight), *self.kernel, -1).movedim(-1, 1)
        convolve = functional.conv3d if len(self.kernel) == 3 else functional.conv2d
        return convolve(x, weight, self.bias.to(x.dtype), self.stride, self.padding)


class Residual(nn.Module):
    def __init__(self, width: int, first: tuple[int, ...], second: tuple[int, ...]) -> None:
        super().__init__()
        self.first = Convolution(width, width, first, gain=1.4)
        self.second = Convolution(width, width, second, gain=0.1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(functional.silu(self.first(x)))


class Expansion(nn.Module):
    """Upsample by predicting each fine cell from its coarse one."""

    def __init__(self, inputs: int, outputs: int, factors: tuple[int, ...], gain: float = 1) -> None:
        super().__init__()
        self.factors = factors
        self.project = Convolution(inputs, outputs * math.prod(factors), (1,) * len(factors), gain)
        # Equal sub-cells at the start leave no chequerboard to unlearn.
        self.project.weight.data = self.project.weight.data[:outputs].repeat(math.prod(factors), 1)

    def forward(self, x: Tensor) -> Tensor:
        batch, _, *size = x.shape
        axes = len(size)
        cells = self.project(x).movedim(1, -1).reshape(batch, *size, *self.factors, -1)
        interleaved = cells.permute(0, *(axis + shift for axis in range(1, axes + 1) for shift in (0, axes)), -1)
        fine = [length * factor for length, factor in zip(size, self.factors, strict=True)]
        return interleaved.reshape(batch, *fine, -1).movedim(-1, 1)


def channels_last(x: Tensor) -> Tensor:
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def pad_to_multiple(x: Tensor, multiples: tuple[int, ...]) -> Tensor:
    """Repeat the far edge of each trailing axis."""
    padding = [amount for size, m in zip(x.shape[::-1], multiples[::-1], strict=False) for amount in (0, -size % m)]
    return functional.pad(x, padding, mode="replicate") if any(padding) else x
