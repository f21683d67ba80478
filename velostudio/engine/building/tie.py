"""Estimate an image's wavelet and noise from the places where the velocity is known."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.optimize import least_squares
from torch import Tensor

from velostudio.engine.building.evidence import Evidence
from velostudio.engine.building.wavelet import (
    FREQUENCIES,
    HALF_LENGTH,
    LAGS,
    REFERENCE_LOG_VELOCITY,
    Wavelet,
    reflectivity,
)
from velostudio.engine.filters import smooth

Array = NDArray[np.float64]

STRETCH_SMOOTHING = 5.0
"""Rows over which velocity is averaged before it sets the wavelet's length."""

_TYPICAL_REFLECTIVITY = 0.025
_UNTIED_NOISE = 0.6
_KNOWN_TRACES = 32
_KNOWN_ROWS_WORTH = 150
"""Neighbouring known traces repeat each other, so together they count as this many log samples."""
_LARGEST_LOG_ERROR = 0.03
_FEWEST_LOG_SAMPLES = 40
_LARGEST_DELAY = 4
_GOOD_TIE = 0.75


@dataclass(frozen=True)
class Tie:
    wavelet: Wavelet
    """From reflectivity to the image at unit deviation."""
    noise: float
    """Deviation of what the wavelet leaves unexplained, as a fraction of the image's."""
    correlation: float | None
    """Of synthetic with image along the logs; None without enough log to say."""
    gain_doubt: float
    """Standard error of the log of the wavelet's gain."""


@dataclass(frozen=True)
class _Samples:
    """Image samples, each with the reflectivity around it."""

    observed: Array
    spikes: Array
    """(sample, lag), zero where unknown."""
    unknown: NDArray[np.bool_]
    log_velocity: Array
    from_log: NDArray[np.bool_]

    def synthetic(self, wavelet: Wavelet) -> Array:
        # Evaluating the wavelet at a few velocities and blending is far cheaper than once a sample.
        low, high = self.log_velocity.min(), self.log_velocity.max() + 1e-6
        traces = self.spikes @ wavelet.taps(np.linspace(low, high, 48)).T
        fraction, level = np.modf((self.log_velocity - low) / (high - low) * 47)
        sample, level = np.arange(len(traces)), level.astype(int)
        return traces[sample, level] * (1 - fraction) + traces[sample, level + 1] * fraction

    def weights(self, wavelet: Wavelet) -> Array:
        """Low where reflectors that nobody knows reach the sample."""
        energy = wavelet.taps(self.log_velocity) ** 2
        leak = (energy * self.unknown).sum(axis=1) / energy.sum(axis=1)
        weights = 1 / (1 + 30 * leak) ** 2
        known = ~self.from_log
        weights[known] *= min(1, _KNOWN_ROWS_WORTH / max(weights[known].sum(), 1))
        return weights


def tie_image(image: Tensor, evidence: Evidence, log_velocity: Tensor) -> Tie:
    """Tie `image`, which has unit deviation; `log_velocity` is the best model so far."""
    samples = _gather(image, evidence, log_velocity)
    tie = _smooth_spectrum_tie(samples, dominant_frequency(image, log_velocity))
    for half_length in (2, 4, 8):
        rival = _short_filter_tie(samples, half_length, tie)
        if rival is not None and rival.noise < 0.3 * tie.noise:
            tie = rival
    return tie


