"""The dips of an image, and the layering that they imply."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from velostudio.engine.filters import along, centred_difference, cosine_basis, sample_rows, smooth
from velostudio.engine.tiles import Tile

_STEEPEST = 2.5
_TENSOR_WIDTHS = (2.5, 1.8, 1.8)
_FLATTENING_STEPS = 6
_LARGEST_KEPT = 20_000_000


@dataclass(frozen=True)
class Dips:
    slopes: tuple[Tensor, Tensor]
    """Rows gained by a layer for each step in inline, and in crossline."""
    coherence: Tensor
    """From 0 for noise to 1 for a plane reflector."""


def measure_dips(image: Tensor) -> Dips:
    """Least-squares slopes from the structure tensor, which fall to flat where the image is blank."""
    image = smooth(image, (0.7, 0.7, 0.7))
    down = centred_difference(image, 0)
    energy = smooth(down * down, _TENSOR_WIDTHS)
    energy += 0.02 * energy.mean() + 1e-20
    slopes, total, explained = [], energy.clone(), energy.clone()
    for axis in (1, 2):
        across = centred_difference(image, axis)
        product = smooth(across * down, _TENSOR_WIDTHS)
        slopes.append((-product / energy).clamp_(-_STEEPEST, _STEEPEST))
        total += smooth(across * across, _TENSOR_WIDTHS)
        explained += product * product / energy
    return Dips((slopes[0], slopes[1]), explained / total)


@dataclass(frozen=True)
class Layering:
    """A map between rows and levels, a level being one layer followed across the volume."""

    row_of_level: Tensor
    level_of_row: Tensor

    @classmethod
    def flat(cls, shape: tuple[int, int, int], device: torch.device) -> "Layering":
        rows = torch.arange(shape[0], dtype=torch.float32, device=device)[:, None, None].expand(shape)
        return cls(rows, rows)

    @classmethod
    def following(cls, dips: Dips) -> "Layering":
        """Surfaces whose gradients match the dips, by repeated Poisson solves."""
        nz, ny, nx = dips.coherence.shape
        device = dips.coherence.device
        (inline, ky), (crossline, kx) = cosine_basis(ny, device), cosine_basis(nx, device)
        laplacian = ky[:, None] + kx
        laplacian[0, 0] = torch.inf
        rows = surfaces = cls.flat((nz, ny, nx), device).row_of_level
        for _ in range(_FLATTENING_STEPS):
            source = torch.zeros_like(dips.coherence)
            for axis, slope in enumerate(dips.slopes, 1):
                steps = source.shape[axis] - 1
                slope = sample_rows(slope, surfaces)
                between = (slope.narrow(axis, 0, steps) + slope.narrow(axis, 1, steps)) / 2
                source.narrow(axis, 1, steps).add_(between)
                source.narrow(axis, 0, steps).sub_(between)
            spectrum = along(inline, along(crossline, source, 2), 1) / laplacian
            surfaces = rows + smooth(along(inline.T, along(crossline.T, spectrum, 2), 1), [2.5])
        # Layers may pinch out but never cross.
        surfaces = (surfaces - 0.2 * rows).cummax(dim=0).values + 0.2 * rows
        return cls(surfaces, _invert(surfaces, rows))

    def finer(self, stride: int, tile: Tile) -> "Layering":
        """On the traces of `tile`, from a layering of every `stride`-th trace of the survey."""
        surfaces = self.row_of_level
        for axis, span in enumerate(tile.key[1:], 1):
            coarse = torch.arange(surfaces.shape[axis], device=surfaces.device)
            position = (torch.arange(span.start, span.stop, device=coarse.device) / stride).clamp(max=len(coarse) - 1)
            surfaces = along((1 - (position[:, None] - coarse).abs()).clamp(min=0), surfaces, axis)
        rows = self.flat((len(surfaces), *tile.shape), surfaces.device).row_of_level
        return Layering(surfaces, _invert(surfaces, rows))


def _invert(surfaces: Tensor, rows: Tensor) -> Tensor:
    """The fractional level at which each row lies."""
    found = torch.searchsorted(surfaces.movedim(0, -1).contiguous(), rows.movedim(0, -1).contiguous())
    below = found.movedim(-1, 0).clamp(1, len(rows) - 1)
    top, base = surfaces.gather(0, below - 1), surfaces.gather(0, below)
    return (below - 1 + (rows - top) / (base - top)).clamp_(0, len(rows) - 1).contiguous()


class ImageStructure:
    """What follows from the image alone, worked out when first needed. It outlives changes to wells and priors."""

    def __init__(self, image: Tensor, strength: float | None = None) -> None:
        """`strength` is the whole survey's deviation, where this is one tile of it."""
        peak = float(image.abs().max())
        self.strength = strength or peak * float((image[:, image.any(dim=0)] / peak).square().mean().sqrt())
        self.image = image / self.strength
        """At unit deviation over the live traces."""

    @cached_property
    def dips(self) -> Dips:
        return measure_dips(self.image)

    @cached_property
    def layering(self) -> Layering:
        return Layering.following(self.dips)


_latest: list[tuple[Tensor, ImageStructure]] = []


def structure_of(image: Tensor) -> ImageStructure:
    """The last image's is kept, unless it is large, so that a rerun with other wells starts sooner."""
    for earlier, structure in _latest[:]:
        if earlier.device == image.device and torch.equal(earlier, image):
            return structure
    structure = ImageStructure(image)
    _latest[:] = [(image, structure)] if image.numel() <= _LARGEST_KEPT else []
    return structure
