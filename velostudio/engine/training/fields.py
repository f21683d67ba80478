"""Random fields that geology and surveys are made from."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.filters import along, knot_matrix


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def white_noise(rng: np.random.Generator, shape: Sequence[int]) -> Tensor:
    return torch.from_numpy(rng.standard_normal(tuple(shape), dtype=np.float32))


def random_field(rng: np.random.Generator, shape: Sequence[int], lengths: Sequence[float]) -> Tensor:
    """A stationary Gaussian field of unit variance that changes over `lengths` samples."""
    field = white_noise(rng, [int(size / length) + 5 for size, length in zip(shape, lengths, strict=True)])
    for axis, (size, length) in enumerate(zip(shape, lengths, strict=True)):
        field = along(knot_matrix(size, length, rng.uniform()), field, axis)
    return field
