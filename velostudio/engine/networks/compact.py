"""The compact network: a refiner that centres and scales the ensemble, and a denoiser that samples around it."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from velostudio.engine.filters import smooth
from velostudio.engine.networks.denoiser import WINDOW, Denoiser
from velostudio.engine.networks.refiner import Features, Refiner

_VIEWS: tuple[tuple[list[int], bool], ...] = (([], False), ([-2, -1], False), ([-2], True), ([-1], True))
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
        """The size of the broad perturbation of each member. Set after training, to make P10 to P90 true."""

    @torch.no_grad()
    def refine(self, features: Features) -> Refinement:
        correction, log_spread = torch.stack([self._view(features, *view) for view in _VIEWS]).mean(dim=0)
        log_spread = smooth(log_spread, (0.5, 0.8, 0.8))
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

    def _view(self, features: Features, flips: list[int], turn: bool) -> Tensor:
        """The refiner's two outputs for a mirrored or turned survey, put back the right way round."""
        volumes = features.volumes.flip(flips)
        outputs = torch.cat(self.refiner((volumes.mT if turn else volumes)[None], features.summary[None]))
        return (outputs.mT if turn else outputs).flip(flips)


def window_rows(cube: Tensor, top: int) -> Tensor:
    """A window along the third axis from the end, repeating the end rows where it overhangs."""
    return cube.index_select(-3, torch.arange(top, top + WINDOW, device=cube.device).clamp(0, cube.shape[-3] - 1))
