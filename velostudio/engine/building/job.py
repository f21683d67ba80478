"""The main job, from a request to an ensemble."""

import math
from collections.abc import Generator
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.building.guide import build_guide
from velostudio.engine.building.inputs import gather_inputs
from velostudio.engine.building.members import MemberStore
from velostudio.engine.building.posterior import Posterior
from velostudio.engine.building.working_step import WorkingStep
from velostudio.engine.device import best_device, network_precision
from velostudio.engine.networks.weights import load_network
from velostudio.engine.progress import Progress, relay
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.request import BuildRequest

_TRACES_A_BATCH = {"cpu": 2 * 128 * 128, "cuda": 50 * 128 * 128}
_LARGEST_BATCH = {"cpu": 8, "cuda": 50}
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
        return fine.honour(velocity.clamp_(*fine.limits)).masked_fill_(dead, torch.nan)

    def guide_only(log_velocity: Tensor, start: Tensor, notes: list[str]) -> Ensemble:
        model, first = (deliver(step.to_fine(cube).exp()).cpu().numpy() for cube in (log_velocity, start))
        error = None if inputs.reference is None else np.abs(model - inputs.reference)
        none = np.empty((0, *grid.shape), np.float32)
        return Ensemble(grid, none, model, np.zeros_like(model), model, first, error, request.summary(), tuple(notes))

    shown: set[int] = set()

    def guide_progress(event: tuple[float, Tensor]) -> Progress:
        share, model = event
        fresh = int(share * _PREVIEWS) not in shown
        shown.add(int(share * _PREVIEWS))
        return Progress("Building the guide", share, ensemble=guide_only(model, model, inputs.notes) if fresh else None)

    guide = yield from relay(build_guide(evidence), guide_progress)
    ensemble = guide_only(
        guide.model, guide.start, inputs.notes + ([f"{request.image.name}: {guide.account}"] if request.image else [])
    )
    yield Progress("Building the guide", 1, ensemble=ensemble)

    posterior = Posterior(guide, evidence, step, network, dtype)
    del guide
    batch = 2 * math.ceil(_TRACES_A_BATCH[device.type] / grid.live.size / 2) if grid.live.size < 2**16 else 1
    batch = min(batch, _LARGEST_BATCH[device.type])
    for first in range(0, request.members, batch):
        members = range(first, min(first + batch, request.members))
        progress = partial(_sampling_progress, members, request.members)
        for member in (yield from relay(posterior.sample(request.seed, members), progress)):
            store.add(deliver(member))
        finished, mean, std = store.snapshot()
        error = None if inputs.reference is None else np.abs(mean - inputs.reference)
        ensemble = replace(ensemble, members=finished, mean=mean, std=std, error=error)
        yield replace(progress(1), ensemble=ensemble)
    return ensemble


def _sampling_progress(batch: range, total: int, share: float) -> Progress:
    finished = batch.stop if share == 1 else batch.start
    return Progress("Sampling", (batch.start + share * len(batch)) / total, f"{finished} of {total} members")
