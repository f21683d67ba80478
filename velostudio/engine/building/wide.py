"""The guide of a survey that needs several tiles.

The tiles share one working step, trend and wavelet, found on a line of sampled traces, and one layering,
found on a coarse grid. So they agree where they overlap, and every well informs all of them.
"""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.building.coarse_layers import coarse_layering
from velostudio.engine.building.evidence import Evidence
from velostudio.engine.building.guide import WELL_REACH, Guide, Unmet, fit_image, meet_logs, start_with_wells, ties_well
from velostudio.engine.building.inputs import Inputs
from velostudio.engine.building.kriging import Kriging, misfits_of
from velostudio.engine.building.start import depth_trend, join_to_known
from velostudio.engine.building.structure import ImageStructure
from velostudio.engine.building.tie import tie_image
from velostudio.engine.building.working_step import WorkingStep
from velostudio.engine.progress import relay
from velostudio.engine.tiles import Tile

_RUNS, _RUN_TRACES = 32, 16


def sampled_line(inputs: Inputs) -> Evidence:
    """Short runs of traces from all over the survey, then those that the wells pass through, side by side."""
    whole, live = inputs.grid.live.shape, np.argwhere(inputs.grid.live)
    pieces: list[list[Any]] = []
    logs = []

    def take(traces: np.ndarray) -> None:
        tile = Tile.spanning(traces.min(axis=0), traces.max(axis=0) + 1, whole)
        part, (y, x) = inputs.evidence(tile), torch.tensor(traces - tile.origin).T
        pieces.append([None if cube is None else cube[:, y, x] for cube in (part.known, part.image, part.background)])

    for first in live[np.random.default_rng(0).integers(len(live), size=_RUNS)]:
        run = first + np.outer(range(_RUN_TRACES), (0, 1) if whole[1] >= _RUN_TRACES else (1, 0))
        take(run[(run < whole).all(axis=1)])
    for log in inputs.logs:
        traces, column = log.cells[:, 1:].unique(dim=0, return_inverse=True)
        column += sum(piece[0].shape[1] for piece in pieces)
        logs.append(replace(log, cells=torch.stack([log.cells[:, 0], torch.zeros_like(column), column], dim=1)))
        take(traces.cpu().numpy())
    known, image, background = (
        None if group[0] is None else torch.cat(group, dim=1)[:, None] for group in zip(*pieces, strict=True)
    )
    assert known is not None
    return Evidence(known, inputs.grid.rows, inputs.grid.z_step, image, background, tuple(logs))


class WideGuide:
    """What the tiles share. It holds none of the survey's volumes, so that it can be sent to a worker."""

    def __init__(self, line_step: WorkingStep) -> None:
        """`line_step` is of the `sampled_line`."""
        self._line_step, self.factor = line_step, line_step.factor
        self.line = line = line_step.coarse()
        self.trend, self.tie, self.strength = depth_trend(line), None, None
        if line.image is not None and line.image.any():
            structure = ImageStructure(line.image)
            self.tie = tie_image(structure.image, line, join_to_known(self.trend, line))
            self.strength = structure.strength if ties_well(self.tie) else None

    def _structure(self, evidence: Evidence) -> ImageStructure | None:
        if self.strength is None or evidence.image is None or not evidence.image.any():
            return None
        return ImageStructure(evidence.image, self.strength)

    def follow_layers(self, inputs: Inputs) -> Iterator[float]:
        """Without wells, there is nothing to carry along them."""

        def slopes_of(tile: Tile) -> tuple[Tensor, Tensor] | None:
            wanted = inputs.logs and self.strength and inputs.grid.live[tile.key].any()
            structure = self._structure(WorkingStep(inputs.evidence(tile), self.factor).coarse()) if wanted else None
            return structure.dips.slopes if structure else None

        self.layering, self.stride = yield from coarse_layering(self.line.rows, inputs.tiles, slopes_of, inputs.device)
        logs = [self._line_step.coarse_log(log) for log in inputs.logs]
        self.kriging = Kriging(logs, self.layering, WELL_REACH, self.stride) if logs else None

    def unmet(self, tile: Tile, evidence: Evidence) -> Generator[float, None, Unmet]:
        trend = (
            depth_trend(evidence) if evidence.background is not None else self.trend[:, :1, :1].expand(evidence.shape)
        )
        start = join_to_known(trend, evidence)
        if self.kriging:
            kriging = self.kriging.on(self.layering.finer(self.stride, tile), tile.origin)
            start = start_with_wells(trend, kriging.departure(misfits_of(self.line.logs, self.trend)), evidence)
        fitting = fit_image(trend, start, self._structure(evidence), self.tie, evidence)
        return (yield from relay(fitting, lambda event: event[0]))

    def fit_at_wells(self, tile: Tile, fine: Evidence) -> Generator[float, None, tuple[Unmet, Tensor]]:
        """With what it leaves wrong at the tile's wells, which every other tile needs to know."""
        unmet = yield from self.unmet(tile, evidence := WorkingStep(fine, self.factor).coarse())
        return unmet, misfits_of(evidence.logs, unmet.model)

    def guide(self, tile: Tile, evidence: Evidence, unmet: Unmet, misfits: Tensor) -> Guide:
        """`misfits` are at all the survey's wells."""
        layering = self.layering.finer(self.stride, tile)
        return meet_logs(unmet, layering, self.kriging and self.kriging.on(layering, tile.origin), misfits, evidence)
