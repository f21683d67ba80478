"""A second opinion on the refiner's spread, from signs that it cannot see itself.

The chief one is how far its answers differ when the survey is mirrored or turned.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from velostudio.engine.filters import smooth
from velostudio.engine.networks.refiner import Features

CLUES = 10


def clues(features: Features, corrections: Tensor, log_spread: Tensor) -> Iterator[Tensor]:
    """Volumes whose weighted sum is added to the log spread. `corrections` has one for each view."""

    def size(cube: Tensor, *sigmas: float) -> Tensor:
        return smooth(cube.abs(), sigmas).add_(0.01).log_()

    def disagreement(views: Tensor) -> Tensor:
        return ((views - views.mean(dim=0)).square_().sum(dim=0) / (len(views) - 1)).sqrt_()

    correction = corrections.mean(dim=0)
    yield torch.ones_like(log_spread)
    yield log_spread
    yield smooth(log_spread, (3, 4, 4))
    yield size(disagreement(corrections), 0.5, 1, 1)
    yield size(disagreement(corrections - smooth(corrections, (0, 3))), 1, 2, 2)
    yield size(correction, 1, 2, 2)
    yield size(correction, 6, 8, 8)
    yield size(features.steps_after(correction), 0.7, 1, 1)
    yield size(features["unexplained"].float(), 2, 3, 3)
    yield features["well_nearness"].float()
