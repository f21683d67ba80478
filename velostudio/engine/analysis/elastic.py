"""Judge an elastic result: its synthetic stacks, and where its rock falls in a crossplot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from velostudio.survey.elastic import Combined, ElasticEnsemble
from velostudio.survey.ensemble import Reduction
from velostudio.survey.grid import Floats
from velostudio.survey.volume import Samples, Volume

_SAMPLED_TRACES, _CROSSPLOT_POINTS = 4000, 200_000
_RASTER = 256


@dataclass(frozen=True)
class _Synthetic:
    result: ElasticEnsemble
    stack: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.result.grid.shape

    def __getitem__(self, key: Any) -> Samples:
        import torch

        from velostudio.engine.elastic.reflection import Modelling, needs_zoeppritz

        result, (rows, *traces) = self.result, np.index_exp[key]
        mean, start = (
            torch.tensor(np.stack([getattr(each, cube)[:, *traces] for each in (result, result.vs, result.rho)])).log()
            for cube in ("mean", "start")
        )
        model, angles = mean.reshape(3, self.shape[0], 1, -1), torch.tensor(result.angles).deg2rad()
        wavelet = torch.tensor(result.wavelets[self.stack, None], dtype=torch.float32)
        modelling = Modelling.about(start.reshape(model.shape), angles[self.stack, None], wavelet)
        if ratio := result.request.get("vs_vp"):
            modelling.ratio.fill_(ratio)
        exact = needs_zoeppritz(angles, result.request.get("reflection"))
        return (modelling.exact(model) if exact else modelling(model)).reshape(mean.shape[1:]).numpy()[rows]


def synthetic(result: ElasticEnsemble, stack: int) -> Volume:
    """Of the mean, in the stack's own amplitudes. It is worked out as it is sliced."""
    return Volume(f"Synthetic at {result.angles[stack]:g}°", result.grid, _Synthetic(result, stack))


def stack_correlations(result: ElasticEnsemble, stacks: Sequence[Volume]) -> list[float]:
    key, found = result.grid.spread_traces(_SAMPLED_TRACES), []
    for number, stack in enumerate(stacks):
        observed, modelled = stack.read(key).astype(float), synthetic(result, number).read(key).astype(float)
        live = np.isfinite(observed + modelled) & np.nan_to_num(observed).any(axis=0)
        sizes = np.linalg.norm(observed[live]) * np.linalg.norm(modelled[live])
        found.append(float(observed[live] @ modelled[live] / sizes) if sizes else 0.0)
    return found


def crossplot_points(result: ElasticEnsemble, across: str, up: str) -> Floats:
    """(2, point) values of two quantities, from evenly spread traces of a few members."""
    count = min(len(result), 4)
    key = result.grid.spread_traces(_CROSSPLOT_POINTS / count / result.grid.rows)
    points = np.array([result.quantities[name].members[:count, *key].ravel() for name in (across, up)], float)
    return points[:, np.isfinite(points).all(axis=0)]


def chance_within(result: ElasticEnsemble, across: str, up: str, corners: Sequence[Sequence[float]]) -> Volume:
    """The share of members whose two quantities lie in a polygon of the crossplot."""
    from skimage.draw import polygon2mask

    # The polygon is drawn once on a fine raster with a clear border, since a section has millions of points to test.
    low, size = np.min(corners, axis=0), np.ptp(corners, axis=0) / (_RASTER - 3) + 1e-12
    mask = polygon2mask((_RASTER, _RASTER), (corners - low) / size + 1)

    def inside(*values: Samples) -> Samples:
        cells = (
            np.rint((np.nan_to_num(x) - a) / b + 1).clip(0, _RASTER - 1)
            for x, a, b in zip(values, low, size, strict=True)
        )
        return np.where(np.isnan(values[0]), np.float32(np.nan), mask[tuple(x.astype(np.intp) for x in cells)])

    parts = [result.quantities[name].members for name in (across, up)]
    chance = Reduction(Combined(inside, parts, parts[0].shape), lambda x: x.mean(axis=-1))
    return Volume("Chance of the selected rock", result.grid, chance)
