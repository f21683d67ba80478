"""Procedural geology: layers, compaction, folds, faults, unconformities, channels, salt and water.

Lengths are in samples. A cell is traced back through faulting and folding to the level at which
it was laid down, and takes the rock of that level.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.filters import smooth
from velostudio.engine.training.fields import log_uniform, random_field

Shape = tuple[int, int, int]
_LEVELS_PER_SAMPLE = 8


@dataclass(frozen=True)
class Earth:
    velocity: Tensor
    """In m/s, with axes (z, inline, crossline)."""
    density_departure: Tensor
    """Log density less what Gardner's law gives."""
    salt: Tensor
    """The share of each cell that is salt."""


def random_earth(rng: np.random.Generator, shape: Shape) -> Earth:
    basin = Basin(rng, shape)
    log_velocity, density = basin.sediments()
    for _ in range(rng.choice([0, 1, 3, 8], p=[0.5, 0.2, 0.2, 0.1])):
        log_velocity += rng.normal(-0.05, 0.15) * basin.channel()
    if rng.random() < 0.25:
        log_velocity += rng.normal(-0.2, 0.2) * basin.pockets()
    velocity = log_velocity.exp().clamp(600, 7000)
    salt = torch.zeros(shape)
    if rng.random() < 0.35:
        salt = basin.salt_body()
        velocity = torch.lerp(velocity, torch.tensor(rng.normal(4520, 90)), salt)
        density = torch.lerp(density, torch.tensor(rng.uniform(-0.16, 0.03)), salt)
    if rng.random() < 0.4:
        water = basin.water()
        velocity = torch.lerp(velocity, torch.tensor(rng.uniform(1480, 1520)), water)
        density = torch.lerp(density, torch.tensor(-0.5 * rng.random() ** 3), water)
    if rng.random() < 0.3:
        velocity = smooth(velocity, [rng.uniform(0.3, 0.7), *[rng.uniform(0.2, 0.7)] * 2])
    return Earth(velocity, density, salt)


