"""Step half-overlapping windows down a volume and blend them (Cheng et al., depth-progressive 3D)."""

from collections.abc import Callable, Generator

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


def descend(
    sampler: WindowSampler, known_rows: int, rows: int, noise: Callable[[int], Tensor]
) -> Generator[float, None, Tensor]:
    """Yield the share of windows done; return the blended members in the sampler's normalisation.

    `noise` gives the starting noise of every member for a window's number.
    """
    length = sampler.length
    tops = window_tops(known_rows, rows, length)
    window = sampler.known_window()
    weights = blend_weights(len(tops), length).to(window.device)
    weight_sum = window.new_zeros(rows)
    for number, top in enumerate(tops):
        start = noise(number)
        if number == 0:
            total = window.new_zeros((len(start), rows, *window.shape[1:]))
        window = sampler.sample(top, window.expand_as(start), start)
        first, last = max(top, known_rows), min(top + length, rows)
        inside = slice(first - top, last - top)
        total[:, first:last].addcmul_(window[:, inside], weights[number, inside, None, None])
        weight_sum[first:last] += weights[number, inside]
        yield (number + 1) / len(tops)
    total[:, known_rows:] /= weight_sum[known_rows:, None, None]
    return total
