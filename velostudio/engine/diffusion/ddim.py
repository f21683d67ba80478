"""Deterministic few-step sampling (Song, Meng and Ermon, 2020)."""

import itertools
import math
from collections.abc import Callable, Sequence

from torch import Tensor

Denoise = Callable[[Tensor, float], Tensor]
"""From a noisy sample and its signal share, alpha-bar, to an estimate of the clean sample."""


def even_angles(steps: int) -> list[float]:
    """The alpha-bars of a cosine schedule, noisiest first, leaving out pure noise and the clean end."""
    return [math.cos(math.pi / 2 * step / (steps + 1)) ** 2 for step in range(steps, 0, -1)]


def sample_ddim(denoise: Denoise, noise: Tensor, alpha_bars: Sequence[float]) -> Tensor:
    x = noise
    for alpha_bar, following in itertools.pairwise([*alpha_bars, 1.0]):
        clean = denoise(x, alpha_bar)
        noise_kept = math.sqrt((1 - following) / (1 - alpha_bar))
        x = (noise_kept * x).add_(clean, alpha=math.sqrt(following) - noise_kept * math.sqrt(alpha_bar))
    return x
