"""The papers' training: pairs of windows, the convolution image, and squared error on the clean window."""

import math
from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.building.wavelet import reflectivity
from velostudio.engine.device import network_precision
from velostudio.engine.diffusion.ddim import sample_ddim
from velostudio.engine.diffusion.schedules import TIMESTEPS, cosine_alpha_bars, kept_timesteps
from velostudio.engine.diffusion.windows import window_rows
from velostudio.engine.filters import along, smooth
from velostudio.engine.networks.published.architecture import Architecture
from velostudio.engine.networks.published.conditions import WindowLog, conditions_for
from velostudio.engine.networks.published.unet import Conditions, PublishedNetwork
from velostudio.engine.progress import finish
from velostudio.engine.training.fields import white_noise
from velostudio.engine.training.geology import random_earth
from velostudio.engine.training.loop import Draw
from velostudio.engine.training.models import Models, undulated
from velostudio.survey.errors import InputError

_DROPOUT = 0.05
_RICKER_CYCLES_A_SAMPLE = 0.6
_PROCEDURAL_ROWS = 128
_IMAGE_MARGIN = 3


def convolution_image(velocity: Tensor, design: Architecture) -> Tensor:
    """Reflectivity for Part I; otherwise that under the 3D paper's Ricker wavelet, of 60 Hz at 10 ms."""
    spikes = reflectivity(velocity.log())
    if design.kind == "2d":
        return spikes
    rows = torch.arange(len(velocity))
    phase = (math.pi * _RICKER_CYCLES_A_SAMPLE * (rows[:, None] - rows)) ** 2
    return along((1 - 2 * phase) * torch.exp(-phase) * (phase < 50), spikes, 0)


def velocity_range(design: Architecture, models: Models | None) -> tuple[float, float]:
    """The paper's, widened to hold the models."""
    if models is None:
        return (1000.0, 6500.0)
    values = np.concatenate([models.choose(np.random.default_rng(n)).vp.sample(400) for n in range(24)])
    slowest, fastest = design.velocity_range
    return min(slowest, 100.0 * math.floor(values[values > 0].min() / 100)), max(
        fastest, 100.0 * math.ceil(values.max() / 100)
    )


@dataclass
class PublishedObjective:
    network: PublishedNetwork
    models: Models | None
    size: int
    device: torch.device

    def __call__(self, draw: Draw) -> Tensor:
        clean, conditions = self._batch(draw)
        timestep = torch.tensor([rng.integers(TIMESTEPS) for rng in draw.each])
        share = torch.tensor(cosine_alpha_bars())[timestep].to(clean).reshape(-1, *[1] * (clean.ndim - 1))
        noise = torch.stack([white_noise(rng, clean.shape[1:]) for rng in draw.each]).to(clean)
        # On a CPU it gains nothing here, and gives wrong gradients for the smallest 3D convolutions.
        mixed = self.device.type == "cuda" and network_precision(self.device) == torch.bfloat16
        with torch.autocast(self.device.type, torch.bfloat16, mixed):
            noisy = share.sqrt() * clean + (1 - share).sqrt() * noise
            estimate = self.network(noisy, timestep.to(self.device), self.network.context(conditions))
        return (estimate - clean).square().mean()

    def picture(self, draw: Draw) -> tuple[Tensor, Tensor]:
        clean, conditions = self._batch(draw._replace(each=draw.each[:1]))
        design, context, timesteps = self.network.design, self.network.context(conditions), kept_timesteps(10)
        steps = sample_ddim(
            lambda x, step: self.network(x, x.new_tensor([timesteps[step]]), context).clamp(-1, 1),
            lambda _: white_noise(draw.common, clean.shape).to(clean),
            cosine_alpha_bars()[timesteps].tolist(),
        )
        truth, sample = (design.velocity(design.as_windows(x))[0, :, 0] for x in (clean, finish(steps)))
        return truth, sample

    def _batch(self, draw: Draw) -> tuple[Tensor, Conditions]:
        windows, each = zip(*map(self.example, draw.each), strict=True)
        parts = {f.name: [getattr(one, f.name) for one in each] for f in fields(Conditions) if f.name != "kept"}
        joined = {name: torch.cat(part).to(self.device) for name, part in parts.items() if part[0] is not None}
        kept = torch.tensor(np.array([rng.random(3) >= _DROPOUT for rng in draw.each]), device=self.device)
        return torch.cat(windows).to(self.device), Conditions(
            **joined, kept=dict(zip(("ref", "well", "inivp"), kept.T, strict=True))
        )

    def example(self, rng: np.random.Generator) -> tuple[Tensor, Conditions]:
        design, length = self.network.design, self.network.design.window
        cube = self._model(rng)
        rows = cube.shape[1]
        offset = int(rng.integers(1, length)) if design.is_2d else length // 2
        top = int(rng.integers(rows - length - offset + 1))
        first = 0 if design.is_2d else max(top - _IMAGE_MARGIN, 0)
        needed = np.s_[first : rows if design.is_2d else top + offset + length + _IMAGE_MARGIN]
        cube = undulated(cube, rng, self.size, needed) if cube.shape[2] == 1 and not design.is_2d else cube[:, needed]
        cube = cube.flip(3) if rng.random() < 0.5 else cube
        cube = cube if design.is_2d else cube.rot90(int(rng.integers(4)), (2, 3))
        velocity = design.normalised(cube[0]).clamp(-1, 1)
        image = cube[1] if len(cube) > 1 else convolution_image(cube[0], design)
        blurred = smooth(velocity, [rng.uniform(18, 22)] * 3) if design.kind == "2d-background" else None
        window, image = (window_rows(x, top + offset - first, length) for x in (velocity, image))
        background = None if blurred is None else window_rows(blurred, top + offset, length)
        inline, crossline = (int(rng.integers(size)) for size in window.shape[1:])
        log, above = (
            WindowLog(window[:, inline, crossline], inline, crossline),
            window_rows(velocity, top - first, length),
        )
        return design.laid_out(window[None]), conditions_for(
            design, above[None], (top, top + offset), rows, image, background, log
        )

    def _model(self, rng: np.random.Generator) -> Tensor:
        """Velocity, and the image if the model has its own."""
        design = self.network.design
        if self.models is None:
            return random_earth(rng, (_PROCEDURAL_ROWS, 1, self.size)).velocity[None]
        model = self.models.choose(rng)
        if model.vp.grid.rows < 2 * design.window:
            raise InputError(f"{model.vp.name}: this network needs {2 * design.window} samples a trace or more")
        volumes = [model.vp, *([model.image] if model.image else [])]
        return self.models.cut(volumes, rng, 1 if design.is_2d else self.size, self.size).nan_to_num()
