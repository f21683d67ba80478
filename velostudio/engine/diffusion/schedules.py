"""Noise schedules. Alpha-bar is the signal's share of the variance."""

import math

import numpy as np

from velostudio.survey.grid import Floats

TIMESTEPS = 1000


def even_angles(steps: int) -> list[float]:
    """The alpha-bars of a cosine schedule, noisiest first, leaving out pure noise and the clean end."""
    return [math.cos(math.pi / 2 * step / (steps + 1)) ** 2 for step in range(steps, 0, -1)]


def cosine_betas() -> Floats:
    """Nichol and Dhariwal's (2021), for each timestep."""
    signal = np.cos((np.arange(TIMESTEPS + 1) / TIMESTEPS + 0.008) / 1.008 * np.pi / 2) ** 2
    return np.minimum(1 - signal[1:] / signal[:-1], 0.999)


def cosine_alpha_bars() -> Floats:
    return np.cumprod(1 - cosine_betas(), dtype=np.float64)


def kept_timesteps(count: int) -> list[int]:
    """Noisiest first: at a whole stride where one gives `count` of them, and else as evenly as can be."""
    strided = range(0, TIMESTEPS, math.ceil(TIMESTEPS / count))
    return list(strided if len(strided) == count else (n * TIMESTEPS // count for n in range(count)))[::-1]
