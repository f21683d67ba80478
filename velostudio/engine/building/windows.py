"""Step half-overlapping windows down a volume and blend them (Cheng et al., depth-progressive 3D)."""

from collections.abc import Generator, Sequence

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.networks.protocol import WindowSampler

_DEEPEST_WEIGHT = 0.1


def window_tops(known_rows: int, rows: int, length: int) -> range:
    """The first window's upper half lies in the known rows; the last may overhang the base."""
    return range(known_rows - length // 2, rows - length // 2, length // 2)


def blend_weights(count: int, length: int) -> Tensor:
    """(window, row) weights: Gaussian within a window, and lower for deeper windows, which know less."""
    within = torch.exp(-0.5 * ((torch.arange(length) - length / 2) / (length / 4)) ** 2)
    return torch.linspace(1, _DEEPEST_WEIGHT, count)[:, None] * within


def member_noise(sampler: WindowSampler, seed: int, members: Sequence[int], window: int) -> Tensor:
    """Odd members mirror the noise of the one before, which steadies the mean of a small ensemble."""
    drawn = {}
    for pair in {member // 2 for member in members}:
        key = np.random.SeedSequence([seed, pair, window]).generate_state(1)[0]
        drawn[pair] = sampler.noise(torch.Generator().manual_seed(int(key)))
    return torch.stack([-drawn[member // 2] if member % 2 else drawn[member // 2] for member in members])


def descend(
    sampler: WindowSampler, known_rows: int, rows: int, seed: int, members: Sequence[int]
) -> Generator[float, None, Tensor]:
    """Yield the share of windows done; return the blended members in the sampler's normalisation."""
    length = sampler.length
    tops = window_tops(known_rows, rows, length)
    window = sampler.known_window().expand(len(members), -1, -1, -1)
    weights = blend_weights(len(tops), length).to(window.device)
    total = window.new_zeros((len(members), rows, *window.shape[2:]))
    weight_sum = window.new_zeros(rows)
    for number, top in enumerate(tops):
        window = sampler.sample(top, window, member_noise(sampler, seed, members, number))
        first, last = max(top, known_rows), min(top + length, rows)
        inside = slice(first - top, last - top)
        total[:, first:last].addcmul_(window[:, inside], weights[number, inside, None, None])
        weight_sum[first:last] += weights[number, inside]
        yield (number + 1) / len(tops)
    total[:, known_rows:] /= weight_sum[known_rows:, None, None]
    return total
