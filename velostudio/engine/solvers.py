"""Conjugate gradients."""

from collections.abc import Callable, Iterator
from itertools import islice

import torch
from torch import Tensor

Linear = Callable[[Tensor], Tensor]


def dot(first: Tensor, second: Tensor) -> float:
    return float(torch.dot(first.flatten(), second.flatten()))


def improve(x: Tensor, apply: Linear, residual: Tensor, precondition: Linear, tolerance: float = 0) -> Iterator[Tensor]:
    """Step `x`, in place, until `apply` of the change is `residual`. Both operators are symmetric and positive."""
    direction = precondition(residual)
    size = dot(residual, direction)
    enough = tolerance**2 * min(size, residual.numel())
    while size > enough:
        change = apply(direction)
        length = size / max(dot(direction, change), 1e-30)
        yield x.add_(direction, alpha=length)
        steepest = precondition(residual.sub_(change, alpha=length))
        size, previous = dot(residual, steepest), size
        direction = steepest.add_(direction, alpha=size / previous)


def solve(apply: Linear, wanted: Tensor, steps: int, tolerance: float, precondition: Linear = torch.clone) -> Tensor:
    """The x for which `apply(x)` is `wanted`."""
    x = torch.zeros_like(wanted)
    for _ in islice(improve(x, apply, wanted.clone(), precondition, tolerance), steps):
        pass
    return x
