"""The convolutional model of a depth image, whose wavelet stretches with velocity."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from velostudio.engine.filters import along

REFERENCE_LOG_VELOCITY = math.log(3000)
HALF_LENGTH = 24
"""Lags beyond this many samples are ignored."""

_POINTS, _STEP = 1024, 1 / 8
LAGS = (np.arange(_POINTS) - _POINTS // 2) * _STEP
FREQUENCIES = np.fft.rfftfreq(_POINTS, _STEP)
"""In cycles a sample."""


def reflectivity(log_impedance: Tensor) -> Tensor:
    """The normal-incidence coefficient of the interface below each sample; zero under the last."""
    return torch.tanh(torch.diff(log_impedance, dim=0, append=log_impedance[-1:]) / 2)


@dataclass(frozen=True)
class Wavelet:
    amplitude: NDArray[np.float64]
    """At `LAGS` samples below a reflector, where the velocity is 3000 m/s."""
    stretch: float
    """Its length goes as velocity to this power: 1 after depth migration, 0 for a fixed filter."""

    @classmethod
    def from_spectrum(cls, spectrum: NDArray[np.complex128], stretch: float, gain: float = 1) -> "Wavelet":
        """From values at `FREQUENCIES`; `gain` is the peak that it would have at zero phase."""
        peak = 2 * np.abs(spectrum).sum() / _POINTS
        return cls(np.fft.fftshift(np.fft.irfft(spectrum)) * gain / peak, stretch)

    def taps(self, log_velocity: NDArray[np.floating]) -> NDArray[np.float64]:
        """The filter at each velocity, along a new last axis of lags from -HALF_LENGTH upward."""
        squeeze = np.exp(self.stretch * (REFERENCE_LOG_VELOCITY - log_velocity))
        return np.interp(squeeze[..., None] * np.arange(-HALF_LENGTH, HALF_LENGTH + 1), LAGS, self.amplitude, 0, 0)


def convolution_matrix(taps: Tensor) -> Tensor:
    """(..., row, row) matrices from (..., row, lag) filters, one filter for each output row."""
    index = torch.arange(taps.shape[-2], device=taps.device)
    lag = index[:, None] - index
    return taps[..., index[:, None], lag.clamp(-HALF_LENGTH, HALF_LENGTH) + HALF_LENGTH] * (lag.abs() <= HALF_LENGTH)


class Convolution:
    """Reflectivity to image, as a few fixed filters mixed by each cell's velocity.

    The filters are the leading singular vectors of the stretched wavelets, enough to reproduce
    them to `tolerance`.
    """

    _LEVELS = 512

    def __init__(self, wavelet: Wavelet, log_velocity: Tensor, tolerance: float = 0.02) -> None:
        low, high = float(log_velocity.min()), float(log_velocity.max()) + 1e-4
        level = ((log_velocity - low) * ((self._LEVELS - 1) / (high - low))).round().long()
        share = torch.bincount(level.flatten(), minlength=self._LEVELS).cpu().numpy() / level.numel()
        bank = wavelet.taps(np.linspace(low, high, self._LEVELS))
        energy, filters = np.linalg.eigh(bank.T @ (bank * (share[:, None] + 0.1 / self._LEVELS)))
        filters = filters[:, np.cumsum(energy) >= tolerance**2 * energy.sum()]
        mix = torch.tensor((bank @ filters).T, dtype=torch.float32, device=level.device)
        self.mix = mix[:, level]
        self.matrices = convolution_matrix(torch.tensor(filters.T).to(mix)[:, None].expand(-1, len(level), -1))

    def __call__(self, spikes: Tensor) -> Tensor:
        image = torch.zeros_like(spikes)
        for matrix, mix in zip(self.matrices, self.mix, strict=True):
            image.addcmul_(along(matrix, spikes, 0), mix)
        return image

    def adjoint(self, image: Tensor) -> Tensor:
        spikes = torch.zeros_like(image)
        for matrix, mix in zip(self.matrices, self.mix, strict=True):
            spikes += along(matrix.T, image * mix, 0)
        return spikes
