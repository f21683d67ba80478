"""Step half-overlapping windows down a volume and blend them (Cheng et al., depth-progressive 3D)."""

from collections.abc import Callable, Generator
from functools import partial

import torch
from torch import Tensor

from velostudio.engine.networks.protocol import WindowSampler
from velostudio.engine.progress import relay, share_of


def window_tops(known_rows: int, rows: int, length: int) -> range:
    """The first window's upper half lies in the known rows; the last may overhang the base."""
    return range(known_rows - length // 2, rows - length // 2, length // 2)


def window_rows(cube: Tensor, top: int, length: int) -> Tensor:
    """A window along the third axis from the end, repeating the end rows where it overhangs."""
    return cube.index_select(-3, torch.arange(top, top + length, device=cube.device).clamp(0, cube.shape[-3] - 1))


def blend_weights(count: int, length: int, width: float | None = None, deepest: float = 0.1) -> Tensor:
    """(window, row) weights: a Gaussian of `width` rows in each, and lower for deeper windows, which know less."""
    within = torch.exp(-0.5 * ((torch.arange(length) - length / 2) / (width or length / 4)) ** 2).clamp(min=1e-20)
    return torch.linspace(1, deepest, count)[:, None] * within


def descend(
    sampler: WindowSampler,
    known_rows: int,
    rows: int,
    noise: Callable[[int, int], Tensor],
    weigh: Callable[[int, int], Tensor] = blend_weights,
) -> Generator[float, None, Tensor]:
    """Yield the share done; return the blended members in the sampler's normalisation, with zero in the known rows.

    `noise` gives every member's for a window's number and a step's.
    """
    length = sampler.length
    tops = window_tops(known_rows, rows, length)
    window = sampler.known_window()[None]
    weights = weigh(len(tops), length).to(window.device)
    weight_sum = window.new_zeros(rows)
    for number, top in enumerate(tops):
        steps = sampler.sample(top, window, partial(noise, number))
        window = yield from relay(steps, partial(share_of, number, len(tops)))
        if number == 0:
            total = window.new_zeros((len(window), rows, *window.shape[2:]))
        first, last = max(top, known_rows), min(top + length, rows)
        inside = slice(first - top, last - top)
        total[:, first:last].addcmul_(window[:, inside], weights[number, inside, None, None])
        weight_sum[first:last] += weights[number, inside]
    total[:, known_rows:] /= weight_sum[known_rows:, None, None]
    return total
