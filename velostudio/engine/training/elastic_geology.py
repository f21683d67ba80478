"""Procedural sections of Vp, Vs and density, on the folds and faults of `geology`."""

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.filters import smooth
from velostudio.engine.training.fields import log_uniform, random_field
from velostudio.engine.training.geology import Basin

_LEVELS_PER_SAMPLE = 8
_SALT = (4500, 2600, 2150)


def random_section(rng: np.random.Generator, rows: int, traces: int, inlines: int = 1) -> Tensor:
    """The logs of the three, as (property, time, inline, crossline)."""
    basin, rock = Basin(rng, (rows, inlines, traces)), _Rock(rng, rows)
    faulting = basin.strain
    basin.strain *= log_uniform(rng, 0.25, 1.5)
    flatness = rng.choice([1, log_uniform(rng, 0.1, 1)], p=[0.6, 0.4])

    def unit() -> Tensor:
        return rock.laid_on(basin, basin.unfaulted(rng.poisson(faulting)) + flatness * basin.folds())

    model = unit()
    for depth in np.sort(rng.uniform(0.1, 0.9, rng.choice(3, p=[0.45, 0.4, 0.15]))) * rows:
        surface = depth + rng.uniform(1, 7) * basin.strain * basin.relief(rng.uniform(25, 70))
        model = torch.lerp(model, unit(), basin.inside(basin.z - surface))
    for _ in range(rng.choice([0, 1, 3], p=[0.65, 0.25, 0.1])):
        model += torch.tensor(rock.oddity(), dtype=torch.float32)[:, None, None, None] * basin.channel()
    if rng.random() < 0.05:
        model = torch.lerp(model, torch.tensor(_SALT).log()[:, None, None, None], basin.salt_body())
    return as_rock(smooth(model, [0, rng.choice([0, rng.uniform(0.3, 0.9)]), 0, rng.choice([0, rng.uniform(0.3, 1)])]))


def as_rock(model: Tensor) -> Tensor:
    """Within what rock can be."""
    vp = model[0].clamp(np.log(1300), np.log(7000))
    return torch.stack([vp, model[1].clamp(vp - 2, vp - 0.35), model[2].clamp(np.log(1400), np.log(3600))])


class _Rock:
    """One basin's rock physics: how Vs and density follow Vp, and how far they stray."""

    def __init__(self, rng: np.random.Generator, rows: int) -> None:
        self.rng, self.rows = rng, rows
        self.contrast = log_uniform(rng, 0.03, 0.2)
        self.mixing = np.array(
            [
                [1, 0, 0],
                [rng.normal(1.3, 0.3), log_uniform(rng, 0.15, 1.1), 0],
                [rng.normal(0.25, 0.12), rng.normal(0, 0.1), log_uniform(rng, 0.08, 0.5)],
            ]
        )
        self.facies = rng.normal(size=(rng.integers(2, 6), 3)) if rng.random() < 0.35 else None
        top = log_uniform(rng, 1600, 4000)
        self.ends = np.log([top, min(top * rng.uniform(1, 1.8), 5600)])
        self.curvature, self.burial_share = log_uniform(rng, 0.5, 1.3), rng.choice([0, rng.random(), 1])
        self.ratio, self.density = rng.uniform(0.42, 0.6), rng.normal(2330, 100)

    def trend(self, level: Tensor) -> Tensor:
        vp = self.ends[0] + np.ptp(self.ends) * (level / self.rows).clamp(0, 1.3) ** self.curvature
        softness = (vp - np.log(3200)).clamp(max=0.15) * max(self.mixing[1, 0] - 1, 0)
        return torch.stack([vp, vp + np.log(self.ratio) + softness, np.log(self.density) + 0.22 * (vp - np.log(3200))])

    def oddity(self) -> np.ndarray:
        """The contrast of gas sand, coal, a cemented or ore-rich streak, or rock that follows no trend."""
        rng = self.rng
        kinds = np.array([(-0.25, 0.04, -0.1), (-0.35, -0.45, -0.3), (0.3, 0.35, 0.12), rng.normal(0, (0.2, 0.3, 0.2))])
        return rng.uniform(0.2, 1.1) * (kinds[rng.choice(4, p=[0.2, 0.1, 0.25, 0.45])] + rng.normal(0, 0.04, 3))

    def laid_on(self, basin: Basin, level: Tensor) -> Tensor:
        rng = self.rng
        column = self._column(basin.edge)
        beds, change = column[:, ((level + self.rows) * _LEVELS_PER_SAMPLE).long().clamp(0, column.shape[1] - 1)].split(
            3
        )
        beds = beds + change * log_uniform(rng, 0.02, 0.5) * basin.relief(rng.uniform(15, 80))
        if rng.random() < 0.3:
            lengths = (rng.uniform(1, 3), *[log_uniform(rng, 3, 25)] * 2)
            patches = torch.stack([random_field(rng, basin.shape, lengths) for _ in range(3)])
            beds += (
                self.contrast * rng.uniform(0.05, 0.4) * torch.tensordot(torch.tensor(self.mixing).float(), patches, 1)
            )
        return beds + self.trend(torch.lerp(level, basin.z, float(self.burial_share)))

    def _column(self, edge: float) -> Tensor:
        """The three properties against level, then how each changes sideways."""
        rng, count = self.rng, 3 * self.rows * _LEVELS_PER_SAMPLE

        def beds(thickness: float) -> np.ndarray:
            widths = rng.gamma(1.5, thickness * _LEVELS_PER_SAMPLE / 1.5, count)
            return np.searchsorted(np.cumsum(widths), np.arange(count))

        def rocks(bed: np.ndarray) -> np.ndarray:
            draws = rng.normal(size=(bed[-1] + 1, 3)) * rng.lognormal(-0.1, 0.35, (bed[-1] + 1, 1))
            return (draws if self.facies is None else 0.25 * draws + rng.choice(self.facies, len(draws)))[bed]

        thick, thin = beds(log_uniform(rng, 5, 30)), beds(log_uniform(rng, 0.6, 6))
        laminated = rng.choice([0.0, 0.3, 0.7, 1.0], p=[0.1, 0.25, 0.35, 0.3]) * rng.lognormal(-0.2, 0.7, count)[thick]
        column = rng.uniform(0.2, 1) * rocks(thick) + laminated[:, None] * rocks(thin)
        if rng.random() < 0.4:
            # Rock that fines or coarsens upward.
            column += rng.normal(0, 0.1, (count, 1))[thick] * (
                (np.arange(count) - np.searchsorted(thick, thick))[:, None] / _LEVELS_PER_SAMPLE
            ).clip(0, 15)
        column = self.contrast * column.clip(-4, 4) @ self.mixing.T
        for _ in range(rng.poisson(rng.choice([0.3, 1.5, 5]))):
            top = rng.integers(count)
            column[top : top + int(log_uniform(rng, 0.7, 5) * _LEVELS_PER_SAMPLE)] += self.oddity()
        change = self.contrast * rocks(thin if rng.random() < 0.5 else thick) @ self.mixing.T
        cell = 2 * int(edge * _LEVELS_PER_SAMPLE / 2) + 1
        both = torch.tensor(np.c_[column, change].T, dtype=torch.float32)
        return torch.nn.functional.avg_pool1d(both, cell, 1, cell // 2, count_include_pad=False)
