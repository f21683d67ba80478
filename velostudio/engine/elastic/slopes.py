"""Local slopes by plane-wave destruction (Fomel, 2002)."""

import torch
from torch import Tensor

from velostudio.engine.filters import smooth

_ROUNDS = 5
_STEEPEST = 2.0


def destruction_slopes(image: Tensor, widths: tuple[float, float, float] = (8, 6, 6)) -> list[Tensor]:
    """Rows gained by a reflector for each step in inline, and in crossline."""
    return [_slope(image, axis, widths) if image.shape[axis] > 1 else torch.zeros_like(image) for axis in (1, 2)]


def _slope(image: Tensor, axis: int, widths: tuple[float, float, float]) -> Tensor:
    pairs = image.shape[axis] - 1
    here, there = image.narrow(axis, 0, pairs), image.narrow(axis, 1, pairs)
    # The three-tap all-pass filter that shifts one trace onto the next is quadratic in the slope.
    down, level, up = there[2:] - here[:-2], (there - here)[1:-1], there[:-2] - here[2:]
    constant, linear, quadratic = (down + 4 * level + up) / 6, (down - up) / 4, (down - 2 * level + up) / 12
    slope = torch.zeros_like(constant)
    for _ in range(_ROUNDS):
        residual, gradient = constant + slope * (linear + slope * quadratic), linear + 2 * slope * quadratic
        energy = smooth(gradient**2, widths)
        slope = smooth(gradient * (gradient * slope - residual), widths) / (energy + 0.01 * energy.mean() + 1e-30)
        slope.clamp_(-_STEEPEST, _STEEPEST)
    slope = torch.cat([slope[:1], slope, slope[-1:]])
    return torch.cat([slope, slope.narrow(axis, pairs - 1, 1)], dim=axis)
