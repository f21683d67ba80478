"""Members around a guide: the network's centre, plus its spread times sampled fields."""

from collections.abc import Generator, Iterator, Sequence

import torch
from torch import Tensor

from velostudio.engine.building.evidence import Evidence
from velostudio.engine.building.features import describe
from velostudio.engine.building.guide import Guide
from velostudio.engine.building.kriging import Kriging
from velostudio.engine.building.structure import Layering
from velostudio.engine.building.working_step import WorkingStep
from velostudio.engine.diffusion.noise import CorrelatedNoise, Scale
from velostudio.engine.networks.compact import CompactNetwork
from velostudio.engine.networks.sampler import CompactSampler

_PINNING_REACH = 2.0
_WIDEST_SPREAD = 0.3
_SETTLED_ERROR = 0.003
"""A guide whose expected error is below this needs less of the network, and at zero none."""
_TRUST_WITHOUT_IMAGE = 0.5
"""With no image the correction is only what the training geology tends to do, which a survey need not."""
_GRADIENT_DOUBT = 0.35
"""The relative error of an assumed compaction gradient."""
_GRADIENT_KEY = 2**20


class Posterior:
    """In log velocity, on the output's rows."""

    def __init__(
        self, guide: Guide, evidence: Evidence, step: WorkingStep, network: CompactNetwork, dtype: torch.dtype
    ) -> None:
        features = describe(guide, evidence, dtype)
        refinement = network.refine(features)
        need = min(1, guide.fit.expected_error / _SETTLED_ERROR) if guide.fit else 1
        correction = need * features.unit * refinement.correction * (1 if guide.fit else _TRUST_WITHOUT_IMAGE)
        spread = (need * features.unit * refinement.spread).clamp_(max=_WIDEST_SPREAD)
        tilt = torch.zeros_like(guide.trend[:, :1, :1])
        if evidence.background is None and not evidence.logs:
            # Nothing measures the trend. The network counts rows, not metres, so it cannot improve on the assumed one.
            correction -= correction.mean(dim=(1, 2), keepdim=True) * (guide.fit is None)
            rise = guide.trend[:, :1, :1] - guide.trend[len(evidence.known) - 1, 0, 0]
            tilt[len(evidence.known) :] = need * _GRADIENT_DOUBT * rise[len(evidence.known) :]
        # Less half the variance, so that the mean of the velocities, and not of their logs, is the best estimate.
        centre = guide.model + correction - (spread**2 + tilt**2) / 2
        _pin(centre, spread, evidence, guide.layering)
        self.centre, self.spread, self.tilt = (step.to_fine(cube) for cube in (centre, spread, tilt))
        if step.factor > 1:
            # What the logs resolve between the working rows is carried a few traces from each well.
            _pin(self.centre, self.spread, step.fine, Layering.flat(step.fine.shape, centre.device))
        self.step, self.broad_gain = step, network.spread_gain
        self.sampler = CompactSampler(network.denoiser, refinement.conditions, len(evidence.known))

    def sample(self, seed: int, members: Sequence[int]) -> Generator[float, None, Iterator[Tensor]]:
        """Yield the share done, and return the members in m/s."""
        fields = yield from self.sampler.fields(seed, members)
        fields.add_(self.sampler.broad_fields(seed, members), alpha=self.broad_gain)
        tilts = CorrelatedNoise((1, 1, 1), [Scale(1, 0, 0)], fields.device).for_members(members, seed, _GRADIENT_KEY)
        return (
            torch.addcmul(self.centre, self.spread, self.step.to_fine(field)).add_(tilt * self.tilt).exp_()
            for field, tilt in zip(fields, tilts, strict=True)
        )


def _pin(centre: Tensor, spread: Tensor, evidence: Evidence, layering: Layering) -> None:
    """Bend the members to the exact logs over a few traces, so that writing the logs in leaves no spike."""
    if exact := [log for log in evidence.logs if log.error == 0]:
        kriging = Kriging(exact, layering, _PINNING_REACH)
        centre += kriging.departure_from(centre)
        spread *= (1 - kriging.nearness() ** 2).clamp_(min=0).sqrt_()
