"""Members from a published network, which samples velocity itself and needs no guide.

Lateral tiles are blended at every diffusion step, so each member is coherent across them.
"""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from velostudio.engine.building.evidence import Evidence, Log
from velostudio.engine.device import network_precision
from velostudio.engine.diffusion.ddim import Noise, sample_ddim
from velostudio.engine.diffusion.noise import WHITE, CorrelatedNoise
from velostudio.engine.diffusion.schedules import TIMESTEPS, cosine_alpha_bars, kept_timesteps
from velostudio.engine.diffusion.windows import blend_weights, descend, window_rows
from velostudio.engine.filters import fill_gaps
from velostudio.engine.networks.published.conditions import WindowLog, conditions_for
from velostudio.engine.networks.published.unet import Context, PublishedNetwork
from velostudio.engine.tiles import Tile, cover
from velostudio.survey.settings import Sampling

_TRAINED_WIDTH = 128
_LINE_GUIDANCE = 10.0


def step_count(sampling: Sampling) -> int:
    return sampling.steps or (TIMESTEPS if sampling.sampler == "ddpm" else 10)


def operations_a_cell(network: PublishedNetwork, sampling: Sampling) -> float:
    """For one member. Each cell lies in two windows, and a window's conditions cost most of a step."""
    return 2 * network.operations_a_cell() * (step_count(sampling) + 0.7)


def remarks(network: PublishedNetwork, evidence: Evidence) -> list[str]:
    """What the user should know of how it will treat these inputs."""
    design, (slowest, fastest) = network.design, network.design.velocity_range
    notes = []
    if evidence.known.min() < slowest or evidence.known.max() > fastest:
        notes.append(f"the prior has velocities outside the {slowest:g} to {fastest:g} m/s that this network can give")
    if evidence.image is not None and evidence.image.abs().max() > 2:
        notes.append("this network reads the image unscaled, and expects reflectivity, which lies between -1 and 1")
    if evidence.background is not None and design.kind != "2d-background":
        notes.append("this network has no input for a migration velocity, so that is not used")
    return notes


@dataclass(frozen=True)
class PublishedPosterior:
    evidence: Evidence
    sampling: Sampling
    tile: Tile
    bytes_a_member: float

    @classmethod
    def of(cls, network: PublishedNetwork, evidence: Evidence, sampling: Sampling, tile: Tile) -> "PublishedPosterior":
        depth = 1 if network.design.kind == "3d" else network.design.window
        return cls(
            evidence,
            sampling,
            tile,
            (260.0 * network.design.width * depth + 12 * evidence.rows) * math.prod(tile.shape),
        )

    def members(self, network: PublishedNetwork, seed: int, numbers: Sequence[int]) -> Generator[float, None, Tensor]:
        return _Sampler(network, self.evidence, self.sampling, self.tile).members(seed, numbers)


