"""The AVA paper's deterministic methods. Each gives a departure from the initial model."""

from collections.abc import Generator

import torch
from torch import Tensor

from velostudio.engine.elastic.reflection import Problem
from velostudio.engine.solvers import solve

_ADMM_ROUNDS, _STEPS_A_ROUND = 40, 6
_TYPICAL_STEP = 0.02


def least_squares(problem: Problem, damping: float) -> Tensor:
    """LSQR's answer, by conjugate gradients on the same damped problem."""
    operator = problem.modelling

    def normal(x: Tensor) -> Tensor:
        return operator.adjoint(operator(x) * problem.live).add_(x, alpha=damping**2)

    return solve(normal, operator.adjoint(problem.unexplained), 500, 1e-5)


def _steps(x: Tensor, axis: int) -> Tensor:
    return torch.diff(x, dim=axis)


def _steps_adjoint(steps: Tensor, axis: int) -> Tensor:
    edge = torch.zeros_like(steps.narrow(axis, 0, 1))
    return -torch.diff(steps, dim=axis, prepend=edge, append=edge)


def total_variation(problem: Problem, damping: float, weight: float) -> Generator[float, None, Tensor]:
    """Damped least squares with an L1 penalty on the model's steps along each axis, by ADMM."""
    operator, initial, penalty = problem.modelling, problem.initial, weight / _TYPICAL_STEP
    axes = [axis for axis in (1, 2, 3) if initial.shape[axis] > 1]
    x, wanted = torch.zeros_like(initial), operator.adjoint(problem.unexplained)
    sparse = {axis: _steps(initial, axis) for axis in axes}
    dual = {axis: torch.zeros_like(steps) for axis, steps in sparse.items()}

    def normal(model: Tensor) -> Tensor:
        rough = sum(_steps_adjoint(_steps(model, axis), axis) for axis in axes)
        return operator.adjoint(operator(model) * problem.live) + damping**2 * model + penalty * rough

    for round_ in range(_ADMM_ROUNDS):
        pull = sum(_steps_adjoint(sparse[axis] - dual[axis] - _steps(initial, axis), axis) for axis in axes)
        x += solve(normal, wanted + penalty * pull - normal(x), _STEPS_A_ROUND, 1e-4)
        for axis in axes:
            steps = _steps(initial + x, axis) + dual[axis]
            sparse[axis] = torch.nn.functional.softshrink(steps, _TYPICAL_STEP)
            dual[axis] = steps - sparse[axis]
        yield (round_ + 1) / _ADMM_ROUNDS
    return x
