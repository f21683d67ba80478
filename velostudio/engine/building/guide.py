"""The guide: one deterministic volume that fits the image, the wells and the known rows."""

from collections.abc import Generator
from dataclasses import dataclass

import torch
from torch import Tensor

from velostudio.engine.building.evidence import Evidence
from velostudio.engine.building.inversion import Inversion
from velostudio.engine.building.kriging import Kriging, misfits_of
from velostudio.engine.building.start import depth_trend, join_to_known
from velostudio.engine.building.structure import ImageStructure, Layering, structure_of
from velostudio.engine.building.tie import Tie, tie_image
from velostudio.engine.filters import smooth

POOREST_TIE = 0.35
"""Below this correlation at the wells, a fit is no better than chance and the image is left out."""

WELL_REACH = 100
_DAMPING_TO_TREND, _DAMPING_TO_BACKGROUND = 10.0, 25.0


@dataclass(frozen=True)
class ImageFit:
    zero_phase: Tensor
    unexplained: Tensor
    coherence: Tensor
    expected_error: float


@dataclass(frozen=True)
class Unmet:
    """Volumes of log velocity, from the crudest to `model`, which fits the image and has yet to meet the logs."""

    trend: Tensor
    start: Tensor
    model: Tensor
    tie: Tie | None
    fit: ImageFit | None
    """None without an image, or with one that does not tie."""


@dataclass(frozen=True)
class Guide(Unmet):
    well_correction: Tensor
    """The part of `model` that was added to meet the logs."""
    well_nearness: Tensor
    layering: Layering

    @property
    def has_wells(self) -> bool:
        """They may lie in other tiles."""
        return bool(self.well_nearness.any())

    @property
    def account(self) -> str:
        """How the image was used, for the user."""
        tie = self.tie
        if tie is None:
            return "the image is blank, so it is not used"
        if self.fit is None:
            return f"the image does not tie the wells (correlation {tie.correlation:.2f}), so it is not used"
        if tie.correlation is not None:
            caution = ", so it is trusted little" if tie.correlation < 0.6 else ""
            return f"the image ties the wells with correlation {tie.correlation:.2f}{caution}"
        if tie.gain_doubt > 0.3:
            return "there is nothing to tie the image to, so normal polarity and a typical strength are assumed"
        return f"the image is tied in the known rows, where {min(tie.noise, 1):.0%} of it is noise"


def ties_well(tie: Tie) -> bool:
    return tie.correlation is None or tie.correlation >= POOREST_TIE


def build_guide(evidence: Evidence) -> Generator[tuple[float, Tensor], None, Guide]:
    """Yield the share of the work that is done and the model so far."""
    trend = depth_trend(evidence)
    start = join_to_known(trend, evidence)
    yield 0.0, start
    layering = Layering.flat(evidence.shape, trend.device)
    tie = structure = kriging = None
    if evidence.image is not None and evidence.image.any():
        structure = structure_of(evidence.image)
        tie = tie_image(structure.image, evidence, start)
        structure = structure if ties_well(tie) else None
        yield 0.05, start
    if evidence.logs:
        layering = structure.layering if structure else layering
        kriging = Kriging(evidence.logs, layering, WELL_REACH)
        start = start_with_wells(trend, kriging.departure_from(trend), evidence)
        yield 0.2, start
    unmet = yield from fit_image(trend, start, structure, tie, evidence)
    return meet_logs(unmet, layering, kriging, misfits_of(evidence.logs, unmet.model), evidence)


def start_with_wells(trend: Tensor, departure: Tensor, evidence: Evidence) -> Tensor:
    return join_to_known(trend + smooth(departure, [3]), evidence)


def fit_image(
    trend: Tensor, start: Tensor, structure: ImageStructure | None, tie: Tie | None, evidence: Evidence
) -> Generator[tuple[float, Tensor], None, Unmet]:
    if tie is None or structure is None:
        return Unmet(trend, start, start, tie, None)
    damping = _DAMPING_TO_TREND if evidence.background is None else _DAMPING_TO_BACKGROUND
    inversion = Inversion(structure.image, tie, structure.dips, start, evidence, damping)
    for done in inversion.iterate():
        yield 0.2 + 0.75 * done, inversion.model
    fit = ImageFit(
        inversion.zero_phase_image(), inversion.unexplained(), structure.dips.coherence, inversion.expected_error()
    )
    return Unmet(trend, start, inversion.model, tie, fit)


def meet_logs(unmet: Unmet, layering: Layering, kriging: Kriging | None, misfits: Tensor, evidence: Evidence) -> Guide:
    tied, nearness = unmet.model, torch.zeros_like(unmet.model)
    if kriging:
        tied, nearness = tied + kriging.departure(misfits), kriging.nearness()
    tied = evidence.honour(tied.exp()).log()
    return Guide(unmet.trend, unmet.start, tied, unmet.tie, unmet.fit, tied - unmet.model, nearness, layering)