class _Sampler:
    """A `WindowSampler`. A 2D network sees its line along the crosslines."""

    def __init__(self, network: PublishedNetwork, evidence: Evidence, sampling: Sampling, tile: Tile) -> None:
        design = network.design
        self.network, self.design, self.evidence, self.sampling, self.tile = network, design, evidence, sampling, tile
        self.length, self.turned = design.window, design.is_2d and evidence.shape[1] > 1
        width = sampling.tile or (max(evidence.shape) if design.is_2d else _TRAINED_WIDTH)
        self.parts = cover(self._facing(evidence.known).shape[1:], (width, width), max(width // 8, 1))
        self.timesteps = kept_timesteps(step_count(sampling))
        self.alpha_bars = cosine_alpha_bars()[self.timesteps].tolist()
        guidance = sampling.well_guidance
        self.guidance = _LINE_GUIDANCE * design.is_2d if guidance is None else guidance

    def _facing(self, cube: Tensor) -> Tensor:
        return cube.mT if self.turned else cube

    def members(self, seed: int, numbers: Sequence[int]) -> Generator[float, None, Tensor]:
        evidence, sampling, device = self.evidence, self.sampling, self.evidence.known.device
        self.network.to(network_precision(device))
        white = CorrelatedNoise((self.length, *evidence.shape[1:]), WHITE, device, self.tile)
        # Even numbers only, since the papers' members are independent and not mirrored.
        drawn = [2 * number for number in numbers]
        deepest = (1.0 if self.design.is_2d else 0.1) if sampling.attenuation is None else sampling.attenuation
        blended = yield from descend(
            self,
            len(evidence.known),
            evidence.rows,
            lambda window, step: self._facing(white.for_members(drawn, seed, window, step)),
            partial(blend_weights, width=sampling.blend_width, deepest=deepest),
        )
        return torch.stack([evidence.honour(member) for member in self.design.velocity(self._facing(blended))])

    def known_window(self) -> Tensor:
        known = self.evidence.known
        return self._facing(self.design.normalised(window_rows(known, len(known) - self.length, self.length)))

    @torch.no_grad()
    def sample(self, top: int, above: Tensor, noise: Noise) -> Generator[float, None, Tensor]:
        design, logs = self.design, [self._facing_log(log) for log in self.evidence.logs]
        contexts = [self._context(part, top, above, logs) for part in self.parts]

        def denoise(x: Tensor, step: int) -> Tensor:
            clean = torch.zeros_like(x)
            for part, context in zip(self.parts, contexts, strict=True):
                output = self.network(design.laid_out(x[part.key]), x.new_tensor([self.timesteps[step]]), context)
                clean[part.key].addcmul_(design.as_windows(output).clamp_(-1, 1), x.new_tensor(part.weights))
            return clean

        def guide(x: Tensor, step: int) -> Tensor:
            for log in logs if self.guidance else ():
                row, inline, crossline = log.index
                inside = (row >= top) & (row < top + self.length)
                cells = (slice(None), row[inside] - top, inline[inside], crossline[inside])
                x[cells] = x[cells].lerp(design.normalised(log.velocity[inside]), self._pull(step))
            return x

        return (yield from sample_ddim(denoise, noise, self.alpha_bars, self.sampling.sampler == "ddpm", guide))

    def _pull(self, step: int) -> float:
        """The share of a well's misfit that guidance removes. It is each member's own, whatever the batch."""
        bars = self.alpha_bars
        if step + 1 < len(bars) or len(bars) == 1:
            variance = 1 - bars[step] / [*bars, 1][step + 1]
        else:
            variance = (1 - bars[-2] / bars[-1]) * (1 - bars[-1]) / (1 - bars[-2])
        return min(2 * self.guidance * math.sqrt(variance) / self.length, 1)

    def _facing_log(self, log: Log) -> Log:
        return replace(log, cells=log.cells[:, [0, 2, 1]]) if self.turned else log

    def _context(self, part: Tile, top: int, above: Tensor, logs: Sequence[Log]) -> Context:
        evidence, design = self.evidence, self.design
        background = evidence.background if design.kind == "2d-background" else None
        image, background = (
            None if cube is None else window_rows(self._facing(cube)[part.key], top, self.length)
            for cube in (evidence.image, background)
        )
        background = None if background is None else design.normalised(background)
        tops, log = (top - self.length // 2, top), self._nearest_log(part, top, logs)
        return self.network.context(
            conditions_for(design, above[part.key], tops, evidence.rows, image, background, log)
        )

    def _nearest_log(self, part: Tile, top: int, logs: Sequence[Log]) -> WindowLog | None:
        """The network reads one well. One in a neighbouring tile is shown at this tile's edge."""
        found = []
        for log in logs:
            column = window_rows(
                log.by_row(log.velocity, self.evidence.rows)[:, None, None], top, self.length
            ).flatten()
            if 2 * column.isfinite().sum() >= self.length:
                cells = log.cells[(log.cells[:, 0] - top - self.length // 2).abs().argmin()].tolist()
                place = [
                    (cell - start, size) for cell, start, size in zip(cells[1:], part.origin, part.shape, strict=True)
                ]
                distance = max(abs(index + 0.5 - size / 2) / size for index, size in place)
                inline, crossline = (min(max(index, 0), size - 1) for index, size in place)
                found.append((distance, WindowLog(self.design.normalised(fill_gaps(column)), inline, crossline)))
        distance, nearest = min(found, key=lambda pair: pair[0], default=(0, None))
        return nearest if distance < 1.5 else None
