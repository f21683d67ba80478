"""Few-step sampling (Song, Meng and Ermon, 2020), of which DDPM is the case with `eta` at 1."""

import itertools
import math
from collections.abc import Callable, Generator, Sequence

from torch import Tensor

Denoise = Callable[[Tensor, int], Tensor]
"""From a noisy sample and the step's number to an estimate of the clean sample."""
Noise = Callable[[int], Tensor]
"""The starting noise for 0, and after that the noise that each step adds."""


def sample_ddim(
    denoise: Denoise,
    noise: Noise,
    alpha_bars: Sequence[float],
    eta: float = 0,
    guide: Callable[[Tensor, int], Tensor] = lambda x, _: x,
) -> Generator[float, None, Tensor]:
    """Yield the share done. `alpha_bars` are the signal's shares, noisiest first; `guide` follows each step."""
    x = noise(0)
    for step, (alpha_bar, following) in enumerate(itertools.pairwise([*alpha_bars, 1.0])):
        clean = denoise(x, step)
        fresh = eta * math.sqrt((1 - following) / (1 - alpha_bar) * (1 - alpha_bar / following))
        noise_kept = math.sqrt(max(1 - following - fresh**2, 0) / (1 - alpha_bar))
        x = (noise_kept * x).add_(clean, alpha=math.sqrt(following) - noise_kept * math.sqrt(alpha_bar))
        x = guide(x.add_(noise(step + 1), alpha=fresh) if fresh else x, step)
        yield (step + 1) / len(alpha_bars)
    return x
