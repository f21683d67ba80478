"""Conjugate gradients."""

from collections.abc import Callable

import torch
from torch import Tensor

Linear = Callable[[Tensor], Tensor]


def dot(first: Tensor, second: Tensor) -> float:
    return float(torch.dot(first.flatten(), second.flatten()))


def solve(apply: Linear, wanted: Tensor, steps: int, tolerance: float, precondition: Linear = torch.clone) -> Tensor:
    """The x for which `apply(x)` is `wanted`. Both operators are symmetric and positive."""
    x, residual = torch.zeros_like(wanted), wanted.clone()
    direction = precondition(residual)
    size = dot(residual, direction)
    enough = tolerance**2 * min(size, wanted.numel())
    for _ in range(steps):
        if size <= enough:
            break
        change = apply(direction)
        length = size / dot(direction, change)
        x.add_(direction, alpha=length)
        steepest = precondition(residual.sub_(change, alpha=length))
        size, previous = dot(residual, steepest), size
        direction = steepest.add_(direction, alpha=size / previous)
    return x
