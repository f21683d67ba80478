"""The compact network: a refiner that centres and scales the ensemble, and a denoiser that samples around it."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from velostudio.engine.diffusion.ddim import even_angles, sample_ddim
from velostudio.engine.diffusion.noise import CorrelatedNoise
from velostudio.engine.networks.denoiser import LATERAL_MULTIPLE, WINDOW, Denoiser, continuation
from velostudio.engine.networks.layers import channels_last, pad_to_multiple
from velostudio.engine.networks.refiner import Features, Refiner

STEPS = 5
_DEVIATION_PER_MEAN_ERROR = 1.3


@dataclass(frozen=True)
class Refinement:
    """In the features' unit. A member is the guide, plus `correction`, plus `spread` times a sampled field."""

    correction: Tensor
    spread: Tensor
    conditions: Tensor
    """What the denoiser is shown, as (condition, z, inline, crossline)."""


class CompactNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.refiner, self.denoiser = Refiner(), Denoiser()
        self.spread_gain = 1.0
        """Set after training, so that P10 to P90 holds four fifths of unseen truths."""

    @torch.no_grad()
    def refine(self, features: Features) -> Refinement:
        correction, log_spread = (x[0] for x in self.refiner(features.volumes[None], features.summary[None]))
        unknown = features.unknown
        correction, log_spread = correction * unknown, torch.where(unknown, log_spread.clamp(-5, 2.5), -5)
        spread = _DEVIATION_PER_MEAN_ERROR * log_spread.exp()
        steps = features["steps"].float().sinh() / 2 + torch.diff(correction, dim=0, append=correction[-1:])
        conditions = [
            (steps / spread).asinh(),
            log_spread + 1,
            (correction / spread).asinh() / 2,
            features["image"],
            features["velocity"],
        ]
        return Refinement(correction, spread, torch.stack([x.to(features.volumes.dtype) for x in conditions]))


def window_rows(cube: Tensor, top: int) -> Tensor:
    """A window along the third axis from the end, repeating the end rows where it overhangs."""
    return cube.index_select(-3, torch.arange(top, top + WINDOW, device=cube.device).clamp(0, cube.shape[-3] - 1))


class CompactSampler:
    """The `WindowSampler` of a compact network, for members `centre + spread * field` in log velocity."""

    length = WINDOW

    def __init__(self, network: CompactNetwork, conditions: Tensor, centre: Tensor, spread: Tensor) -> None:
        self.denoiser, self.centre, self.spread = network.denoiser, centre, spread * network.spread_gain
        self.conditions = pad_to_multiple(conditions, (LATERAL_MULTIPLE, LATERAL_MULTIPLE))
        self.shape = (WINDOW, *self.conditions.shape[2:])
        self.noise = CorrelatedNoise(self.shape, centre.device).draw
        self.shared: dict[int, Tensor] = {}

    def known_window(self) -> Tensor:
        return self.centre.new_zeros(self.shape)

    @torch.no_grad()
    def sample(self, top: int, above: Tensor, noise: Tensor) -> Tensor:
        if top not in self.shared:
            self.shared[top] = self.denoiser.shared(window_rows(self.conditions, top)[None])
        context = self.denoiser.context(self.shared[top], above)
        departure = sample_ddim(
            lambda x, alpha_bar: self.denoiser(x, x.new_tensor([alpha_bar]), context),
            channels_last(noise),
            even_angles(STEPS),
        )
        # Each DDIM step shrinks a Gaussian by the cosine of its angle; left alone, that would compound downward.
        departure[:, WINDOW // 2 :] /= math.cos(math.pi / 2 / (STEPS + 1)) ** STEPS
        return continuation(above) + departure

    def velocity(self, member: Tensor) -> Tensor:
        _, ny, nx = self.centre.shape
        return torch.addcmul(self.centre, self.spread, member[:, :ny, :nx].clamp(-8, 8)).exp_()
