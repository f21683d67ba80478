"""Random lateral crops of training volumes, flipped and turned."""

from collections.abc import Sequence

import torch
from torch import Tensor

from velostudio.engine.training.loop import Draw


class Crops:
    """Draws batches from volumes of shape (channel, z, inline, crossline). One batch takes volumes of one shape."""

    def __init__(self, shapes: Sequence[Sequence[int]]) -> None:
        self.shapes = [tuple(shape) for shape in shapes]
        self.alike = {shape: [n for n, other in enumerate(self.shapes) if other == shape] for shape in set(self.shapes)}

    def choose(self, draw: Draw) -> list[int]:
        alike = self.alike[self.shapes[draw.common.integers(len(self.shapes))]]
        return [int(rng.choice(alike)) for rng in draw.each]

    @staticmethod
    def cut(draw: Draw, batch: Sequence[Sequence[Tensor]]) -> list[Tensor]:
        """Crop each example's tensors alike, to about a thousand traces, and stack them across examples."""
        ny, nx = batch[0][0].shape[-2:]
        height, width = (1, 128) if ny == 1 else (16, 64) if ny < 32 else (32, 40)
        turn = draw.common.random() < 0.5
        pieces = []
        for rng, tensors in zip(draw.each, batch, strict=True):
            y, x = rng.integers(ny - height + 1), rng.integers(nx - width + 1)
            flips = [axis for axis in (-2, -1) if rng.random() < 0.5]
            pieces.append([tensor[..., y : y + height, x : x + width].flip(flips) for tensor in tensors])
        stacks = [torch.stack(group) for group in zip(*pieces, strict=True)]
        return [stack.mT if turn else stack for stack in stacks]
