"""The compact network: a refiner that centres and scales the ensemble, and a denoiser that samples around it."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from velostudio.engine.filters import smooth
from velostudio.engine.networks.denoiser import Denoiser
from velostudio.engine.networks.doubt import CLUES, clues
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
        self.doubt = [0.0] * CLUES
        """The weight of each clue to the error's size. Also set after training."""
        self.knows_the_basin = False
        """True once it is fine-tuned on a user's models: what they tend to do is then worth believing."""

    @torch.no_grad()
    def survey(self, features: Features) -> tuple[Tensor, Tensor]:
        """The refiner's correction in each view, and its log spread."""
        corrections, log_spreads = torch.stack([self._view(features, *view) for view in _VIEWS]).unbind(1)
        return corrections, smooth(log_spreads.mean(dim=0), (0.5, 0.8, 0.8))

    def refine(self, features: Features) -> Refinement:
        corrections, log_spread = self.survey(features)
        revised = log_spread.clone()
        if features.has_image:
            for weight, clue in zip(self.doubt, clues(features, corrections, log_spread), strict=True):
                revised.add_(clue, alpha=weight)
        unknown = features.unknown
        correction = corrections.mean(dim=0) * unknown
        log_spread, revised = (torch.where(unknown, x.clamp(-5, 2.5), -5) for x in (log_spread, revised))
        spread, steps = _DEVIATION_PER_MEAN_ERROR * log_spread.exp(), features.steps_after(correction)
        conditions = [
            (steps / spread).asinh(),
            log_spread + 1,
            (correction / spread).asinh() / 2,
            features["image"],
            features["velocity"],
        ]
        shown = torch.stack([x.to(features.volumes.dtype) for x in conditions])
        return Refinement(correction, _DEVIATION_PER_MEAN_ERROR * revised.exp(), shown)

    def _view(self, features: Features, flips: list[int], turn: bool) -> Tensor:
        """The refiner's two outputs for a mirrored or turned survey, put back the right way round."""
        volumes = features.volumes.flip(flips)
        outputs = torch.cat(self.refiner((volumes.mT if turn else volumes)[None], features.summary[None]))
        return (outputs.mT if turn else outputs).flip(flips)
