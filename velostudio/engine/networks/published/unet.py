"""The published U-Net, split into what depends on the conditions alone and what each step must compute."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from velostudio.engine.networks.layers import channels_last, pad_to_multiple
from velostudio.engine.networks.published import blocks
from velostudio.engine.networks.published.architecture import Architecture
from velostudio.engine.networks.published.blocks import Attention, Block, Embedded

_MULTIPLES = (32, 32)


@dataclass(frozen=True)
class Conditions:
    """Normalised and laid out for the network. One with a batch of 1 is shared by all; one that is None is skipped."""

    shallow: Tensor
    depth: Tensor | None = None
    image: Tensor | None = None
    background: Tensor | None = None
    well: Tensor | None = None
    well_position: Tensor | None = None
    kept: Mapping[str, Tensor] = field(default_factory=dict)
    """For `ref`, `inivp` or `well`: which examples have it."""


class Context(NamedTuple):
    shallow: Tensor
    depth: Tensor | None
    by_block: Mapping[nn.Module, Tensor]


class PublishedNetwork(nn.Module):
    def __init__(self, design: Architecture) -> None:
        super().__init__()
        self.design, base = design, design.width
        channels = design.window if design.kind == "3d" else 1

        def perceptron(inputs: int) -> nn.Sequential:
            return nn.Sequential(nn.Identity(), nn.Linear(inputs, 4 * base), nn.SiLU(), nn.Linear(4 * base, 4 * base))

        def embedding(inputs: int) -> nn.Sequential:
            pairs = [(blocks.convolution(design, n, base), nn.GroupNorm(design.groups, base)) for n in (inputs, base)]
            return nn.Sequential(*(layer for pair in pairs for layer in (*pair, nn.SiLU())))

        self.time_embed, self.cond_embed = perceptron(base), embedding(3 if design.is_2d else channels)
        self.db_embed = None if design.is_2d else perceptron(base)
        self.inivp_embed = embedding(channels) if design.kind == "2d-background" else None
        self.ref_embed, self.well_embed = embedding(channels), embedding(channels)
        self.wellloc_embed = perceptron((base + 1) * (1 if design.is_2d else 2))
        self.inp = blocks.convolution(design, channels + base, base)
        self._add_levels()
        self.out = blocks.normed(design, base, channels)
        blocks.zeroed(self.out[2])

    def _add_levels(self) -> None:
        design = self.design
        widths, deepest = [design.width * m for m in design.multipliers], len(design.multipliers) - 1

        def stage(inputs: int, level: int) -> nn.Sequential:
            attention = [Attention(design, widths[level])] if level >= deepest - design.is_2d else []
            return nn.Sequential(Block(design, inputs, widths[level], level), *attention)

        self.downs, skips = nn.ModuleList(), [design.width]
        for level, width in enumerate(widths):
            self.downs.extend([stage(skips[-1], level), stage(width, level)])
            self.downs.extend([nn.Sequential(blocks.Halving(design, width))] if level < deepest else [])
            skips += [width] * (2 + (level < deepest))
        self.middle = stage(widths[-1], deepest).append(Block(design, widths[-1], widths[-1], deepest))
        self.ups, inputs = nn.ModuleList(), widths[-1]
        for level in reversed(range(len(widths))):
            for number in range(3):
                layers, inputs = stage(inputs + skips.pop(), level), widths[level]
                self.ups.append(layers.append(blocks.Doubling(design, inputs)) if level and number == 2 else layers)

    def _prepared(self, x: Tensor, pad: bool = True) -> Tensor:
        multiples = (1, *_MULTIPLES) if x.ndim == 5 else _MULTIPLES
        return self._in_layout((pad_to_multiple(x, multiples) if pad else x).to(self.inp.weight.dtype))

    def _in_layout(self, x: Tensor) -> Tensor:
        """Channels-last is faster, but its group statistics are too rough for float32."""
        is_exact = x.dtype == torch.float32 and not torch.is_autocast_enabled(x.device.type)
        return x.contiguous() if is_exact else channels_last(x)

    def context(self, conditions: Conditions) -> Context:
        design, dtype, pad = self.design, self.inp.weight.dtype, self.inivp_embed is not None
        shallow = self.cond_embed(self._prepared(conditions.shallow))
        optional = {"ref": conditions.image, "inivp": conditions.background, "well": conditions.well}
        maps = {
            n: self.get_submodule(f"{n}_embed")(self._prepared(x, pad)) for n, x in optional.items() if x is not None
        }
        maps["condtop"] = shallow
        position = depth = None
        if conditions.well_position is not None:
            position = self.wellloc_embed(blocks.position_code(conditions.well_position, design.width).to(dtype))
        if self.db_embed is not None and conditions.depth is not None:
            depth = self.db_embed(blocks.sinusoids(conditions.depth, design).to(dtype))
        levels = []
        for level in range(len(design.multipliers)):
            size = [length >> level for length in shallow.shape[2:]]
            levels.append(Embedded({name: _pooled(x, size) for name, x in maps.items()}, position, conditions.kept))
        return Context(
            shallow, depth, {b: b.condition(levels[b.level]) for b in self.modules() if isinstance(b, Block)}
        )

    def forward(self, noisy: Tensor, timestep: Tensor, context: Context) -> Tensor:
        """An estimate of the clean window."""
        x = self._prepared(noisy)
        time = self.time_embed(blocks.sinusoids(timestep, self.design).to(x.dtype))
        if context.depth is not None:
            time = torch.cat(torch.broadcast_tensors(time, context.depth), dim=1)

        def through(layers: Iterable[nn.Module], h: Tensor) -> Tensor:
            for layer in layers:
                h = layer(h, time, context.by_block[layer]) if isinstance(layer, Block) else layer(h)
            return h

        shallow = context.shallow.expand(len(x), *context.shallow.shape[1:])
        skips = [self.inp(self._in_layout(torch.cat([x, shallow], dim=1)))]
        for stage in self.downs:
            skips.append(through(stage.children(), skips[-1]))
        h = through(self.middle, skips[-1])
        for stage in self.ups:
            h = through(stage.children(), torch.cat([h, skips.pop()], dim=1))
        return self.out(h)[..., : noisy.shape[-2], : noisy.shape[-1]].float()

    def operations_a_cell(self) -> float:
        """Roughly, in one step: a block's convolutions, less those that `context` takes, at its level's size."""
        shrink = 8 if self.design.kind == "3d-conv" else 4
        total = 0.0
        for block in (module for module in self.modules() if isinstance(module, Block)):
            layers = [*block.in_layers.parameters(), *block.out_layers.parameters(), *block.well_fuse.parameters()]
            total += 2 * sum(math.prod(weight.shape) for weight in layers) / shrink**block.level
        return 1.2 * total / (self.design.window if self.design.kind == "3d" else 1)


def _pooled(x: Tensor, size: list[int]) -> Tensor:
    if list(x.shape[2:]) == size:
        return x
    if x.ndim == 5:
        # The CPU has no 3D pooling in bfloat16.
        return functional.adaptive_avg_pool3d(x.float(), (size[0], size[1], size[2])).to(x.dtype)
    return functional.adaptive_avg_pool2d(x, (size[0], size[1]))
