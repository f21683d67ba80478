"""Test volumes, made as the papers make their training ones."""

import numpy as np
import torch

from velostudio.engine.networks.published.architecture import Architecture
from velostudio.engine.training.models import undulated
from velostudio.engine.training.published import convolution_image


def paper_case(section: np.ndarray, kind: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Velocity and image from a (z, 1, trace) section, which a 3D network gets undulated to as many inlines."""
    design, velocity = Architecture(kind), torch.tensor(section, dtype=torch.float32)
    if not design.is_2d:
        velocity = undulated(velocity[None], np.random.default_rng(seed), section.shape[2])[0]
    return velocity.numpy(), convolution_image(velocity, design).numpy()