def _gather(image: Tensor, evidence: Evidence, log_velocity: Tensor) -> _Samples:
    rows, known = evidence.rows, len(evidence.known)
    live = image.flatten(1).any(dim=0).nonzero()[:, 0]
    picks = live[torch.linspace(0, len(live) - 1, min(_KNOWN_TRACES, len(live))).long()]
    shallow = log_velocity.flatten(1)[:, picks]
    models, traces, fallbacks = [shallow.clone()], [image.flatten(1)[:, picks]], [shallow]
    models[0][known:] = torch.nan
    for log in evidence.logs:
        if log.error <= _LARGEST_LOG_ERROR:
            models.append(log.by_row(log.velocity.log(), rows)[:, None])
            traces.append(log.by_row(image[log.index], rows)[:, None])
            fallbacks.append(torch.where(models[-1].isnan(), shallow.mean(dim=1, keepdim=True), models[-1]))
    model, observed = torch.cat(models, dim=1), torch.cat(traces, dim=1).cpu().numpy()
    spikes = np.pad(reflectivity(model.double()).cpu().numpy(), [(HALF_LENGTH, HALF_LENGTH), (0, 0)])
    usable = model.isfinite().cpu().numpy() & (observed != 0)
    windows = sliding_window_view(spikes, 2 * HALF_LENGTH + 1, axis=0)[usable][:, ::-1]
    stretching = smooth(torch.cat(fallbacks, dim=1), [STRETCH_SMOOTHING]).cpu().numpy()
    return _Samples(
        observed[usable].astype(float),
        np.nan_to_num(windows),
        np.isnan(windows),
        stretching[usable].astype(float),
        usable.nonzero()[1] >= len(picks),
    )


def dominant_frequency(image: Tensor, log_velocity: Tensor) -> float:
    """The image's root-mean-square frequency in cycles a sample, referred to 3000 m/s."""
    # Products of neighbouring traces keep the signal and lose most of the noise.
    left, right = image.flatten(1)[:, :-1], image.flatten(1)[:, 1:]
    if left.numel() == 0:
        left = right = image.flatten(1)
    power = smooth((left * right).mean(dim=1), [6])
    lagged = smooth(((left[1:] * right[:-1] + left[:-1] * right[1:]) / 2).mean(dim=1), [6])
    power = ((power[1:] + power[:-1]) / 2).clamp(min=1e-12)
    frequency = torch.acos((lagged / power).clamp(-0.9, 0.999)) / (2 * torch.pi)
    referred = frequency.log() + log_velocity[1:].mean(dim=(1, 2)) - REFERENCE_LOG_VELOCITY
    return float(((referred * power.sqrt()).sum() / power.sqrt().sum()).exp())


def _band_wavelet(parameters: Array) -> Wavelet:
    """A single-peaked spectrum with free flanks, a constant phase and a delay."""
    frequency, rise, fall, gain = np.exp(parameters[:4])
    phase, delay, stretch = parameters[4:]
    ratio = np.maximum(FREQUENCIES / frequency, 1e-9)
    log_amplitude = rise * (np.log(ratio) - ratio**fall / fall)
    return Wavelet.from_spectrum(np.exp(log_amplitude + 1j * (phase - 2 * np.pi * FREQUENCIES * delay)), stretch, gain)


def _in_phase_and_quadrature(samples: _Samples, parameters: Array) -> Array:
    return np.stack([samples.synthetic(_band_wavelet(parameters + np.eye(7)[4] * phase)) for phase in (0, np.pi / 2)])


def _bulk_delay(samples: _Samples, weights: Array, parameters: Array) -> float:
    """Logs and image often disagree in depth. A shift is accepted only if it ties far better than none."""
    if samples.from_log.sum() < _FEWEST_LOG_SAMPLES:
        return 0.0
    strength = {
        delay: np.linalg.norm(
            _in_phase_and_quadrature(samples, parameters + np.eye(7)[5] * delay) @ (weights * samples.observed)
        )
        for delay in range(-_LARGEST_DELAY, _LARGEST_DELAY + 1)
    }
    best = max(strength, key=lambda delay: float(strength[delay]))
    return float(best) if strength[best] > 1.3 * strength[0] else 0.0


