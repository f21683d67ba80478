"""The half of the compact network that runs for every member: a 2D U-Net with depth as channels."""

import torch
from torch import Tensor, nn

from velostudio.engine.networks.layers import Convolution, Expansion, Residual, channels_last

WINDOW = 16
CONDITIONS = 5
LATERAL_MULTIPLE = 8
OVERLAP_DEVIATION = 0.12
"""How far a window may revise the rows that it shares with the one above."""

_WIDTHS, _BLOCKS = (64, 96, 128), (1, 1, 1)
_ANGLE_HARMONICS = 4


def continuation(above: Tensor) -> Tensor:
    """The first guess at a window: the rows shared with `above`, then its last row fading out."""
    fade = 0.7 ** torch.arange(1, WINDOW // 2 + 1, device=above.device)[:, None, None]
    return torch.cat([above[:, WINDOW // 2 :], above[:, -1:] * fade], dim=1)


def _stage(width: int, count: int) -> nn.Sequential:
    return nn.Sequential(*(Residual(width, (3, 3), (3, 3)) for _ in range(count)))


class Denoiser(nn.Module):
    """Estimates a window's departure from its `continuation`.

    What depends on the conditions or on the window above alone has its own method, so that
    members and steps can share it.
    """

    def __init__(self) -> None:
        super().__init__()
        first = _WIDTHS[0]
        self.read_conditions = nn.Sequential(Convolution(CONDITIONS * WINDOW, 96, (2, 2), strided=True), _stage(96, 2))
        self.condition = Convolution(96, 2 * first, (1, 1), gain=0.5)
        self.read_above = Convolution(WINDOW, first, (2, 2), gain=0.7, strided=True)
        self.reduce, self.timing, self.down, self.up, self.expand = (nn.ModuleList() for _ in range(5))
        finer = WINDOW
        for level, (width, count) in enumerate(zip(_WIDTHS, _BLOCKS, strict=True)):
            self.reduce.append(Convolution(finer, width, (2, 2), strided=True))
            self.timing.append(Convolution(2 * _ANGLE_HARMONICS, 2 * width, (1, 1), gain=0.2))
            self.down.append(_stage(width, count))
            self.up.append(_stage(width, count + (level == 0)))
            self.expand.append(Expansion(width, finer, (2, 2), gain=0.5 if level else 0))
            finer = width

    def shared(self, conditions: Tensor) -> Tensor:
        """From (batch, condition, row, inline, crossline)."""
        return self.condition(self.read_conditions(channels_last(conditions.flatten(1, 2))))

    def context(self, shared: Tensor, above: Tensor) -> tuple[Tensor, Tensor]:
        shift, scale = shared.chunk(2, dim=1)
        return shift + self.read_above(channels_last(above).to(shared.dtype)), 1 + scale

    def forward(self, noisy: Tensor, alpha_bar: Tensor, context: tuple[Tensor, Tensor]) -> Tensor:
        alpha_bar = alpha_bar[:, None, None, None]
        shift, scale = context
        angles = alpha_bar.sqrt().acos() * torch.arange(1, _ANGLE_HARMONICS + 1, device=noisy.device)[:, None, None]
        clock = torch.cat([angles.sin(), angles.cos()], dim=1).to(shift.dtype)
        x = channels_last(noisy).to(shift.dtype)
        skips: list[Tensor] = []
        for reduce, timing, blocks in zip(self.reduce, self.timing, self.down, strict=True):
            x = reduce(x) if skips else torch.addcmul(shift, reduce(x), scale)
            time_shift, time_scale = timing(clock).chunk(2, dim=1)
            x = blocks(torch.addcmul(time_shift, x, 1 + time_scale))
            skips.append(x)
        skips.pop()
        for blocks, expand in zip(reversed(self.up), reversed(self.expand), strict=True):
            x = expand(blocks(x))
            if skips:
                x = x + skips.pop()
        # The Gaussian answer for each row's deviation, corrected by the network (Karras et al., 2022).
        deviation = torch.where(torch.arange(WINDOW, device=x.device) < WINDOW // 2, OVERLAP_DEVIATION, 1.0)[
            :, None, None
        ]
        variance = alpha_bar * deviation**2 + 1 - alpha_bar
        gaussian = noisy * (alpha_bar.sqrt() * deviation**2 / variance)
        return gaussian.addcmul_(x.float(), deviation * ((1 - alpha_bar) / variance).sqrt())
