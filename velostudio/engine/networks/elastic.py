"""The three-property prior: a 2D U-Net that corrects what a Gaussian prior makes of a noisy section."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from velostudio.engine.networks.layers import Convolution, Expansion, Residual, channels_last, pad_to_multiple

SECTIONS, SUMMARY_LENGTH = 14, 27
"""The first three sections are the Gaussian mean, and the next three the trace-by-trace estimate."""

_LEVELS = ((64, 2), (96, 2), (128, 1), (128, 1))
_HARMONICS, _STYLE = 4, 128


class ElasticNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.read_summary = Convolution(SUMMARY_LENGTH + 2 * _HARMONICS, _STYLE, (1, 1))
        self.reduce, self.style, self.down, self.up, self.expand = (nn.ModuleList() for _ in range(5))
        finer = SECTIONS + 3
        for level, (width, count) in enumerate(_LEVELS):
            self.reduce.append(Convolution(finer, width, (2, 2), strided=True))
            self.style.append(Convolution(_STYLE, 4 * width, (1, 1), gain=0.2))
            for stages in (self.down, self.up):
                stages.append(nn.Sequential(*(Residual(width, (3, 3), (3, 3)) for _ in range(count))))
            self.expand.append(Expansion(width, finer if level else 12, (2, 2), gain=0.5 if level else 0))
            finer = width
        self.spread_gain = 1.0
        """Set after training, to make P10 to P90 true."""

    def forward(self, state: Tensor, alpha_bar: Tensor, sections: Tensor, summary: Tensor) -> tuple[Tensor, Tensor]:
        """A correction, and the log of the mean absolute error left. All are (batch, channel, time, trace).

        `state` is what the Gaussian prior makes of the noisy sample. It computes in the precision of `sections`.
        """
        rows, traces = state.shape[2:]
        angles = alpha_bar.sqrt().acos()[:, None] * torch.arange(1, _HARMONICS + 1, device=state.device)
        told = torch.cat([summary, angles.sin(), angles.cos()], dim=1).to(sections.dtype)
        told = functional.silu(self.read_summary(told[:, :, None, None]))
        x = torch.cat([sections, state.to(sections.dtype)], dim=1).clamp(-12, 12)
        x = channels_last(pad_to_multiple(x, (2 ** len(_LEVELS),) * 2))
        skips = []
        for reduce, style, blocks in zip(self.reduce, self.style, self.down, strict=True):
            shift, scale, *later = style(told).chunk(4, dim=1)
            x = blocks(torch.addcmul(shift, reduce(x), 1 + scale))
            skips.append((x, *later))
        for level in reversed(range(len(_LEVELS))):
            skip, shift, scale = skips[level]
            x = self.expand[level](self.up[level](torch.addcmul(shift, x if x is skip else x + skip, 1 + scale)))
        outputs = x[:, :, :rows, :traces].to(torch.float32, memory_format=torch.contiguous_format)
        correction, shrink, sharpen, log_spread = outputs.chunk(4, dim=1)
        return correction + shrink * (sections[:, :3] + state) + sharpen * sections[:, 3:6], log_spread - 1
