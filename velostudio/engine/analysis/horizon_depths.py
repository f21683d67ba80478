"""Depth-convert a time horizon through every member. Percentile velocity cubes would give other, wrong depths."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np

from velostudio.engine.progress import Progress
from velostudio.survey.ensemble import Ensemble, quantile
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Floats, Grid
from velostudio.survey.horizon import Horizon
from velostudio.survey.scratch import CACHED_VALUES, slabs
from velostudio.survey.volume import Samples
from velostudio.survey.well import Well

_CANDIDATES_A_SIDE = 24
_WELL_INFLUENCE = 30
"""In traces. Farther correlations in a small ensemble are mostly chance."""


@dataclass(frozen=True)
class MisTie:
    """Converted depth less the well's, in metres."""

    well: str
    top: str
    depth: float
    p10: float
    p50: float
    p90: float


@dataclass(frozen=True)
class HorizonDepths:
    name: str
    grid: Grid
    depths: Samples
    """(inline, crossline, member) metres below the datum; NaN where the horizon or the volume is absent."""

    def percentile(self, share: float) -> Samples:
        """P10, at a share of 0.1, is the shallow one."""
        return quantile(self.depths, share)

    def horizon(self, share: float) -> Horizon:
        return Horizon.from_map(f"{self.name} P{100 * share:.0f}", self.percentile(share), self.grid)

    def rock_volumes(self, contact: float) -> Floats:
        """Cubic metres between the horizon and a flat contact below it, for each member."""
        thickness = np.nan_to_num(np.maximum(contact - self.depths, 0)).reshape(-1, self.depths.shape[-1])
        return thickness.sum(axis=0, dtype=np.float64) * np.prod(self.grid.bins)

    def mis_ties(self, wells: Sequence[Well], top: str) -> list[MisTie]:
        """At each well that has a top of this name within the horizon."""
        ties = []
        for well in wells:
            if top in well.tops and well.kb is not None and (well.head or well.lines):
                x, y, depth = well.path(well.tops[top], self.grid)
                inline, crossline, outside = self.grid.locate(x, y)
                trace = self.grid.nearest_trace(inline, crossline)
                misses = self.depths[*trace] - np.float32(depth)
                if outside <= max(self.grid.bins) and np.isfinite(misses).all():
                    ties.append(
                        MisTie(well.name, top, float(depth), *(float(quantile(misses, s)) for s in (0.1, 0.5, 0.9)))
                    )
        return ties

    def best_next_well(self) -> tuple[tuple[int, int], float]:
        """The trace where knowing the depth would remove most of the map's variance, and the share that it would."""
        departures = np.nan_to_num(self.depths - self.depths.mean(axis=-1, keepdims=True))
        stride = 1 + max(self.grid.live.shape) // 128
        traces = np.indices(self.grid.live.shape)[:, ::stride, ::stride].reshape(2, -1).T
        columns = departures[*traces.T]
        picks = np.random.default_rng(0).permutation(len(traces))[: _CANDIDATES_A_SIDE**2]
        distance = np.linalg.norm(traces[picks, None] - traces, axis=-1)
        covariance = (columns[picks] @ columns.T) * np.exp(-0.5 * (distance / _WELL_INFLUENCE) ** 2)
        removed = (covariance**2).sum(axis=1) / np.maximum((columns[picks] ** 2).sum(axis=1), 1e-9)
        inline, crossline = traces[picks[removed.argmax()]].tolist()
        return (inline, crossline), float(removed.max() / max((columns**2).sum(), 1e-9))


def depth_steps(horizon: Horizon, ensemble: Ensemble) -> Generator[Progress, None, HorizonDepths]:
    if horizon.domain != "time":
        raise InputError(f"{horizon.name}: only a horizon in two-way time can be converted to depth")
    grid = ensemble.grid
    time = horizon.on_grid(grid) / 1000
    depths = np.empty((*grid.live.shape, len(ensemble)), np.float32)
    # Cell edges; the first cell's velocity also fills the gap up to the datum.
    thicknesses = np.diff(np.r_[0, grid.z + grid.z_step / 2]).tolist()
    for lines in slabs((len(ensemble), *grid.live.shape), 1, 4 * CACHED_VALUES):
        yield Progress("Converting the horizon", lines.start / grid.shape[1])
        left = np.tile(time[lines] / 2, (len(ensemble), 1, 1)).astype(np.float32)
        depth = np.zeros_like(left)
        for row, thickness in enumerate(thicknesses):
            velocity = ensemble.members[:, row, lines]
            depth += (left * velocity).clip(0, thickness)
            left -= thickness / velocity
            if not (left > 0).any():
                break
        depths[lines] = np.moveaxis(np.where(left > 0, np.nan, depth), 0, -1)
    depths[np.isnan(depths).any(axis=-1)] = np.nan
    if np.isnan(depths).all():
        raise InputError(f"{horizon.name}: it lies outside the result, or below its base")
    return HorizonDepths(horizon.name, grid, depths)
