"""Wavelets from the stacks, and their scale, polarity and the logs' shifts from the wells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.signal import correlate
from scipy.signal.windows import hann

from velostudio.engine.elastic.reflection import Modelling
from velostudio.engine.elastic.time_logs import TimeLog
from velostudio.survey.elastic import TiedWell
from velostudio.survey.errors import OutsideError
from velostudio.survey.grid import Floats, Grid
from velostudio.survey.settings import Inversion

POOR_TIE = 0.6
_LONGEST_HALF_WAVELET = 0.1
_TYPICAL_REFLECTIVITY = 0.02
_PLAUSIBLE_REFLECTIVITY = (5e-4, 0.3)
_FEWEST_SAMPLES = 12
_GAIN_NEEDED_TO_SHIFT = 0.05
_GOOD_TIE, _MOST_CAUTION = 0.85, 1.5


def statistical_wavelet(traces: Floats, dt: float) -> Floats:
    """Of zero phase and unit peak, with the spectrum of (time, trace) `traces`."""
    rows = len(traces)
    half = min(round(_LONGEST_HALF_WAVELET / dt), rows // 3, 60)
    power = (np.abs(np.fft.rfft(traces - traces.mean(axis=0), 2 * rows, axis=0)) ** 2).mean(axis=1)
    taper = hann(2 * half + 3)[1:-1]
    autocorrelation = np.roll(np.fft.irfft(power), half)[: 2 * half + 1] * taper
    amplitude = np.sqrt(np.abs(np.fft.rfft(autocorrelation, 8 * half)))
    # What lies under the band is noise, or the taper's leakage.
    amplitude = np.sqrt(np.maximum(amplitude**2 - (0.1 * amplitude.max()) ** 2, 0))
    wavelet = np.roll(np.fft.irfft(amplitude), half)[: 2 * half + 1] * taper**0.5
    # A stack has nothing at zero frequency. A wavelet that did would flatten the initial model's trend.
    return (wavelet - taper * wavelet.sum() / taper.sum()) / wavelet[half]


def centred(wavelets: Sequence[Floats]) -> Floats:
    """In one array of odd length."""
    half = max(len(wavelet) // 2 for wavelet in wavelets)
    return np.array([np.pad(w, (half - len(w) // 2, half + 1 + len(w) // 2 - len(w))) for w in wavelets])


def gains_without_wells(samples: Sequence[Floats], wavelets: Floats, given: bool) -> tuple[Floats, list[str]]:
    """Stacks that come with their wavelets are taken to be true amplitudes, unless no rock could give them."""
    reflectivity = np.mean([np.sqrt(np.mean(x**2) / (w @ w)) for x, w in zip(samples, wavelets, strict=True)])
    if given and _PLAUSIBLE_REFLECTIVITY[0] < reflectivity < _PLAUSIBLE_REFLECTIVITY[1]:
        return np.ones(len(samples)), []
    note = "No well sets the stacks' scale, so typical reflectivity is assumed: the size of the contrasts is a guess"
    return np.full(len(samples), reflectivity / _TYPICAL_REFLECTIVITY), [note]


@dataclass(frozen=True)
class _Trial:
    cells: np.ndarray
    logs: Floats
    shift: float
    observed: Floats
    synthetic: Floats

    @property
    def correlations(self) -> Floats:
        sizes = np.linalg.norm(self.observed, axis=1) * np.linalg.norm(self.synthetic, axis=1)
        return (self.observed * self.synthetic).sum(axis=1) / np.maximum(sizes, 1e-30)

    def merit(self, polarity: int) -> float:
        return polarity * float(self.correlations.mean()) + _GAIN_NEEDED_TO_SHIFT * (self.shift == 0 and polarity > 0)


def _trials(
    log: TimeLog,
    grid: Grid,
    read: Callable[[np.ndarray], Floats],
    angles: Floats,
    wavelets: Floats,
    shift: float | None,
) -> list[_Trial]:
    reach = round(log.largest_shift / grid.z_step)
    shifts = grid.z_step * np.arange(-reach, reach + 1) if shift is None else [shift / 1000]
    placed = [(shift, *log.on(grid, shift)) for shift in shifts]
    longest = max(len(cells) for _, cells, _ in placed)
    if longest < _FEWEST_SAMPLES:
        raise OutsideError(
            f"{log.name}: its log runs from {1000 * log.time[0]:.0f} to {1000 * log.time[-1]:.0f} ms and the stacks "
            f"from {1000 * grid.z_start:.0f} to {1000 * grid.z_end:.0f}; if they start later, say when (--z-start)"
        )
    trials = []
    for shift, cells, logs in placed:
        if len(cells) >= 0.7 * longest:
            model = torch.tensor(logs, dtype=torch.float64)[..., None, None]
            spikes = Modelling.about(model, torch.tensor(angles), torch.ones(len(angles), 1).double())(model).numpy()
            padded = np.pad(spikes[..., 0, 0], [(0, 0), [wavelets.shape[1] // 2] * 2])
            synthetic = np.array([correlate(x, w[::-1], "valid") for x, w in zip(padded, wavelets, strict=True)])
            trials.append(_Trial(cells, logs, float(shift), read(cells), synthetic))
    return trials


def tie_wells(
    logs: Sequence[TimeLog],
    grid: Grid,
    read: Callable[[np.ndarray], Floats],
    angles: Floats,
    wavelets: Floats,
    how: Inversion,
) -> tuple[Floats, list[TiedWell]]:
    """Each stack's signed gain, and the wells. `read` gives every stack's values at (count, 3) cells."""
    trials = [_trials(log, grid, read, angles, wavelets, how.time_shift) for log in logs]
    polarities = {None: (1, -1), "normal": (1,), "reversed": (-1,)}[how.polarity]
    best = {sign: [max(each, key=lambda trial: trial.merit(sign)) for each in trials] for sign in polarities}
    polarity = max(best, key=lambda sign: sum(trial.merit(sign) * len(trial.cells) for trial in best[sign]))
    observed, synthetic = (np.hstack([getattr(t, name) for t in best[polarity]]) for name in ("observed", "synthetic"))
    ties = polarity * _Trial(np.zeros(0), np.zeros(0), 0, observed, synthetic).correlations
    loudness = np.linalg.norm(observed, axis=1) / np.maximum(np.linalg.norm(synthetic, axis=1), 1e-30)
    # Only a good tie may change the stacks' amplitudes relative to each other, which are the AVA itself.
    shared = np.linalg.norm(observed) / (np.linalg.norm(synthetic) + 1e-30)
    trust = np.interp(ties.mean(), (POOR_TIE, _GOOD_TIE), (0, 1))
    # Contrasts that the stacks cannot predict at the well are not claimed elsewhere at their full size.
    caution = np.interp(ties.mean(), (0.2, POOR_TIE, _GOOD_TIE, 1), (_MOST_CAUTION, 1, _GOOD_TIE, 1))
    gains = polarity * caution * loudness**trust * shared ** (1 - trust)
    return gains, [
        TiedWell(
            log.name,
            t.cells.tolist(),
            np.exp(t.logs).round(2).tolist(),
            t.shift,
            (polarity * t.correlations).round(3).tolist(),
        )
        for log, t in zip(logs, best[polarity], strict=True)
    ]
