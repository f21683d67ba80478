"""A guide as the compact network reads it. Training and sampling both come through here."""

import math

import torch
from torch import Tensor

from velostudio.engine.building.evidence import Evidence
from velostudio.engine.building.guide import Guide
from velostudio.engine.building.wavelet import REFERENCE_LOG_VELOCITY
from velostudio.engine.networks.refiner import Features


def describe(guide: Guide, evidence: Evidence, dtype: torch.dtype) -> Features:
    model, fit, tie = guide.model, guide.fit, guide.tie
    steps = torch.diff(model, dim=0, append=model[-1:])
    # Quiet and violent geology look more alike in a unit that follows the contrasts.
    unit = 0.05 * min(max(math.sqrt(steps.abs().mean() / 0.02), 0.4), 2) if fit else 0.1
    below = torch.arange(len(model), device=model.device)[:, None, None] - evidence.known_depth
    layers: dict[str, Tensor | float] = {
        "velocity": 2.5 * (model - REFERENCE_LOG_VELOCITY),
        "steps": torch.asinh(steps * (2 / unit)),
        "above_trend": (model - guide.trend) / (2 * unit),
        "start_above_trend": (guide.start - guide.trend) / (2 * unit),
        "well_correction": guide.well_correction / unit,
        "well_nearness": guide.well_nearness**2 + guide.well_nearness**30,
        "known": torch.where(below < 0, 2.0, torch.exp(-below / 12)),
        "image": torch.asinh(1.5 * fit.zero_phase) if fit else 0,
        "unexplained": fit.unexplained * (3 / unit) if fit else 0,
        "coherence": 3 * fit.coherence - 2 if fit else 0,
    }
    volumes = model.new_empty((len(Features.VOLUMES), *model.shape), dtype=dtype)
    for channel, name in enumerate(Features.VOLUMES):
        volumes[channel] = layers.pop(name)
    summary = [
        math.log(unit / 0.05),
        evidence.background is not None,
        guide.has_wells,
        min(evidence.shape[1:]) < 4,
        *([1, 2 * min(tie.noise, 1), 2 * tie.gain_doubt] if fit and tie else [0, 0, 0]),
    ]
    return Features(volumes, model.new_tensor(summary), unit)
