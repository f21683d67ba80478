"""The half of the compact network that all members share: it reads whole columns, once a run."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from velostudio.engine.networks.layers import Convolution, Expansion, Residual, channels_last, pad_to_multiple


@dataclass(frozen=True)
class Features:
    VOLUMES: ClassVar = (
        "velocity",
        "steps",
        "above_trend",
        "start_above_trend",
        "well_correction",
        "well_nearness",
        "known",
        "image",
        "unexplained",
        "coherence",
    )
    SUMMARY_LENGTH: ClassVar = 7

    volumes: Tensor
    """(channel, z, inline, crossline)."""
    summary: Tensor
    unit: float
    """The log velocity that 1 stands for, in the volumes and in the network's outputs."""

    def __getitem__(self, name: str) -> Tensor:
        return self.volumes[..., self.VOLUMES.index(name), :, :, :]

    @property
    def unknown(self) -> Tensor:
        """True below the known rows."""
        return self["known"] < 1.5

    @property
    def has_image(self) -> bool:
        return bool(self.summary[4])

    def steps_after(self, correction: Tensor) -> Tensor:
        """The vertical steps of the guide once it is corrected."""
        return self["steps"].float().sinh() / 2 + torch.diff(correction, dim=0, append=correction[-1:])


_GATED = [Features.VOLUMES.index(name) for name in ("well_correction", "unexplained")]
_VERTICAL, _LATERAL = (3, 1, 1), (1, 3, 3)
_LEVELS = (
    # Width, reduction from the level above, and the kernels of its blocks.
    (48, (2, 2, 2), [(_LATERAL, _VERTICAL), (_VERTICAL, _VERTICAL)]),
    (80, (2, 2, 2), [(_LATERAL, _VERTICAL), (_LATERAL, _VERTICAL)]),
    (112, (2, 2, 2), [(_LATERAL, _VERTICAL), (_LATERAL, _VERTICAL)]),
    (128, (2, 1, 1), [(_LATERAL, _VERTICAL), ((5, 1, 1), (5, 1, 1))]),
)
_MULTIPLES = (16, 8, 8)


class Refiner(nn.Module):
    """A 3D U-Net that predicts the guide's error, and the size of what will still be wrong."""

    def __init__(self) -> None:
        super().__init__()
        self.reduce, self.summarise, self.down, self.up, self.expand = (nn.ModuleList() for _ in range(5))
        above = len(Features.VOLUMES)
        for level, (width, factors, kernels) in enumerate(_LEVELS):
            self.reduce.append(Convolution(above, width, factors, strided=True))
            self.summarise.append(Convolution(Features.SUMMARY_LENGTH, width, (1, 1, 1), gain=0.3))
            self.down.append(nn.Sequential(*(Residual(width, *pair) for pair in kernels)))
            self.up.append(nn.Sequential(*(Residual(width, *pair) for pair in kernels)))
            outputs, gain = (above, 0.5) if level else (2 + len(_GATED), 0)
            self.expand.append(Expansion(width, outputs, factors, gain))
            above = width

    def forward(self, volumes: Tensor, summary: Tensor) -> tuple[Tensor, Tensor]:
        """The correction and the log of its mean absolute error, each (batch, z, inline, crossline)."""
        nz, ny, nx = volumes.shape[2:]
        x = channels_last(pad_to_multiple(volumes, _MULTIPLES)).clamp(-8, 8)
        summary = summary.to(x.dtype)[:, :, None, None, None]
        skips = []
        for reduce, summarise, blocks in zip(self.reduce, self.summarise, self.down, strict=True):
            x = blocks(reduce(x) + summarise(summary))
            skips.append(x)
        skips.pop()
        for blocks, expand in zip(reversed(self.up), reversed(self.expand), strict=True):
            x = expand(blocks(x))
            if skips:
                x = x + skips.pop()
        correction, log_spread, *gates = (
            x[:, :, :nz, :ny, :nx].to(torch.float32, memory_format=torch.contiguous_format).unbind(1)
        )
        for gate, channel in zip(gates, _GATED, strict=True):
            correction = torch.addcmul(correction, gate, volumes[:, channel])
        return correction, log_spread - 1
