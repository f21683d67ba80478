"""The main job, from a request to an ensemble."""

import math
from collections.abc import Generator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.building.evidence import Evidence
from velostudio.engine.building.features import describe
from velostudio.engine.building.guide import POOREST_TIE, Guide, build_guide
from velostudio.engine.building.inputs import gather_inputs
from velostudio.engine.building.kriging import Kriging
from velostudio.engine.building.members import MemberStore
from velostudio.engine.building.structure import Layering
from velostudio.engine.building.windows import descend
from velostudio.engine.building.working_step import WorkingStep
from velostudio.engine.device import best_device, network_precision
from velostudio.engine.networks.compact import CompactNetwork, CompactSampler
from velostudio.engine.networks.weights import load_network
from velostudio.engine.progress import Progress, relay
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.request import BuildRequest

_PINNING_REACH = 2.0
_SETTLED_ERROR = 0.003
"""A guide whose expected error is below this needs less of the network, and at zero none."""
_TRACES_A_BATCH = {"cpu": 2 * 128 * 128, "cuda": 50 * 128 * 128}
_PREVIEWS = 3


def build_steps(request: BuildRequest) -> Generator[Progress, None, Ensemble]:
    """Run `request`, yielding progress often. To cancel, stop iterating and keep the last `ensemble`."""
    yield Progress("Reading", 0)
    device = best_device()
    dtype = network_precision(device)
    inputs = gather_inputs(request, device)
    network = load_network(request.model, device, dtype)
    grid, fine = inputs.grid, inputs.evidence
    store = MemberStore(grid.shape, request.members)
    dead = torch.tensor(~grid.live, device=device)
    step = WorkingStep(fine)
    evidence = step.coarse()

    def deliver(velocity: Tensor) -> Tensor:
        return fine.honour(velocity).masked_fill_(dead, torch.nan)

    def guide_only(log_velocity: Tensor, notes: list[str]) -> Ensemble:
        model = deliver(step.to_fine(log_velocity).exp()).cpu().numpy()
        error = None if inputs.reference is None else np.abs(model - inputs.reference)
        none = np.empty((0, *grid.shape), np.float32)
        return Ensemble(grid, none, model, np.zeros_like(model), model, error, request.summary(), tuple(notes))

    shown: set[int] = set()

    def guide_progress(event: tuple[float, Tensor]) -> Progress:
        share, model = event
        fresh = int(share * _PREVIEWS) not in shown
        shown.add(int(share * _PREVIEWS))
        return Progress("Building the guide", share, ensemble=guide_only(model, inputs.notes) if fresh else None)

    guide = yield from relay(build_guide(evidence), guide_progress)
    ensemble = guide_only(guide.model, inputs.notes + _tie_notes(guide, request))
    yield Progress("Building the guide", 1, ensemble=ensemble)

    sampler = _sampler_around(guide, evidence, network, dtype)
    del guide
    # On a coarser working step, what the logs resolve between its rows is carried a few traces from each well.
    detail = None
    if step.factor > 1 and (pinning := _pinning(fine, Layering.flat(fine.shape, device))):
        detail = pinning.departure_from(step.to_fine(sampler.centre)).exp()
    batch = 2 * math.ceil(_TRACES_A_BATCH[device.type] / grid.live.size / 2) if grid.live.size < 2**16 else 1
    for first in range(0, request.members, batch):
        members = range(first, min(first + batch, request.members))

        def sampling_progress(share: float, members: range = members) -> Progress:
            done = (members.start + share * len(members)) / request.members
            return Progress("Sampling", done, f"{members.start} of {request.members} members")

        fields = yield from relay(descend(sampler, len(evidence.known), evidence.rows, request.seed, members), sampling_progress)
        for field in fields:
            velocity = step.to_fine(sampler.velocity(field))
            store.add(deliver((velocity if detail is None else velocity * detail).clamp_(200, 9000)))
        finished, mean, std = store.snapshot()
        error = None if inputs.reference is None else np.abs(mean - inputs.reference)
        ensemble = replace(ensemble, members=finished, mean=mean, std=std, error=error)
        yield replace(sampling_progress(0, range(members.stop, members.stop)), ensemble=ensemble)
    return ensemble


def _sampler_around(guide: Guide, evidence: Evidence, network: CompactNetwork, dtype: torch.dtype) -> CompactSampler:
    features = describe(guide, evidence, dtype)
    refinement = network.refine(features)
    unit = features.unit * (min(1, guide.fit.expected_error / _SETTLED_ERROR) if guide.fit else 1)
    centre, spread = guide.model + unit * refinement.correction, unit * refinement.spread
    if pinning := _pinning(evidence, guide.layering):
        centre += pinning.departure_from(centre)
        spread *= (1 - pinning.nearness() ** 2).clamp_(min=0).sqrt_()
    return CompactSampler(network, refinement.conditions, centre, spread)


def _pinning(evidence: Evidence, layering: Layering) -> Kriging | None:
    """Bends a model to the exact logs over a few traces, so that writing them in leaves no spike."""
    exact = [log for log in evidence.logs if log.error == 0]
    return Kriging(exact, layering, _PINNING_REACH) if exact else None


def _tie_notes(guide: Guide, request: BuildRequest) -> list[str]:
    if request.image is None:
        return []
    name, tie = request.image.name, guide.tie
    if tie is None:
        return [f"{name}: the image is blank, so it is not used"]
    if guide.fit is None:
        return [f"{name}: the image does not tie the wells (correlation {tie.correlation:.2f}, under {POOREST_TIE}), so it is not used"]
    if tie.correlation is not None:
        caution = ", so it is trusted little" if tie.correlation < 0.6 else ""
        return [f"{name}: the image ties the wells with correlation {tie.correlation:.2f}{caution}"]
    if tie.gain_doubt > 0.3:
        return [f"{name}: there is nothing to tie the image to; its wavelet is statistical, with normal polarity and typical strength"]
    return [f"{name}: the image is tied in the known rows, where {min(tie.noise, 1):.0%} of it is noise"]
