"""One optimisation loop for every network: resumable, and the same on one process as on several."""

import copy
import math
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, distributed, nn

from velostudio.engine.training.team import rank, team_size
from velostudio.survey.errors import InputError

_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.7
_SECONDS_BETWEEN_CHECKPOINTS = 60
_AVERAGE_DECAY = 0.999


class Draw(NamedTuple):
    """The randomness of one batch. An example's depends on its place in the whole team's batch alone."""

    common: np.random.Generator
    each: list[np.random.Generator]

    @classmethod
    def numbered(cls, seed: int, step: int, examples: range) -> "Draw":
        return cls(np.random.default_rng([seed, step]), [np.random.default_rng([seed, step, n + 1]) for n in examples])


@dataclass(frozen=True)
class Plan:
    steps: int
    batch: int
    """For each process."""
    seed: int
    rate: float
    as_published: bool = False
    """AdamW at a constant rate with a moving average of the weights, in place of Muon at a falling rate."""


class Step(NamedTuple):
    number: int
    loss: float
    """A running mean."""
    saved: nn.Module | None
    """The weights to judge, when a checkpoint has just been written."""


def is_finished(checkpoint: Path, steps: int) -> bool:
    return checkpoint.exists() and torch.load(checkpoint, "cpu", weights_only=True, mmap=True)[0] >= steps


def optimise(network: nn.Module, loss_of: Callable[[Draw], Tensor], plan: Plan, checkpoint: Path) -> Iterator[Step]:
    """Train `network` in place, going on from `checkpoint` if that exists."""
    optimisers = _optimisers(network, plan)
    average = copy.deepcopy(network).requires_grad_(False) if plan.as_published else network
    parts: list[Any] = [network, *optimisers, *([average] if plan.as_published else [])]
    done, running, saved_at = 0, 0.0, time.monotonic()
    if checkpoint.exists():
        done, running, states = torch.load(checkpoint, map_location="cpu", weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    for step in range(done + 1, plan.steps + 1):
        network.zero_grad()
        loss = loss_of(Draw.numbered(plan.seed, step, range(rank() * plan.batch, (rank() + 1) * plan.batch)))
        loss.backward()
        running += (_share(network, loss.detach()) - running) / min(step, 200)
        if not math.isfinite(running):
            raise InputError(f"training diverged at step {step}; lower the learning rate (--rate)")
        if not plan.as_published:
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _rate(plan, step)
            optimiser.step()
        if plan.as_published:
            # A short run would otherwise average mostly its starting weights.
            for mean, weight in zip(average.parameters(), network.parameters(), strict=True):
                mean.lerp_(weight.detach(), 1 - min(_AVERAGE_DECAY, step / (step + 9)))
        due = rank() == 0 and (step == plan.steps or time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS)
        if due:
            _save((step, running, [part.state_dict() for part in parts]), checkpoint)
        yield Step(step, running, average if due else None)
        saved_at = time.monotonic() if due else saved_at
    network.load_state_dict(average.state_dict())


def _optimisers(network: nn.Module, plan: Plan) -> list[torch.optim.Optimizer]:
    if plan.as_published:
        return [torch.optim.AdamW(network.parameters(), plan.rate, weight_decay=0, fused=True)]
    matrices = [p for p in network.parameters() if p.ndim == 2]
    return [
        torch.optim.Muon(matrices, plan.rate, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([p for p in network.parameters() if p.ndim != 2], plan.rate, weight_decay=0),
    ]


def _rate(plan: Plan, step: int) -> float:
    if plan.as_published:
        return plan.rate
    return plan.rate * min(step / _WARM_UP_STEPS, 1, (plan.steps + 1 - step) / (_DECAY_SHARE * plan.steps))


def _share(network: nn.Module, loss: Tensor) -> float:
    """Average the gradients and the loss over the team."""
    if team_size() > 1:
        tensors = [loss, *(p.grad for p in network.parameters() if p.grad is not None)]
        for pending in [distributed.all_reduce(tensor.div_(team_size()), async_op=True) for tensor in tensors]:
            pending.wait()
    return loss.item()


def _save(state: object, checkpoint: Path) -> None:
    partial = checkpoint.with_suffix(".partial")
    with partial.open("wb") as file:
        torch.save(state, file)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(checkpoint)