def _smooth_spectrum_tie(samples: _Samples, frequency: float) -> Tie:
    """The most probable band wavelet. With nothing to tie to, it is the statistical one that it starts from."""
    expected = np.array([np.log(frequency / 1.1), np.log(2), np.log(2), 0, 0, 0, 1])
    leeway = np.array([0.15, 0.3, 0.3, 0.6, 0.4, 0.3, 0.15])
    unit = _band_wavelet(expected)
    expected[3] = -np.log(_TYPICAL_REFLECTIVITY * np.linalg.norm(unit.taps(np.array(REFERENCE_LOG_VELOCITY))))
    if len(samples.observed) == 0:
        return Tie(_band_wavelet(expected), _UNTIED_NOISE, None, leeway[3])
    weights = samples.weights(unit)
    expected[5] = _bulk_delay(samples, weights, expected)
    pair = _in_phase_and_quadrature(samples, expected)
    # The small bias to normal polarity decides only where the data do not.
    in_phase, out_of_phase = pair @ (weights * samples.observed) + [1, 0]
    expected[4] = 0 if in_phase >= 0 else np.pi
    parameters = expected.copy()
    parameters[4] += np.arctan(out_of_phase / (in_phase or 1e-9))
    noise = _UNTIED_NOISE
    for _ in range(2):
        # Samples within a wavelet's length share their noise, hence the factor.
        scale = np.sqrt(weights / 2) / noise

        def misfit(trial: Array, scale: Array = scale) -> Array:
            residual = samples.synthetic(_band_wavelet(trial)) - samples.observed
            return np.concatenate([scale * residual, (trial - expected) / leeway])

        bounds = (expected - 5 * leeway - 2 * np.eye(7)[6], expected + 5 * leeway)
        fit = least_squares(misfit, parameters, bounds=bounds, x_scale=leeway, max_nfev=8, ftol=1e-3)
        parameters = fit.x
        synthetic = samples.synthetic(_band_wavelet(parameters))
        noise = np.sqrt((weights @ (synthetic - samples.observed) ** 2 + 5 * _UNTIED_NOISE**2) / (weights.sum() + 5))
    gain_doubt = np.sqrt(np.linalg.inv(fit.jac.T @ fit.jac)[3, 3])
    # Rows with no reflectors in them say as little about the noise as about the gain.
    ignorance = (gain_doubt / leeway[3]) ** 2
    noise = (1 - ignorance) * noise + ignorance * _UNTIED_NOISE
    correlation = _log_correlation(samples, synthetic)
    if correlation is not None and 0 < correlation < _GOOD_TIE:
        # What a poor tie leaves is coherent and would be inverted as geology. This is the gain at which
        # the image best predicts the logs, where the fit gave the one at which the logs best predict the image.
        parameters[3] += 2 * np.log(_GOOD_TIE / correlation)
    return Tie(_band_wavelet(parameters), float(noise), correlation, float(gain_doubt))


def _short_filter_tie(samples: _Samples, half_length: int, incumbent: Tie) -> Tie | None:
    """A free-form, unstretched filter: what explains a broadband image that no smooth band can."""
    lags = slice(HALF_LENGTH - half_length, HALF_LENGTH + half_length + 1)
    whole = ~samples.unknown[:, lags].any(axis=1)
    spikes, observed = samples.spikes[whole, lags], samples.observed[whole]
    if len(observed) < 10 * spikes.shape[1]:
        return None
    taps, _, rank, _ = np.linalg.lstsq(spikes, observed, rcond=1e-5)
    if rank < len(taps):
        return None
    amplitude = np.interp(LAGS, np.arange(-half_length - 1, half_length + 2), np.pad(taps, 1))
    wavelet = Wavelet(amplitude, stretch=0)
    # Judged against the samples' own strength too, since a quiet interval is fitted by anything.
    noise = float(np.std(spikes @ taps - observed) / min(np.sqrt(np.mean(observed**2)), 1))
    return Tie(
        wavelet,
        max(noise, 1e-5),
        _log_correlation(samples, samples.synthetic(wavelet)),
        min(noise, incumbent.gain_doubt),
    )


def _log_correlation(samples: _Samples, synthetic: Array) -> float | None:
    observed, synthetic = samples.observed[samples.from_log], synthetic[samples.from_log]
    if len(observed) < _FEWEST_LOG_SAMPLES or not synthetic.any():
        return None
    return float(observed @ synthetic / np.sqrt((observed @ observed) * (synthetic @ synthetic)))
