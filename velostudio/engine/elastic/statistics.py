"""How the rock varies about the initial model, and how noisy the stacks are, estimated from the stacks themselves.

Signal is continuous from trace to trace and consistent from angle to angle, and noise is not. The estimate
maximises Whittle's approximation to the likelihood, under broad priors.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.signal.windows import tukey
from threadpoolctl import threadpool_limits
from torch import Tensor

from velostudio.engine.elastic.reflection import Modelling, Problem, aki_richards
from velostudio.engine.elastic.spectra import across_traces, band_centres, bands_of
from velostudio.engine.filters import smooth

DOUBT_OF_GIVEN_TREND, DOUBT_OF_WELL_TREND = 0.02, 0.3

_TYPICAL_ROCK = torch.tensor([[1, 0, 0], [1.2, 0.6, 0], [0.25, 0, 0.3]], dtype=torch.float64)
"""A square root of the covariance of the three logs: mudrock and Gardner trends, with their scatter."""
_ROCK_PRIOR_WEIGHT = 40
_SEGMENT, _FIT_BANDS = 128, 14
_SAMPLES_WORTH = 2500
"""Real sections are far from stationary, so a large one counts for no more than this many independent samples."""
_KNOTS = np.log([0.1, 0.3, 0.8, 1.6, math.pi])
_MOST_MISFIT, _STEEPEST_SPECTRUM = 0.03, 2.2
_NEAR_ERROR, _FAR_ERROR, _LEAKAGE = 0.05, 0.45, 2e-3


@dataclass(frozen=True)
class Statistics:
    """Frequencies are in radians a sample, and wavenumbers in radians a trace. All is in float64 on the CPU."""

    rock: Tensor
    """The lower Cholesky factor of the properties' covariance, at unit variance of log impedance."""
    bedding: Tensor
    """Log power at `_KNOTS`."""
    continuity: Tensor
    """Logs of the lateral spectrum's width at zero frequency, its growth with frequency, and its fall."""
    noise: Tensor
    """Log power of each stack's random noise."""
    noise_colour: Tensor
    """Its log power at three higher frequencies, then its fall with wavenumber."""
    misfit: Tensor
    """For each stack, the logit of the noise that is as continuous as signal, whose share is bounded."""
    blur: tuple[float, float]
    """The rows and traces over which the initial model averages the rock."""
    trend_doubt: float
    """The share of the long wavelengths' power that the initial model has wrong."""
    dimensions: int

    def on_cpu(self) -> "Statistics":
        moved: dict[str, Any] = {name: value.cpu() for name, value in vars(self).items() if isinstance(value, Tensor)}
        return replace(self, **moved)

    def power(self, frequencies: Tensor, wavenumbers: Tensor) -> Tensor:
        """(frequency, wavenumber) power of log impedance."""
        log_frequency = 0.5 * np.log(frequencies.numpy() ** 2 + 0.06**2)
        # The stacks say little about the lowest frequencies, where the fit could otherwise run away.
        slope_below = ((self.bedding[0] - self.bedding[1]) / (_KNOTS[1] - _KNOTS[0])).clamp(max=_STEEPEST_SPECTRUM)
        bedding = torch.cat([(self.bedding[1] + slope_below * (_KNOTS[1] - _KNOTS[0]))[None], self.bedding[1:]])
        below = torch.from_numpy((_KNOTS[0] - log_frequency).clip(0))
        vertical = _interpolation(log_frequency, _KNOTS) @ bedding + slope_below * below
        floor, dip, fall = self.continuity.exp()
        width = (0.01 + floor + dip * frequencies)[:, None]
        lateral = (1 + (wavenumbers / width) ** 2) ** -(self.dimensions / 2 + fall) / width**self.dimensions
        kept = torch.exp(-0.5 * ((self.blur[0] * frequencies[:, None]) ** 2 + (self.blur[1] * wavenumbers) ** 2))
        return vertical.exp()[:, None] * lateral * ((1 - kept) ** 2 + self.trend_doubt * kept)

    def spectra(self, modelling: Modelling, frequencies: Tensor, wavenumbers: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The power; the (frequency, stack, property) gain, without its phase; and the noise's power by stack."""
        power = self.power(frequencies, wavenumbers)
        wavelet = modelling.responses(frequencies.to(modelling.angles)).abs().cpu().double()
        ratio = float(modelling.ratio.square().mean().sqrt())
        gain = (wavelet * frequencies.sin()[:, None])[..., None] * aki_richards(modelling.angles, ratio).cpu().double()
        colour = _interpolation(frequencies.numpy(), np.linspace(0, math.pi, 4))[:, 1:] @ self.noise_colour[:3]
        random = (self.noise + colour[:, None, None] - self.noise_colour[3].abs() * wavenumbers[:, None] ** 2).exp()
        # Errors in the reflection coefficients are white whatever the rock's spectrum, and grow with angle.
        spikes = (power * frequencies.sin()[:, None] ** 2).mean(dim=0) / 4
        inexact = (_NEAR_ERROR + _FAR_ERROR * modelling.angles.sin().cpu().double() ** 2) ** 2
        coherent = (
            spikes[:, None]
            * wavelet[:, None] ** 2
            * (inexact + _MOST_MISFIT * (self.misfit.sigmoid() / 4 / _MOST_MISFIT).tanh())
        )
        # The floor stands for what a window's ends leak outside the wavelet's band.
        floor = _LEAKAGE * (random + spikes[:, None] * wavelet[:, None] ** 2).mean(dim=0)
        return power, gain, random + coherent + floor


def _interpolation(points: np.ndarray, knots: np.ndarray) -> Tensor:
    return torch.from_numpy(np.stack([np.interp(points, knots, row) for row in np.eye(len(knots))], axis=1))


def _unit_impedance(covariance: Tensor) -> Tensor:
    return covariance / (covariance[0, 0] + 2 * covariance[0, 2] + covariance[2, 2])


def rock_of(series: Tensor) -> Tensor:
    """The covariance to expect: mostly that of these (property, sample) variations, partly typical rock's."""
    series = series.cpu().double()
    typical = _TYPICAL_ROCK @ _TYPICAL_ROCK.T
    own = series @ series.T / series.shape[1] + 1e-7 * typical
    return _unit_impedance(0.7 * own / own.trace() + 0.3 * typical / typical.trace())


def _blur_of(initial: Tensor) -> tuple[float, float]:
    """The Gaussian widths that give the initial model's gradient its autocorrelation."""
    gradient = torch.diff(smooth((initial[0] + initial[2]).float(), [2]), dim=0, append=(initial[0] + initial[2])[-1:])
    gradient = (gradient - gradient.mean())[: max(len(gradient) - 4, 1)]

    def width(axis: int, lag: int, widest: float) -> float:
        if gradient.shape[axis] <= 2 * lag:
            return widest
        near, far = (gradient.narrow(axis, first, gradient.shape[axis] - lag) for first in (0, lag))
        change = float((far - near).square().mean() / (near.square().mean() + far.square().mean() + 1e-12))
        return min(lag / (2 * math.sqrt(-math.log(1 - min(max(change, 1e-6), 0.99)))), widest)

    return max(width(0, 6, 30), 3), max(0.6 * width(1 + int(gradient.shape[2] >= gradient.shape[1]), 8, 150), 3)


def _periodogram(problem: Problem, rows: int) -> tuple[Tensor, Tensor]:
    """Summed (frequency, band, stack, stack) cross-spectra, free of the wavelets' phase, and their counts."""
    data = problem.unexplained
    frequencies = 2 * math.pi * torch.fft.rfftfreq(rows, device=data.device)
    taper = torch.from_numpy(tukey(rows + 2, 0.25)[1:-1]).to(data)[:, None, None]
    untwist = torch.exp(-1j * problem.modelling.responses(frequencies).angle()).T[..., None]
    band = bands_of(data.shape[2:], data.device, _FIT_BANDS).flatten()
    tops = np.linspace(0, data.shape[1] - rows, math.ceil(data.shape[1] / rows)).astype(int)
    total = data.new_zeros((len(frequencies), _FIT_BANDS, len(data), len(data)))
    for top in tops:
        segment = across_traces(data[:, top : top + rows] * taper) / taper.square().sum().sqrt()
        spectrum = (torch.fft.rfft(segment, dim=1).flatten(2) * untwist).permute(1, 2, 0)
        total.index_add_(1, band, (spectrum[..., None] * spectrum[..., None, :].conj()).real)
    live = problem.live.float().mean()
    return total.cpu().double(), (len(tops) * live * torch.bincount(band, minlength=_FIT_BANDS)).cpu().double()


def estimate(
    problems: Sequence[Problem], rock: Tensor | None = None, trend_doubt: float = DOUBT_OF_GIVEN_TREND
) -> Statistics:
    """From parts of one survey. `rock` is the properties' covariance at the wells, if there are any."""
    first = problems[0]
    count, rows = len(first.stacks), min(first.stacks.shape[1], _SEGMENT)
    sums, counts = (sum(parts[1:], parts[0]) for parts in zip(*(_periodogram(p, rows) for p in problems), strict=True))
    frequencies = 2 * math.pi * torch.fft.rfftfreq(rows, dtype=torch.float64)[1:]
    wavenumbers, filled = band_centres(_FIT_BANDS).double(), counts > 0
    observed, counts, wavenumbers = sums[1:, filled] / counts[filled, None, None], counts[filled], wavenumbers[filled]
    # The few cosines that hold the signal would be outvoted by the many that hold only noise.
    weights = counts.sqrt() / counts.sqrt().sum() * min(_SAMPLES_WORTH / len(frequencies), float(counts.sum()) / 2)
    if rock is None:
        detail = torch.diff(first.initial, dim=1, n=1 + (rows > 2))
        rock = rock_of(smooth(detail, [0, 4]).flatten(1) * 100)
    root = torch.linalg.cholesky(rock)
    variance = (observed.diagonal(dim1=2, dim2=3) * counts[:, None]).sum(dim=1).mean(dim=0) / counts.sum() + 1e-20
    dimensions = max(sum(size > 3 for size in first.stacks.shape[2:]), 1)
    none = torch.zeros(count, dtype=torch.float64)
    base = Statistics(
        root,
        torch.from_numpy(-1.5 * _KNOTS),
        torch.tensor([0.01, 0.1, 0.7], dtype=torch.float64).log(),
        (0.1 * variance).log(),
        torch.zeros(4, dtype=torch.float64),
        none - 3.5,
        _blur_of(first.initial),
        trend_doubt,
        dimensions,
    )
    power, gain, _ = base.spectra(first.modelling, frequencies, wavenumbers)
    expected = ((gain @ root).square().sum(dim=2).mean(dim=1) * (power @ counts)).mean() / counts.sum()
    base = replace(base, bedding=base.bedding + (variance.mean() / expected).log())
    sizes = (6, 5, 3, count, 4, count, 1, 1)
    leeway = torch.cat(
        [torch.tensor(x).expand(n) for x, n in zip((0.2, 0.6, 1.0, 1.0, 1.5, 0.5, 2.0, 2.0), sizes, strict=True)]
    )

    def statistics(parameters: Tensor) -> Statistics:
        shear, bedding, continuity, noise, colour, misfit, loudness, unlikeness = (parameters * leeway).split(sizes)
        change = torch.zeros(3, 3, dtype=torch.float64).index_put(tuple(torch.tril_indices(3, 3)), shear)
        factor = root @ (change.tril(-1) + torch.diag(change.diagonal().exp()))
        return replace(
            base,
            rock=factor / (factor[0] + factor[2]).norm(),
            bedding=base.bedding + bedding.cumsum(0) - bedding[:3].sum() + 3 * bedding[0],
            continuity=base.continuity + continuity,
            noise=base.noise + noise + loudness,
            noise_colour=colour * torch.tensor([1, 2, 2, 0.3]),
            misfit=base.misfit + misfit + unlikeness,
        )

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = torch.tensor(values, requires_grad=True)
        trial = statistics(parameters)
        power, gain, noise = trial.spectra(first.modelling, frequencies, wavenumbers)
        mixing = gain @ trial.rock
        covariance = power[..., None, None] * (mixing @ mixing.mT)[:, None] + torch.diag_embed(noise)
        with torch.no_grad():
            inverse = torch.linalg.inv(covariance)
            value = ((covariance.logdet() + (inverse * observed).sum(dim=(2, 3))) @ weights).sum()
            slope = (inverse - inverse @ observed @ inverse) * weights[:, None, None]
        (gradient,) = torch.autograd.grad((covariance * slope).sum(), parameters)
        belief = np.r_[np.full(6, _ROCK_PRIOR_WEIGHT / 25), np.ones(len(values) - 6)]
        return float(value) + belief @ values**2 / 2, gradient.numpy() + belief * values

    start = np.zeros(sum(sizes))
    # SciPy's idle BLAS threads would spin against torch's.
    with torch.enable_grad(), threadpool_limits(1, "blas"):
        fit = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=[(-5, 5)] * len(start), options={"maxfun": 60})
    return statistics(torch.from_numpy(fit.x))
