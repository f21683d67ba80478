"""The main job, from a request to an ensemble."""

import math
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.building import published
from velostudio.engine.building.guide import build_guide
from velostudio.engine.building.inputs import BYTES_A_CELL, gather_inputs
from velostudio.engine.building.preparation import TileRequest, for_published, guided_and_refined, refined
from velostudio.engine.building.wide import WideGuide, sampled_line
from velostudio.engine.building.working_step import WorkingStep
from velostudio.engine.device import best_device, network_precision
from velostudio.engine.networks.compact import CompactNetwork
from velostudio.engine.networks.published.unet import PublishedNetwork
from velostudio.engine.networks.weights import load_network, shipped_path
from velostudio.engine.progress import Progress, relay, share_of
from velostudio.engine.running import planning
from velostudio.engine.running.crew import Call, Crew, Shared
from velostudio.engine.running.job import Job, run
from velostudio.engine.running.shelf import Shelf
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.errors import InputError
from velostudio.survey.options import chosen
from velostudio.survey.request import BuildRequest
from velostudio.survey.resources import Estimate, Resources
from velostudio.survey.scratch import filled
from velostudio.survey.volume import Cube

_TRACES_A_BATCH = {"cpu": 2 * 128 * 128, "cuda": 50 * 128 * 128}
_LARGEST_BATCH = {"cpu": 8, "cuda": 50}
_PREVIEWS = 3
_GUIDE_STAGE = "Building the guide"
# Measured, in seconds or bytes a cell.
_FIT_SECONDS, _REFINE_SECONDS, _MEMBER_SECONDS = 0.9e-6, 1.0e-6, 0.2e-6
_SHELF_BYTES, _WORKING_SHELF_BYTES = 8, 16
_STORE_SECONDS, _PUBLISHED_EFFICIENCY = 0.03e-6, 0.4


def build_steps(request: BuildRequest, resources: Resources | None = None) -> Generator[Progress, None, Ensemble]:
    """Run `request`, yielding progress often. To cancel, stop iterating and keep the last `ensemble`."""
    return run(partial(_Build, request), resources)


