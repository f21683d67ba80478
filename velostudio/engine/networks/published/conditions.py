"""A window's conditions as the papers present them. Training and sampling both come through here."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from velostudio.engine.networks.published.architecture import Architecture
from velostudio.engine.networks.published.unet import Conditions

_TRAINED_ROWS = 128


class WindowLog(NamedTuple):
    values: Tensor
    """Normalised velocity in each row of the window."""
    inline: int
    crossline: int


def _signed(values: Sequence[object], size: int | Tensor) -> Tensor:
    """From 0 to `size` onto -1 to 1. The order of operations sets the rounding, which the position code sees."""
    return 2 * torch.as_tensor(values, dtype=torch.float32) / size - 1


def conditions_for(
    design: Architecture,
    above: Tensor,
    tops: tuple[int, int],
    rows: int,
    image: Tensor | None = None,
    background: Tensor | None = None,
    log: WindowLog | None = None,
) -> Conditions:
    """`above` is (member, row, inline, crossline), and `tops` are its first row and the target's."""
    device, length, shallow = above.device, design.window, design.laid_out(above)
    depth = well = position = None
    if design.is_2d:
        depths = [_signed(range(top, top + length), rows).to(device)[:, None].expand_as(shallow) for top in tops]
        shallow = torch.cat([shallow, *depths], dim=1)
    else:
        depth = _signed([[tops[1] + length]], _TRAINED_ROWS).to(device)
    if log is not None and design.is_2d:
        well = torch.zeros_like(above[0])
        well[:, 0, log.crossline] = log.values
        position = _signed([[log.crossline]], above.shape[3]).to(device)
    elif log is not None:
        well = log.values[:, None, None].expand_as(above[0])
        position = _signed([[log.inline, log.crossline]], torch.tensor(above.shape[2:])).to(device)
    image, background, well = (None if x is None else design.laid_out(x[None]) for x in (image, background, well))
    return Conditions(shallow, depth, image, background, well, position)
