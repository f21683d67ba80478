"""What a survey of a known earth would deliver: a depth image and a migration velocity."""

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.building.wavelet import FREQUENCIES, Convolution, Wavelet, reflectivity
from velostudio.engine.filters import smooth
from velostudio.engine.training.fields import log_uniform, random_field, white_noise
from velostudio.engine.training.geology import Earth

_GARDNER_EXPONENT = 0.25


def random_wavelet(rng: np.random.Generator) -> Wavelet:
    """A Ricker, Ormsby or Butterworth wavelet, often rotated and sometimes reversed."""
    ratio = FREQUENCIES * log_uniform(rng, 4, 12)
    kind = rng.random()
    if kind < 0.5:
        amplitude = ratio**2 * np.exp(-(ratio**2))
    elif kind < 0.75:
        low, high = rng.uniform(0.12, 0.3), rng.uniform(1.3, 1.7)
        amplitude = np.interp(ratio, [low, 2 * low, high, 1.4 * high], [0, 1, 1, 0])
    else:
        low_cut = (ratio / rng.uniform(0.25, 0.55)) ** rng.uniform(4, 8)
        amplitude = np.sqrt(low_cut / (1 + low_cut) / (1 + (ratio / 1.4) ** rng.uniform(8, 14)))
    phase = rng.choice([0, rng.normal(0, 0.3), rng.uniform(-np.pi, np.pi)], p=[0.6, 0.25, 0.15])
    stretch = rng.choice([1, rng.random()], p=[0.85, 0.15])
    return Wavelet.from_spectrum(amplitude * np.exp(1j * phase), stretch)


def depth_image(earth: Earth, rng: np.random.Generator, wavelet: Wavelet, noise: float, flaws: float = 0.12) -> Tensor:
    """Reflectivity under a velocity-stretched wavelet.

    `noise` is relative to the signal's deviation, and `flaws` is the chance of each of: dimming
    under salt, white noise, footprint, gain control and dead traces.
    """
    shape = earth.velocity.shape
    log_velocity = earth.velocity.log()
    migrate = Convolution(wavelet, smooth(log_velocity, [rng.uniform(2, 10)]), tolerance=0.003)
    spikes = reflectivity((1 + _GARDNER_EXPONENT) * log_velocity + earth.density_departure)
    aperture = rng.uniform(0.2, 1.1)
    signal = smooth(migrate(spikes), [0, aperture, aperture])
    signal *= torch.exp(rng.uniform(0, 0.22) * random_field(rng, shape, [rng.uniform(20, 50)] * 3))
    if rng.random() < 3 * flaws:
        shadow = smooth((earth.salt.cumsum(0) / 10).clamp(max=1) * (1 - earth.salt), [3, 3, 3])
        signal *= 1 - rng.uniform(0.2, 0.85) * shadow
    coherence = aperture * rng.choice([1, log_uniform(rng, 0.5, 3)])
    clutter = smooth(migrate(white_noise(rng, shape)), [0, coherence, coherence])
    image = signal / signal.std() + noise * clutter / clutter.std()
    image += white_noise(rng, shape) * (rng.uniform(0.05, 0.4) if rng.random() < 2 * flaws else 0.003)
    if rng.random() < flaws:
        stripes = torch.sin(torch.arange(shape[2]) * rng.uniform(0.6, 2.5))
        image *= 1 + rng.uniform(0.05, 0.3) * stripes
    if rng.random() < flaws:
        image /= smooth(image**2, [rng.uniform(8, 25), 1, 1]).sqrt() + 0.05
    if rng.random() < flaws:
        image *= torch.from_numpy(rng.random(shape[1:]) > rng.uniform(0.01, 0.1))
    return image


def migration_velocity(earth: Earth, rng: np.random.Generator) -> Tensor:
    """Slowness smoothed to tomography's resolution, with an error that grows downward."""
    shape = earth.velocity.shape
    vertical = log_uniform(rng, 4, 14)
    lateral = vertical * rng.uniform(1, 2.5)
    velocity = 1 / smooth(1 / earth.velocity, [vertical, lateral, lateral])
    growth = torch.linspace(rng.uniform(0.1, 0.6), 1, shape[0])[:, None, None]
    error = log_uniform(rng, 0.015, 0.08) * growth * random_field(rng, shape, [rng.uniform(20, 50)] * 3)
    error += rng.uniform(0, 0.004) * random_field(rng, shape, [rng.uniform(1.5, 6)] * 3)
    return velocity * error.exp()
