"""The layering of a whole survey, from slopes that are measured a tile at a time."""

import math
from collections.abc import Callable, Generator, Sequence

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.building.structure import Dips, Layering
from velostudio.engine.filters import smooth
from velostudio.engine.tiles import Tile

_COARSE_CELLS = 3_000_000


def coarse_layering(
    rows: int, tiles: Sequence[Tile], slopes_of: Callable[[Tile], Sequence[Tensor] | None], device: torch.device
) -> Generator[float, None, tuple[Layering, int]]:
    """Yield the share done, and return the layering of every so-many-th trace with that stride."""
    whole = tiles[0].whole
    stride = math.ceil((rows * math.prod(whole) / _COARSE_CELLS) ** (1 if min(whole) == 1 else 0.5))
    total = torch.zeros((2, rows, *(math.ceil(size / stride) for size in whole)), device=device)
    for number, tile in enumerate(tiles):
        if slopes := slopes_of(tile):
            own = np.s_[..., -tile.origin[0] % stride :: stride, -tile.origin[1] % stride :: stride]
            y, x = (slice(math.ceil(span.start / stride), math.ceil(span.stop / stride)) for span in tile.key[1:])
            smoothed = torch.stack([smooth(slope, (0, stride / 2.5, stride / 2.5)) for slope in slopes])
            total[..., y, x] += stride * (smoothed * total.new_tensor(tile.weights))[own]
        yield (number + 1) / len(tiles)
    return Layering.following(Dips((total[0], total[1]), total[0])), stride
