"""One optimisation loop for every network, resumable from its checkpoint."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.7
_CHECKPOINT_EVERY = 250


def optimise(
    network: nn.Module,
    loss_of: Callable[[np.random.Generator], Tensor],
    steps: int,
    seed: int,
    checkpoint: Path,
    rate: float = 1e-3,
) -> Iterator[tuple[int, float]]:
    """Yield the steps done and a running mean of the loss. A step's batch depends on its number and `seed` alone."""
    matrices = [p for p in network.parameters() if p.ndim == 2]
    optimisers = [
        torch.optim.Muon(matrices, rate, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([p for p in network.parameters() if p.ndim != 2], rate, weight_decay=0),
    ]
    parts: list[nn.Module | torch.optim.Optimizer] = [network, *optimisers]
    done, running = 0, 0.0
    if checkpoint.exists():
        done, running, states = torch.load(checkpoint, map_location="cpu", weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    for step in range(done + 1, steps + 1):
        network.zero_grad()
        loss = loss_of(np.random.default_rng([seed, step]))
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(
                step / _WARM_UP_STEPS, 1, (steps + 1 - step) / (_DECAY_SHARE * steps)
            )
            optimiser.step()
        running += (loss.item() - running) / min(step, 200)
        if step % _CHECKPOINT_EVERY == 0 or step == steps:
            partial = checkpoint.with_suffix(".partial")
            torch.save((step, running, [part.state_dict() for part in parts]), partial)
            partial.replace(checkpoint)
        yield step, running
