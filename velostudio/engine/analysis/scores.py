"""How an ensemble compares with a reference, below the known rows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from velostudio.survey.ensemble import Ensemble, Reduction, quantile
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Floats
from velostudio.survey.resampling import filled_by_inlines, velocities_on
from velostudio.survey.scratch import filled, over_slabs
from velostudio.survey.volume import Cube, Samples, Volume

_SAMPLED_TRACES, _SSIM_CELLS = 2500, 6_000_000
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
    mean, std = (np.array(ensemble.cube(name).read(key)) for name in ("mean", "std"))
    if reference is None:
        return Scores(mean, std, grid.z[top:])
    truth = filled_by_inlines(reference, grid, grid.rows, partial(velocities_on, outside=np.nan))
    inside = covered(np.moveaxis(ensemble.members[:, *key], 0, -1), truth[key])
    count = np.isfinite(truth[key] + mean).sum(axis=(1, 2))
    if not count.any():
        raise InputError(f"{reference.name}: it has no velocities below the prior where the result does")
    cover = inside.sum(axis=(1, 2)) / np.where(count, count, np.nan)
    error = filled(grid.shape, lambda slab: np.abs(ensemble.mean[slab] - truth[slab]))
    mae = replace(ensemble, error=error).mean_absolute_error
    return Scores(mean, std, grid.z[top:], np.array(truth[key]), cover, mae, _ssim(ensemble.mean, truth))


def _ssim(mean: Cube, truth: Samples) -> float | None:
    """Over the whole cube, as the papers report it. Its window is 7 cells wide."""
    from skimage.metrics import structural_similarity

    extremes = over_slabs(lambda slab: [f.reduce(truth[slab], axis=None) for f in (np.fmin, np.fmax)], truth.shape)
    span = np.nanmax(extremes) - np.nanmin(extremes)
    if min(truth.squeeze().shape, default=0) < 7 or span == 0:
        return None

    def summed(slab: slice) -> tuple[float, int]:
        first, second = (cube[slab.start : slab.stop + 6].squeeze() for cube in (mean, truth))
        live, inner = np.isfinite(first + second), (slice(3, -3),) * first.ndim
        if not live.all():
            first, second = np.where(live, first, 0), np.where(live, second, 0)
        _, local = structural_similarity(first, second, data_range=span, full=True)
        return local[inner].sum(dtype=float, where=live[inner]), int(np.count_nonzero(live[inner]))

    total, count = np.sum(over_slabs(summed, (len(truth) - 6, *truth.shape[1:]), values=_SSIM_CELLS), axis=0)
    return float(total / count) if count else None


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
