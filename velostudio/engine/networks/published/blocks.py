"""The parts of the published U-Net."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from velostudio.engine.networks.published.architecture import Architecture

_HEADS = 4


def convolution(
    design: Architecture, inputs: int, outputs: int, size: int = 3, stride: int = 1
) -> nn.Conv2d | nn.Conv3d:
    return (nn.Conv3d if design.kind == "3d-conv" else nn.Conv2d)(inputs, outputs, size, stride, size // 2)


def zeroed(layer: nn.Module) -> nn.Module:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def normed(design: Architecture, inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.GroupNorm(design.groups, inputs), nn.SiLU(inplace=True), convolution(design, inputs, outputs)
    )


def sinusoids(values: Tensor, design: Architecture) -> Tensor:
    half = design.width // 2
    frequencies = torch.exp(-math.log(10_000) * torch.arange(half, device=values.device) / (half - design.is_2d))
    phases = values.float().reshape(-1, 1) * frequencies
    return torch.cat([phases.sin(), phases.cos()], dim=1)


def position_code(position: Tensor, width: int) -> Tensor:
    """Always in float32: its highest frequencies encode that format's rounding, and were trained on it."""
    frequencies = torch.tensor([math.pi * 2**k for k in range(width // 2)], dtype=torch.float32, device=position.device)
    phases = position.float()[..., None] * frequencies
    return torch.cat([position.float(), torch.cat([phases.sin(), phases.cos()], dim=2).flatten(1)], dim=1)


class Modulated(nn.Sequential):
    """Normalise, scale and shift by an embedding, activate and convolve. It starts at zero."""

    def __init__(self, design: Architecture, width: int) -> None:
        last = zeroed(convolution(design, width, width))
        super().__init__(nn.GroupNorm(design.groups, width), nn.SiLU(inplace=True), nn.Identity(), last)

    def modulate(self, x: Tensor, embedding: Tensor) -> Tensor:
        scale, shift = embedding.reshape(*embedding.shape, *[1] * (x.ndim - 2)).chunk(2, dim=1)
        return self[3](self[1](torch.addcmul(shift, self[0](x), 1 + scale)))


class Embedded(NamedTuple):
    """The conditions at one level's size, by the prefix of their layers."""

    maps: Mapping[str, Tensor]
    position: Tensor | None
    kept: Mapping[str, Tensor]
    """In training, 0 for the examples that go without a condition."""


class Block(nn.Module):
    def __init__(self, design: Architecture, inputs: int, outputs: int, level: int) -> None:
        super().__init__()
        self.level, base = level, design.width
        self.in_layers = normed(design, inputs, outputs)
        self.time_emb_layers = nn.Sequential(nn.SiLU(), nn.Linear((4 if design.is_2d else 8) * base, 2 * outputs))
        self.out_layers = Modulated(design, outputs)
        self.skip_connection = nn.Identity() if inputs == outputs else convolution(design, inputs, outputs, size=1)
        for name in ("condtop", *["inivp"] * (design.kind == "2d-background"), "ref", "well"):
            self.add_module(f"{name}_emb_conv", normed(design, base, outputs))
        self.wellloc_emb_layers = nn.Sequential(nn.SiLU(), nn.Linear(4 * base, 2 * outputs))
        self.well_fuse = Modulated(design, outputs)
        self.allcond_fuse = normed(design, 2 * outputs, outputs)

    def condition(self, embedded: Embedded) -> Tensor:
        """The part of the output that no diffusion step changes."""
        terms = []
        for name, pooled in embedded.maps.items():
            term = self.get_submodule(f"{name}_emb_conv")(pooled)
            if name == "well":
                term = self.well_fuse.modulate(term, self.wellloc_emb_layers(embedded.position))
            if name in embedded.kept:
                term = term * embedded.kept[name].reshape(-1, *[1] * (term.ndim - 1)).to(term.dtype)
            terms.append(term)
        return self._fuse(sum(terms[1:], terms[0]), half=1)

    def forward(self, x: Tensor, time: Tensor, condition: Tensor) -> Tensor:
        h = self.out_layers.modulate(self.in_layers(x), self.time_emb_layers(time)) + self.skip_connection(x)
        return self._fuse(h, half=0).add_(condition)

    def _fuse(self, x: Tensor, half: int) -> Tensor:
        """One half of `allcond_fuse`'s input channels. Splitting is exact, since no group straddles the halves."""
        norm, _, layer = self.allcond_fuse
        assert isinstance(norm, nn.GroupNorm) and isinstance(layer, nn.Conv2d | nn.Conv3d)
        x = functional.group_norm(x, norm.num_groups // 2, norm.weight.chunk(2)[half], norm.bias.chunk(2)[half])
        convolve = functional.conv3d if x.ndim == 5 else functional.conv2d
        weight = layer.weight.chunk(2, dim=1)[half]
        return convolve(functional.silu(x, inplace=True), weight, layer.bias if half else None, padding=1)


class Attention(nn.Module):
    def __init__(self, design: Architecture, width: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(design.groups, width)
        self.qkv, self.proj_out = nn.Conv1d(width, 3 * width, 1), zeroed(nn.Conv1d(width, width, 1))

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.qkv(self.norm(x).flatten(2)).unflatten(1, (_HEADS, 3, -1)).mT.unbind(2)
        mixed = functional.scaled_dot_product_attention(query, key, value).mT.flatten(1, 2)
        return x + self.proj_out(mixed).reshape(x.shape)


class Halving(nn.Module):
    def __init__(self, design: Architecture, width: int) -> None:
        super().__init__()
        self.op = convolution(design, width, width, stride=2)

    def forward(self, x: Tensor) -> Tensor:
        return self.op(x)


class Doubling(nn.Module):
    def __init__(self, design: Architecture, width: int) -> None:
        super().__init__()
        self.conv = convolution(design, width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv(functional.interpolate(x, scale_factor=2))
