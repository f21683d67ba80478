"""How an ensemble compares with a reference, below the known rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from velostudio.survey.ensemble import Ensemble, Reduction, quantile
from velostudio.survey.grid import Floats
from velostudio.survey.resampling import velocities_on
from velostudio.survey.volume import Samples, Volume

_SAMPLED_TRACES = 2500
_ROUNDING = 0.5
"""In m/s, so that a cell which is known exactly counts as covered."""


@dataclass(frozen=True)
class Scores:
    """The arrays are of the same evenly spread cells. What needs a reference is None without one."""

    mean: Samples
    std: Samples
    z: Floats
    reference: Samples | None = None
    cover_by_row: Floats | None = None
    mae: float | None = None
    ssim: float | None = None

    @property
    def mean_std(self) -> float:
        return float(np.nanmean(self.std))

    @property
    def cover80(self) -> float | None:
        """The share of the reference that lies between P10 and P90."""
        return None if self.cover_by_row is None else float(np.nanmean(self.cover_by_row))


def covered(members: Samples, truth: np.ndarray) -> np.ndarray:
    """Whether each truth is between P10 and P90 of `members`, which run along the last axis."""
    return (quantile(members, 0.1) - _ROUNDING <= truth) & (truth <= quantile(members, 0.9) + _ROUNDING)


def score(ensemble: Ensemble, reference: Volume | None = None) -> Scores:
    grid, top = ensemble.grid, ensemble.known_rows
    stride = max(1, round((grid.live.size / _SAMPLED_TRACES) ** (1 if grid.is_line else 0.5)))
    key = np.s_[top:, ::stride, ::stride]
    mean, std = (ensemble.cube(name).read(key) for name in ("mean", "std"))
    if reference is None:
        return Scores(mean, std, grid.z[top:])
    truth, whole_mean = velocities_on(reference, grid, outside=np.nan), ensemble.cube("mean").read()
    inside = covered(np.moveaxis(ensemble.members[:, *key], 0, -1), truth[key])
    count = np.isfinite(truth[key] + mean).sum(axis=(1, 2))
    cover = inside.sum(axis=(1, 2)) / np.where(count, count, np.nan)
    mae = float(np.nanmean(np.abs(whole_mean - truth)[top:]))
    return Scores(mean, std, grid.z[top:], truth[key], cover, mae, _ssim(whole_mean, truth))


def _ssim(mean: Samples, truth: Samples) -> float | None:
    """Over the whole cube, as the papers report it."""
    from skimage.metrics import structural_similarity

    live = np.isfinite(mean + truth).squeeze()
    first, second = (np.where(live, cube.squeeze(), 0) for cube in (mean, truth))
    if min(live.shape) < 7 or np.ptp(second[live]) == 0:
        return None
    local = structural_similarity(first, second, data_range=np.ptp(second[live]), full=True)[1]
    inner = (slice(3, -3),) * live.ndim
    return float(local[inner][live[inner]].mean())


def exceedance(ensemble: Ensemble, velocity: float) -> Volume:
    """The share of members that are faster than `velocity`."""
    return Volume(f"P(v > {velocity:g})", ensemble.grid, Reduction(ensemble.members, partial(_share_above, velocity)))


def _share_above(velocity: float, members: Samples) -> Samples:
    return np.where(np.isnan(members[..., 0]), np.float32(np.nan), (members > velocity).mean(axis=-1, dtype=np.float32))


@dataclass(frozen=True)
class Profile:
    z: Floats
    start: Samples
    mean: Samples
    low: Samples
    high: Samples


def profile(ensemble: Ensemble, cells: np.ndarray) -> Profile:
    """At (count, 3) cells: the starting model, the mean, P10 and P90."""
    index = tuple(cells.T)
    mean = ensemble.mean[index]
    members = ensemble.members[:, *index].T if len(ensemble) else mean[:, None]
    return Profile(
        ensemble.grid.z[index[0]], ensemble.start[index], mean, quantile(members, 0.1), quantile(members, 0.9)
    )
