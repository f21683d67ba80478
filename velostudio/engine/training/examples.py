"""Training examples: a procedural earth, a survey of it, and the guide that the product builds from that."""

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.building.evidence import Evidence, Log
from velostudio.engine.building.features import describe
from velostudio.engine.building.guide import build_guide
from velostudio.engine.progress import finish
from velostudio.engine.training.fields import log_uniform, white_noise
from velostudio.engine.training.geology import Earth, random_earth
from velostudio.engine.training.imaging import depth_image, migration_velocity, random_wavelet

SHAPES = [(128, 16, 128)] * 8 + [(128, 40, 56)] * 6 + [(128, 1, 256)] * 2
"""Example `n` has the shape at `n` modulo this list's length."""


def random_survey(earth: Earth, rng: np.random.Generator, imaged: float = 0.85, dz: float | None = None) -> Evidence:
    velocity = earth.velocity
    known = velocity[: round(rng.choice([rng.uniform(8, 24), log_uniform(rng, 1, 48)]))][: len(velocity) // 2]
    image = background = None
    if rng.random() < imaged:
        image = depth_image(earth, rng, random_wavelet(rng), noise=log_uniform(rng, 0.1, 0.6), flaws=0.07)
    wells = rng.choice(5, p=[0.5, 0.35, 0.1, 0.03, 0.02] if image is None else [0.25, 0.22, 0.3, 0.15, 0.08])
    if rng.random() < (0.2 if image is None else 0.45 if wells else 0.85):
        background = migration_velocity(earth, rng)
    logs = tuple(_random_log(velocity, rng) for _ in range(wells))
    return Evidence(known, len(velocity), dz or log_uniform(rng, 12, 30), image, background, logs)


def _random_log(velocity: Tensor, rng: np.random.Generator) -> Log:
    nz, ny, nx = velocity.shape
    rows = torch.arange(nz)
    if rng.random() < 0.2:
        rows = rows[rng.integers(nz // 2) : rng.integers(3 * nz // 5, nz + 1)]
    drift = rng.normal(0, 0.25) if rng.random() < 0.15 else 0
    crossline = (int(rng.integers(nx)) + drift * rows).round().long().clamp(0, nx - 1)
    cells = torch.stack([rows, torch.full_like(rows, int(rng.integers(ny))), crossline], dim=1)
    error = log_uniform(rng, 0.005, 0.05) if rng.random() < 0.08 else 0
    return Log(cells, velocity[cells.unbind(1)] * torch.exp(error * white_noise(rng, [len(rows)])), error)


def compact_example(earth: Earth, evidence: Evidence) -> dict[str, Tensor]:
    """The features, and as `error` what the guide lacks of the truth, in the features' unit."""
    guide = finish(build_guide(evidence))
    features = describe(guide, evidence, torch.float16)
    error = (earth.velocity.log() - guide.model) / features.unit
    return {"volumes": features.volumes, "summary": features.summary, "error": error.half()}


def procedural_example(rng: np.random.Generator, number: int) -> dict[str, Tensor]:
    earth = random_earth(rng, SHAPES[number % len(SHAPES)])
    return compact_example(earth, random_survey(earth, rng))
