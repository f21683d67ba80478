"""Bring one tile from its evidence to a posterior. In a tiled run, these are the calls that workers make."""

from collections.abc import Generator
from dataclasses import dataclass

import torch
from torch import Tensor

from velostudio.engine.building import published
from velostudio.engine.building.evidence import Evidence
from velostudio.engine.building.guide import Guide, Unmet
from velostudio.engine.building.posterior import CompactPosterior
from velostudio.engine.building.start import depth_trend, join_to_known
from velostudio.engine.building.wide import WideGuide
from velostudio.engine.building.working_step import WorkingStep
from velostudio.engine.networks.compact import CompactNetwork
from velostudio.engine.networks.published.unet import PublishedNetwork
from velostudio.engine.progress import relay
from velostudio.engine.running.job import Prepared
from velostudio.engine.tiles import Tile
from velostudio.survey.settings import Sampling

_GUIDE_SHARE = 0.5


@dataclass(frozen=True)
class TileRequest:
    tile: Tile
    evidence: Evidence
    """On the output's rows."""
    sampling: Sampling
    image_name: str | None

    def notes_on(self, guide: Guide) -> list[str]:
        """One blank tile says nothing of the whole image."""
        image = self.evidence.image
        telling = image is not None and (self.tile.shape == self.tile.whole or bool(image.any()))
        return [f"{self.image_name}: {guide.account}"] if telling else []


def refined(
    asked: TileRequest, network: CompactNetwork, guide: Guide, step: WorkingStep, evidence: Evidence
) -> Generator[float, None, Prepared]:
    """`evidence` is on the working rows."""
    posterior = CompactPosterior(guide, evidence, step, network, asked.sampling, asked.tile)
    yield from posterior.find_drift(network)
    model, start = (step.delivered(cube).cpu().numpy() for cube in (guide.model, guide.start))
    return Prepared(posterior, model, start, asked.notes_on(guide))


def guided_and_refined(
    asked: TileRequest, network: CompactNetwork, wide: WideGuide, unmet: Unmet | None, misfits: Tensor
) -> Generator[float, None, Prepared]:
    """A tile that has wells was fitted already, and brings its `unmet`."""
    evidence = (step := WorkingStep(asked.evidence, wide.factor)).coarse()
    unmet = unmet or (yield from relay(wide.unmet(asked.tile, evidence), lambda share: _GUIDE_SHARE * share))
    work = refined(asked, network, wide.guide(asked.tile, evidence, unmet, misfits), step, evidence)
    return (yield from relay(work, lambda share: _GUIDE_SHARE + (1 - _GUIDE_SHARE) * share))


def for_published(asked: TileRequest, network: PublishedNetwork) -> Generator[float, None, Prepared]:
    yield 0.0
    evidence = asked.evidence
    start = evidence.honour(torch.exp(join_to_known(depth_trend(evidence), evidence))).cpu().numpy()
    posterior = published.PublishedPosterior.of(network, evidence, asked.sampling, asked.tile)
    return Prepared(posterior, start, start, published.remarks(network, evidence))
