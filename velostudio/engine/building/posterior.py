"""Members around a guide: the network's centre, plus its spread times sampled fields."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from velostudio.engine.building.evidence import Evidence
from velostudio.engine.building.features import describe
from velostudio.engine.building.guide import Guide
from velostudio.engine.building.kriging import Kriging
from velostudio.engine.building.structure import Layering
from velostudio.engine.building.working_step import WorkingStep
from velostudio.engine.device import network_precision
from velostudio.engine.diffusion.noise import WHITE, CorrelatedNoise
from velostudio.engine.diffusion.windows import blend_weights
from velostudio.engine.networks.compact import CompactNetwork
from velostudio.engine.networks.sampler import CompactSampler
from velostudio.engine.tiles import Tile
from velostudio.survey.settings import Sampling

_PINNING_REACH = 2.0
_WIDEST_SPREAD = 0.3
_SETTLED_ERROR = 0.003
"""A guide whose expected error is below this needs less of the network, and at zero none."""
_TRUST_WITHOUT_IMAGE = 0.5
"""With no image the correction is only what the training geology tends to do, which a survey need not."""
_GRADIENT_DOUBT = 0.35
"""The relative error of an assumed compaction gradient."""
_GRADIENT_KEY = 2**20


class CompactPosterior:
    """In log velocity, on the output's rows."""

    def __init__(
        self,
        guide: Guide,
        evidence: Evidence,
        step: WorkingStep,
        network: CompactNetwork,
        sampling: Sampling,
        tile: Tile,
    ) -> None:
        features = describe(guide, evidence, network_precision(guide.model.device))
        refinement = network.refine(features)
        need = min(1, guide.fit.expected_error / _SETTLED_ERROR) if guide.fit else 1
        correction = (
            need
            * features.unit
            * refinement.correction
            * (1 if guide.fit or network.knows_the_basin else _TRUST_WITHOUT_IMAGE)
        )
        spread = (need * features.unit * refinement.spread).clamp_(max=_WIDEST_SPREAD)
        tilt = torch.zeros_like(guide.trend[:, :1, :1])
        if evidence.background is None and not guide.has_wells and not network.knows_the_basin:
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
        self.step = WorkingStep(replace(step.fine, image=None, background=None), step.factor)
        self.limits, self.conditions, self.known_rows = step.fine.limits, refinement.conditions, len(evidence.known)
        self.weigh = partial(blend_weights, width=sampling.blend_width, deepest=sampling.attenuation or 0.1)
        self.tile, self.bytes_a_member = tile, 40.0 * self.centre.numel()
        self._sampler: CompactSampler | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_sampler": None}

    def _sampler_for(self, network: CompactNetwork) -> CompactSampler:
        if self._sampler is None:
            conditions = self.conditions.to(network_precision(self.conditions.device))
            self._sampler = CompactSampler(network.denoiser, conditions, self.known_rows, self.tile, self.weigh)
        return self._sampler

    def find_drift(self, network: CompactNetwork) -> Generator[float, None, None]:
        self.drift = yield from self._sampler_for(network).drift()

    def members(self, network: CompactNetwork, seed: int, numbers: Sequence[int]) -> Generator[float, None, Tensor]:
        sampler = self._sampler_for(network)
        fields = yield from sampler.fields(seed, numbers, self.drift)
        fields.add_(sampler.broad_fields(seed, numbers), alpha=network.spread_gain)
        tilts = CorrelatedNoise((1, 1, 1), WHITE, fields.device).for_members(numbers, seed, _GRADIENT_KEY)
        members = self.centre.new_empty((len(numbers), *self.centre.shape))
        for member, field, tilt in zip(members, fields, tilts, strict=True):
            torch.addcmul(self.centre, self.spread, self.step.to_fine(field), out=member).add_(tilt * self.tilt)
            self.step.fine.honour(member.exp_().clamp_(*self.limits))
        return members


def _pin(centre: Tensor, spread: Tensor, evidence: Evidence, layering: Layering) -> None:
    """Bend the members to the exact logs over a few traces, so that writing the logs in leaves no spike."""
    if exact := [log for log in evidence.logs if log.error == 0]:
        kriging = Kriging(exact, layering, _PINNING_REACH)
        centre += kriging.departure_from(centre)
        spread *= (1 - kriging.nearness() ** 2).clamp_(min=0).sqrt_()