class _Build(Job[Ensemble]):
    bytes_a_cell = BYTES_A_CELL

    def __init__(self, request: BuildRequest, resources: Resources) -> None:
        device, weights = best_device(), request.model or shipped_path("compact")
        self.request, self.inputs = request, gather_inputs(request, device, resources)
        super().__init__(self.inputs.grid, self.inputs.tiles, self.inputs.grid.shape, resources)
        network = load_network(weights, device, network_precision(device))
        if not isinstance(network, CompactNetwork | PublishedNetwork):
            raise InputError(f"{weights}: these weights are for `velostudio invert`")
        if isinstance(network, PublishedNetwork) and network.design.is_2d and not self.grid.is_line:
            raise InputError(f"{weights}: these weights are a 2D network's, which samples lines and not volumes")
        is_compact = isinstance(network, CompactNetwork)
        if is_compact and (unused := set(chosen(request.sampling)) - {"blend_width", "attenuation"}):
            raise InputError(f"the option {min(unused).replace('_', ' ')} is for a published network (--model)")
        self.network, self.notes = Shared(network), list(self.inputs.notes)
        self.count, self.seed = request.members, request.seed
        pairs = math.ceil(_TRACES_A_BATCH[device.type] / math.prod(self.tiles[0].shape) / 2)
        self.batch = min(2 * pairs, _LARGEST_BATCH[device.type])
        self.fingerprint = planning.Fingerprint(weights, request.seed, request.sampling, self.grid.z_step)
        self.line_step = WorkingStep(sampled_line(self.inputs)) if is_compact and len(self.tiles) > 1 else None

    def estimate(self) -> Estimate:
        request, rows, network = self.request, self.grid.rows, self.network.thing
        cells = planning.cells_in([self.tiles[number] for number in self.live_tiles], rows)
        memory = planning.memory_for(self.tiles, rows, BYTES_A_CELL)
        factor = self.line_step.factor if self.line_step else 1
        if isinstance(network, PublishedNetwork):
            operations = request.members * cells * published.operations_a_cell(network, request.sampling)
            seconds = operations / (_PUBLISHED_EFFICIENCY * planning.operations_a_second())
            memory += sum(weight.nbytes for weight in network.parameters())
        else:
            each = _FIT_SECONDS * bool(request.image) + _REFINE_SECONDS + _MEMBER_SECONDS * request.members
            seconds = planning.seconds_here(cells * (each / factor + _STORE_SECONDS * (2 + request.members)))
        shelf = (_SHELF_BYTES + _WORKING_SHELF_BYTES / factor) * cells * (len(self.tiles) > 1)
        return planning.checked_estimate(seconds, memory, shelf, self.shape, self.count, self.resources)

    def prepare(self, crew: Crew) -> Iterator[Progress]:
        self.reference = self.inputs.reference()
        if isinstance(self.network.thing, PublishedNetwork):
            yield from self.prepare_tiles(
                Crew(), "Reading the tiles", lambda number: Call(for_published, self._asked(number), self.network)
            )
        elif self.line_step:
            yield from self._prepare_wide(WideGuide(self.line_step), crew)
        else:
            yield from self._prepare_whole()
        self.guided = self._guide_only(self.guide.finished(), self.start.finished())
        yield Progress(_GUIDE_STAGE, 1, ensemble=self.guided)

    def _asked(self, number: int) -> TileRequest:
        tile, image = self.tiles[number], self.request.image
        evidence = self.inputs.evidence(tile)
        logs = [part for log in evidence.logs for part in (log.cells, log.velocity, log.error)]
        self.fingerprint.add(
            number, tile.key, evidence.known, evidence.image, evidence.background, evidence.locked, *logs
        )
        return TileRequest(tile, evidence, self.request.sampling, image.name if image else None)

    def _prepare_whole(self) -> Iterator[Progress]:
        step, shown = WorkingStep((asked := self._asked(0)).evidence), set()

        def picture(log_velocity: Tensor) -> Ensemble:
            model = np.where(self.grid.live, step.delivered(log_velocity).cpu().numpy(), np.float32(np.nan))
            return self._guide_only(model, model)

        def preview(event: tuple[float, Tensor]) -> Progress:
            share, model = event
            fresh = int(share * _PREVIEWS) not in shown
            shown.add(int(share * _PREVIEWS))
            return Progress(_GUIDE_STAGE, share, ensemble=picture(model) if fresh else None)

        guide = yield from relay(build_guide(evidence := step.coarse()), preview)
        self.notes += asked.notes_on(guide)
        yield Progress(_GUIDE_STAGE, 1, ensemble=picture(guide.model))
        work = refined(asked, self.network.thing, guide, step, evidence)
        self.keep(0, (yield from relay(work, lambda _: Progress(_GUIDE_STAGE, 1))))

    def _prepare_wide(self, wide: WideGuide, crew: Crew) -> Iterator[Progress]:
        inputs, tiles = self.inputs, self.tiles
        yield from (Progress("Following the layers", share) for share in wide.follow_layers(inputs))
        shared, fitted = Shared(wide), Shelf(on_disk=True)
        holding = {number: list(found) for number in self.live_tiles if (found := inputs.logs_in(tiles[number]))}
        seen = torch.full((len(holding), wide.line.rows, len(inputs.logs)), torch.nan, device=inputs.device)

        def fit(number: int) -> Call:
            return Call(WideGuide.fit_at_wells, shared, tiles[number], inputs.evidence(tiles[number]))

        def progress(done: int, share: float) -> Progress:
            return Progress("Fitting the image at the wells", share_of(done, len(holding), share), crew.status)

        outcomes = crew.outcomes(list(holding), fit)
        for done, (number, logs) in enumerate(holding.items()):
            unmet, seen[done][:, logs] = yield from relay(next(outcomes), partial(progress, done))
            fitted.put(number, unmet)
            del unmet
        misfits = seen.nanmean(dim=0)
        yield from self.prepare_tiles(
            crew,
            _GUIDE_STAGE,
            lambda n: Call(guided_and_refined, self._asked(n), self.network, shared, fitted.argument(n), misfits),
        )

    def _error_of(self, cube: Cube) -> Cube | None:
        reference = self.reference
        return None if reference is None else filled(self.grid.shape, lambda slab: np.abs(cube[slab] - reference[slab]))

    def _guide_only(self, model: Cube, start: Cube) -> Ensemble:
        none, zero = np.empty((0, *self.grid.shape), np.float32), np.broadcast_to(np.float32(0), self.grid.shape)
        summary = self.request.summary() | {"fingerprint": str(self.fingerprint)}
        return Ensemble(self.grid, none, model, zero, model, start, self._error_of(model), summary, tuple(self.notes))

    def result(self, members: Cube, mean: Cube, std: Cube) -> Ensemble:
        return replace(self.guided, members=members, mean=mean, std=std, error=self._error_of(mean))
