"""The guide: one deterministic volume that fits the image, the wells and the known rows."""

from collections.abc import Generator
from dataclasses import dataclass

import torch
from torch import Tensor

from velostudio.engine.building.evidence import Evidence
from velostudio.engine.building.inversion import Inversion
from velostudio.engine.building.kriging import Kriging
from velostudio.engine.building.start import depth_trend, join_to_known
from velostudio.engine.building.structure import Layering, structure_of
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


def build_guide(evidence: Evidence) -> Generator[tuple[float, Tensor], None, Guide]:
    """Yield the share of the work that is done and the model so far."""
    trend = depth_trend(evidence)
    start = join_to_known(trend, evidence)
    yield 0.0, start
    layering = Layering.flat(evidence.shape, trend.device)
    tie = structure = fit = None
    if evidence.image is not None and evidence.image.any():
        structure = structure_of(evidence.image)
        tie = tie_image(structure.image, evidence, start)
        if tie.correlation is not None and tie.correlation < POOREST_TIE:
            structure = None
        yield 0.05, start
    if evidence.logs:
        layering = structure.layering if structure else layering
        kriging = Kriging(evidence.logs, layering, _WELL_REACH)
        start = join_to_known(trend + smooth(kriging.departure_from(trend), [3]), evidence)
        yield 0.2, start
    model = start
    if tie and structure:
        damping = _DAMPING_TO_TREND if evidence.background is None else _DAMPING_TO_BACKGROUND
        inversion = Inversion(structure.image, tie, structure.dips, start, evidence, damping)
        for done in inversion.iterate():
            yield 0.2 + 0.75 * done, inversion.model
        model = inversion.model
        fit = ImageFit(
            inversion.zero_phase_image(), inversion.unexplained(), structure.dips.coherence, inversion.expected_error()
        )
    tied, nearness = model, torch.zeros_like(model)
    if evidence.logs:
        tied, nearness = model + kriging.departure_from(model), kriging.nearness()
    tied = evidence.honour(tied.exp()).log()
    return Guide(trend, start, tied, tied - model, nearness, layering, tie, fit)