class Basin:
    """One tectonic style, drawn once and shared by every feature of a volume."""

    def __init__(self, rng: np.random.Generator, shape: Shape) -> None:
        self.rng, self.shape = rng, shape
        self.z, self.y, self.x = (
            torch.arange(size, dtype=torch.float32).reshape(view)
            for size, view in zip(shape, [(-1, 1, 1), (1, -1, 1), (1, 1, -1)], strict=True)
        )
        self.strain = rng.choice([0.15, 0.5, 1.0, 1.5, 2.0]) * rng.uniform(0.6, 1.3)
        self.elongation = log_uniform(rng, 1, 8)
        self.edge = rng.choice([0.3, 1.0, 1.0, 1.5])

    def relief(self, length: float) -> Tensor:
        """A surface of unit variance, drawn out along strike."""
        return random_field(self.rng, (1, *self.shape[1:]), (1, length * self.elongation, length))

    def inside(self, distance: Tensor) -> Tensor:
        return (0.5 + distance / self.edge).clamp(0, 1)

    def sediments(self) -> tuple[Tensor, Tensor]:
        """Log velocity and density departure of up to three units, parted by unconformities."""
        rng, nz = self.rng, self.shape[0]
        trend = self.compaction()
        burial_share = rng.choice([0.0, rng.random(), 1.0])
        contrast = log_uniform(rng, 0.03, 0.24)
        level = self.unfaulted(rng.poisson(1.5 * self.strain)) + self.folds()
        rock = self.unit(level, trend, burial_share, contrast)
        for depth in np.sort(rng.uniform(0.1, 0.9, rng.choice(3, p=[0.45, 0.4, 0.15]))) * nz:
            surface = depth + rng.uniform(1, 7) * self.strain * self.relief(rng.uniform(25, 70))
            level = self.unfaulted(rng.poisson(self.strain)) + self.folds()
            older = self.unit(level, trend, burial_share, contrast * log_uniform(rng, 0.6, 1.6))
            older[0] += rng.normal(0.03, 0.08)
            rock = torch.lerp(rock, older, self.inside(self.z - surface))
        return rock[0], rock[1]

    def compaction(self) -> Tensor:
        """Log velocity against depth, on the fine levels of `stack`."""
        rng = self.rng
        top = rng.choice([rng.uniform(1450, 1900), rng.uniform(1800, 3600)], p=[0.6, 0.4])
        base = np.clip(top + rng.uniform(600, 3600) * self.shape[0] / 128, 0, rng.uniform(5200, 6200))
        share = torch.linspace(-1, 2, 3 * self.shape[0] * _LEVELS_PER_SAMPLE).clamp(0, 1.3)
        return torch.log(top + (base - top) * share ** log_uniform(rng, 0.45, 1.4))

    def unit(self, level: Tensor, trend: Tensor, burial_share: float, contrast: float) -> Tensor:
        rng, nz = self.rng, self.shape[0]

        def read(column: Tensor, at: Tensor) -> Tensor:
            return column[((at + nz) * _LEVELS_PER_SAMPLE).long().clamp(0, len(column) - 1)]

        bedding, laid_trend, facies, density = self.stack(trend, contrast)
        log_velocity = read(bedding + (1 - burial_share) * laid_trend, level)
        log_velocity += burial_share * read(trend, self.z)
        log_velocity += read(facies, level) * log_uniform(rng, 0.003, 0.05) * self.relief(rng.uniform(15, 60))
        log_velocity += log_uniform(rng, 0.002, 0.04) * random_field(rng, self.shape, (25, 60, 50))
        if rng.random() < 0.3:
            lengths = (rng.uniform(1, 3), *[log_uniform(rng, 2, 15)] * 2)
            log_velocity += contrast * rng.uniform(0.05, 0.35) * random_field(rng, self.shape, lengths)
        return torch.stack([log_velocity, read(density, level)])

    def stack(self, trend: Tensor, contrast: float) -> Tensor:
        """Bedding, trend, facies change and density against level, as thin beds within formations."""
        rng, count = self.rng, len(trend)

        def beds(thickness: float) -> np.ndarray:
            widths = rng.gamma(1.5, thickness * _LEVELS_PER_SAMPLE / 1.5, count)
            return np.searchsorted(np.cumsum(widths), np.arange(count))

        thick, thin = beds(log_uniform(rng, 5, 30)), beds(log_uniform(rng, 0.8, 6))
        thin_share = rng.choice([0.0, 0.3, 0.7, 1.0], p=[0.15, 0.3, 0.3, 0.25])
        laminated = thin_share * rng.lognormal(-0.2, 0.6, count)[thick]
        bedding = rng.uniform(0.2, 1) * rng.standard_t(6, count)[thick] + laminated * rng.standard_t(6, count)[thin]
        if rng.random() < 0.2:
            # Soft sediments: almost all gradient, with a few thin reflectors.
            bedding *= 0.1 + (rng.random(count) < 0.12)[thin]
        bedding = contrast * bedding.clip(-3, 3)
        if rng.random() < 0.3:
            bedding += (rng.random(count) < 0.12)[thick] * rng.uniform(0.15, 0.45) * np.sign(rng.normal(1, 1))
        laid = trend.numpy()
        if rng.random() < 0.5:
            laid = (np.bincount(thick, laid) / np.bincount(thick).clip(1))[thick]
        density = (
            rng.uniform(0, 0.2) * contrast * (rng.normal(size=count)[thick] + laminated * rng.normal(size=count)[thin])
        )
        columns = torch.tensor(np.stack([bedding, laid, rng.normal(size=count)[thick], density]), dtype=torch.float32)
        cell = 2 * int(self.edge * _LEVELS_PER_SAMPLE / 2) + 1
        return torch.nn.functional.avg_pool1d(columns, cell, 1, cell // 2, count_include_pad=False)

    def folds(self) -> Tensor:
        """Vertical displacement: a regional dip, folds that grow with depth, and thickness changes."""
        rng, depth = self.rng, self.z / self.shape[0]
        dip = rng.normal(0, 0.15) * (self.x - self.x.mean()) + rng.normal(0, 0.05) * (self.y - self.y.mean())
        length = log_uniform(rng, 10, 45)
        shift = dip + length * rng.uniform(0.08, 0.35) * self.relief(length)
        shift = shift * (rng.uniform(0, 0.8) + depth.clamp(max=rng.uniform(0.3, 1)))
        shift = shift + rng.uniform(0, 4) * random_field(rng, self.shape, (35, 25 * self.elongation, 25))
        swell = rng.uniform(0, 5) * random_field(rng, self.shape, (200, 35, 35))
        return self.strain * shift + swell * (3 * depth).clamp(max=1)

    def unfaulted(self, count: int) -> Tensor:
        """The depth of each cell before `count` normal, listric or thrust faults moved it."""
        rng, (nz, _, nx) = self.rng, self.shape
        level = self.z.expand(self.shape)
        for _ in range(round(count * max(nx / 64, 1))):
            thrust = rng.random() < 0.3
            run = rng.choice([-1, 1]) * (rng.uniform(0.6, 2.5) if thrust else rng.uniform(0.1, 0.9))
            below = level - rng.uniform(0.2, 0.8) * nz
            trace = rng.uniform(0, nx) + run * below * (1 + rng.uniform(0, 0.6) * below / nz)
            trace = trace + rng.normal(0, 1 / self.elongation) * (self.y - self.y.mean()) + 2 * self.relief(40)
            throw = log_uniform(rng, 1.5, 16) * (1 + 0.25 * self.relief(60))
            throw = throw * torch.exp(-((below / (nz * rng.uniform(0.25, 1))) ** 2))
            hanging = (self.x - trace) * float(np.sign(run)) > 0
            level = level + hanging * throw * (1 if thrust else -1)
        return level

    def channel(self) -> Tensor:
        rng, (nz, ny, nx) = self.rng, self.shape
        across, down, size = (self.x, self.y, nx) if rng.random() < 0.6 else (self.y, self.x, ny)
        meander = rng.uniform(0, 10) * torch.sin(down / rng.uniform(5, 20) + rng.uniform(0, 2 * math.pi))
        offset = (across - rng.uniform(0, size) - meander) / rng.uniform(2, 14)
        below = self.z - rng.uniform(0, nz) - self.relief(40)
        return self.inside(torch.minimum(below, rng.uniform(2, 7) * (1 - offset**2) - below))

    def pockets(self) -> Tensor:
        """Karst, gas or cemented patches within one depth interval."""
        rng = self.rng
        patches = random_field(rng, self.shape, (rng.uniform(1.5, 5), *[rng.uniform(2, 9)] * 2))
        interval = ((self.z - rng.random() ** 2 * self.shape[0]) / rng.uniform(3, 12)) ** 2
        return self.inside(3 * (patches - rng.uniform(0.5, 1.5) - interval))

    def salt_body(self) -> Tensor:
        """A sheet or diapir between a rugose top and a smoother base, with or without a mother layer."""
        rng, nz = self.rng, self.shape[0]
        middle = rng.uniform(0.3, 0.75) * nz + rng.uniform(2, 10) * self.relief(40)
        swelling = rng.uniform(-0.2, 1) + self.relief(rng.uniform(14, 45))
        top = middle - rng.uniform(6, 26) * swelling + rng.uniform(0, 2.5) * self.relief(rng.uniform(3, 9))
        base = middle + rng.uniform(0, 12) * swelling if rng.random() < 0.75 else torch.tensor(2.0 * nz)
        z = self.z + rng.uniform(0, 6) * random_field(rng, self.shape, (14, 18 * self.elongation, 18))
        salt = self.inside(torch.minimum(z - top, base - z))
        if rng.random() < 0.4:
            mother = rng.uniform(0.8, 0.98) * nz + 2 * self.relief(50)
            salt = torch.maximum(salt, self.inside(self.z - mother))
        return salt

    def water(self) -> Tensor:
        depth = log_uniform(self.rng, 1.5, 40)
        return self.inside(depth * (1 + self.rng.uniform(0, 0.3) * self.relief(40)) - self.z)
