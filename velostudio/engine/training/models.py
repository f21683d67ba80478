"""Cut training volumes out of the user's models."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from velostudio.engine.training.fields import random_field
from velostudio.engine.training.settings import Source, TrainingModel
from velostudio.survey.errors import InputError
from velostudio.survey.resampling import fill_dead_traces
from velostudio.survey.volume import Volume

_HELD_OUT_SHARE = 0.12
_TRIES = 50


def undulated(section: Tensor, rng: np.random.Generator, inlines: int, rows: slice = np.s_[:]) -> Tensor:
    """The papers' extension of (channel, z, 1, trace) to 3D: each inline is shifted in depth and sideways."""
    _, nz, _, nx = section.shape
    along = torch.arange(inlines)

    def curve(amplitude: float) -> Tensor:
        ripples = sum(torch.sin(2 * math.pi * (along / rng.uniform(15, 60) + rng.random())) for _ in range(3))
        return amplitude * (random_field(rng, [inlines], [rng.uniform(25, 70)]) + 0.07 * ripples)[:, None]

    z = torch.arange(nz)[rows, None, None]
    z, x = z + curve(rng.uniform(1, 5)) * (4 * z / nz).clamp(max=1), torch.arange(nx) + curve(rng.uniform(2, 8))
    grid = torch.stack(torch.broadcast_tensors((2 * x + 1) / nx - 1, (2 * z + 1) / nz - 1), dim=-1)
    sampled = functional.grid_sample(section[None, :, :, 0], grid.flatten(0, 1)[None], "bilinear", "border", False)
    return sampled[0].unflatten(1, (-1, inlines))


def mirrored_to(cube: Tensor, axis: int, size: int) -> Tensor:
    length = cube.shape[axis]
    index = torch.arange(size) % (2 * length)
    return cube.index_select(axis, torch.minimum(index, 2 * length - 1 - index))


@dataclass(frozen=True)
class Models:
    """The models to learn from, or those held out. A single model holds out its last traces instead."""

    sources: Sequence[Source]
    held_out: bool = False

    def choose(self, rng: np.random.Generator) -> TrainingModel:
        count = math.ceil(_HELD_OUT_SHARE * len(self.sources)) if len(self.sources) > 1 else 0
        held = set(np.linspace(len(self.sources) - 1, 0, count, endpoint=False).round().astype(int).tolist())
        numbers = [n for n in range(len(self.sources)) if not held or (n in held) == self.held_out]
        return self.sources[rng.choice(numbers)].read()

    def cut(self, volumes: Sequence[Volume], rng: np.random.Generator, inlines: int, traces: int) -> Tensor:
        """(volume, z, inline, trace), mirrored out to `traces`. A section stays one inline wide."""
        shape = volumes[0].grid.shape
        spans = [range(size) for size in shape[1:]]
        longer = int(shape[2] >= shape[1])
        if (
            len(self.sources) == 1
            and (split := math.ceil((1 - _HELD_OUT_SHARE) * shape[1 + longer])) < shape[1 + longer]
        ):
            spans[longer] = spans[longer][split:] if self.held_out else spans[longer][:split]
        turn = not longer if min(shape[1:]) == 1 else rng.random() < 0.5
        for _ in range(_TRIES):
            key = []
            for span, size in zip(spans, (traces, inlines) if turn else (inlines, traces), strict=True):
                first = span[rng.integers(max(len(span) - size, 0) + 1)]
                key.append(slice(first, min(first + size, span.stop)))
            parts = [volume.cropped(np.s_[:], *key) for volume in volumes]
            if parts[0].grid.live.mean() > 0.7:
                cube = torch.tensor(np.stack([fill_dead_traces(parts[0].velocities()), *(p.read() for p in parts[1:])]))
                cube = mirrored_to(cube.mT if turn else cube, 3, traces)
                return cube if cube.shape[2] == 1 else mirrored_to(cube, 2, inlines)
        raise InputError(f"{volumes[0].name}: too many of its traces are dead to train on; crop it")
