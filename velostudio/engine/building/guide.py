"""The guide: one deterministic volume that fits the image, the wells and the known rows."""

from collections.abc import Generator
from dataclasses import dataclass

import torch
from torch import Tensor

from velostudio.engine.building.evidence import Evidence
from velostudio.engine.building.inversion import Inversion
from velostudio.engine.building.kriging import Kriging
from velostudio.engine.building.start import depth_trend, join_to_known
from velostudio.engine.building.structure import Layering, measure_dips
from velostudio.engine.building.tie import Tie, tie_image
from velostudio.engine.filters import smooth

POOREST_TIE = 0.35
"""Below this correlation at the wells, a fit is no better than chance and the image is left out."""

_WELL_REACH = 100
_DAMPING_TO_TREND, _DAMPING_TO_BACKGROUND = 10.0, 25.0


@dataclass(frozen=True)
class ImageFit:
    zero_phase: Tensor
    unexplained: Tensor
    coherence: Tensor
    expected_error: float


@dataclass(frozen=True)
class Guide:
    """Volumes of log velocity, from the crudest to `model`."""

    trend: Tensor
    start: Tensor
    model: Tensor
    well_correction: Tensor
    """The part of `model` that was added to meet the logs."""
    well_nearness: Tensor
    layering: Layering
    tie: Tie | None
    fit: ImageFit | None
    """None without an image, or with one that does not tie."""


def build_guide(evidence: Evidence) -> Generator[tuple[float, Tensor], None, Guide]:
    """Yield the share of the work that is done and the model so far."""
    trend = depth_trend(evidence)
    start = join_to_known(trend, evidence.known)
    yield 0.0, start
    layering = Layering.flat(evidence.shape, trend.device)
    tie = dips = fit = None
    if evidence.image is not None and evidence.image.any():
        image = evidence.image / evidence.image.abs().max()
        image /= image[:, image.any(dim=0)].square().mean().sqrt()
        tie = tie_image(image, evidence, start)
        if tie.correlation is None or tie.correlation >= POOREST_TIE:
            dips = measure_dips(image)
            yield 0.1, start
    if evidence.logs:
        layering = Layering.following(dips) if dips else layering
        kriging = Kriging(evidence.logs, layering, _WELL_REACH)
        start = join_to_known(trend + smooth(kriging.departure_from(trend), [3]), evidence.known)
        yield 0.2, start
    model = start
    if tie and dips:
        damping = _DAMPING_TO_TREND if evidence.background is None else _DAMPING_TO_BACKGROUND
        inversion = Inversion(image, tie, dips, start, len(evidence.known), damping)
        for done in inversion.iterate():
            yield 0.2 + 0.75 * done, inversion.model
        model = inversion.model
        fit = ImageFit(inversion.zero_phase_image(), inversion.unexplained(), dips.coherence, inversion.expected_error())
    tied, nearness = model, torch.zeros_like(model)
    if evidence.logs:
        tied, nearness = model + kriging.departure_from(model), kriging.nearness()
    tied = evidence.honour(tied.exp()).log()
    return Guide(trend, start, tied, tied - model, nearness, layering, tie, fit)
