"""The main job, from a request to an ensemble."""

import math
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np
from torch import Tensor

from velostudio.engine.building import published
from velostudio.engine.building.evidence import Evidence
from velostudio.engine.building.guide import Guide, build_guide
from velostudio.engine.building.inputs import BYTES_A_CELL, Inputs, gather_inputs
from velostudio.engine.building.posterior import CompactPosterior
from velostudio.engine.building.start import depth_trend, join_to_known
from velostudio.engine.building.wide import WideGuide, sampled_line
from velostudio.engine.building.working_step import WorkingStep
from velostudio.engine.device import best_device, network_precision
from velostudio.engine.networks.compact import CompactNetwork
from velostudio.engine.networks.published.unet import PublishedNetwork
from velostudio.engine.networks.weights import load_network, shipped_path
from velostudio.engine.progress import Progress, relay
from velostudio.engine.running import planning
from velostudio.engine.running.sampling import connected, sample_members
from velostudio.engine.running.work import Posterior, Shelf, Work
from velostudio.engine.tiles import Mosaic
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
_FIT_SECONDS, _REFINE_SECONDS, _MEMBER_SECONDS, _SHELF_BYTES = 1.6e-6, 1.4e-6, 0.19e-6, 24
_STORE_SECONDS, _PUBLISHED_EFFICIENCY = 0.03e-6, 0.4


def build_steps(request: BuildRequest, resources: Resources | None = None) -> Generator[Progress, None, Ensemble]:
    """Run `request`, yielding progress often. To cancel, stop iterating and keep the last `ensemble`."""
    yield Progress("Reading", 0)
    resources = resources or Resources()
    build = _Build(request, resources)
    yield Progress("Reading", 1, estimate=build.estimate())
    with ExitStack() as stack:
        client = connected(resources, stack)
        yield from build.prepare()
        return (yield from sample_members(build.work(), request.members, resources, client, build.with_members))


class _Build:
    def __init__(self, request: BuildRequest, resources: Resources) -> None:
        self.request, self.resources, self.device = request, resources, best_device()
        self.inputs: Inputs = gather_inputs(request, self.device, resources)
        weights, self.grid, self.tiles = request.model or shipped_path("compact"), self.inputs.grid, self.inputs.tiles
        network = load_network(weights, self.device, network_precision(self.device))
        if not isinstance(network, CompactNetwork | PublishedNetwork):
            raise InputError(f"{weights}: these weights are for `velostudio invert`")
        if isinstance(network, PublishedNetwork) and network.design.is_2d and not self.grid.is_line:
            raise InputError(f"{weights}: these weights are a 2D network's, which samples lines and not volumes")
        if isinstance(network, CompactNetwork) and (
            unused := set(chosen(request.sampling)) - {"blend_width", "attenuation"}
        ):
            raise InputError(f"the option {min(unused).replace('_', ' ')} is for a published network (--model)")
        self.network, self.notes = network, list(self.inputs.notes)
        self.fingerprint = planning.Fingerprint(weights, request.seed, request.sampling, self.grid.z_step)
        self.posteriors = Shelf(on_disk=len(self.tiles) > 1)
        self.guide, self.start = (Mosaic(self.grid.shape, self.grid.live) for _ in range(2))

    def estimate(self) -> Estimate:
        request, rows = self.request, self.grid.rows
        cells, memory = planning.cells_in(self.tiles, rows), planning.memory_for(self.tiles, rows, BYTES_A_CELL)
        if isinstance(self.network, PublishedNetwork):
            operations = request.members * cells * published.operations_a_cell(self.network, request.sampling)
            seconds = operations / (_PUBLISHED_EFFICIENCY * planning.operations_a_second())
            memory += sum(weight.nbytes for weight in self.network.parameters())
        else:
            each = _FIT_SECONDS * bool(request.image) + _REFINE_SECONDS + _MEMBER_SECONDS * request.members
            factor = WorkingStep(sampled_line(self.inputs)).factor if len(self.tiles) > 1 else 1
            seconds = planning.seconds_here(cells * (each / factor + _STORE_SECONDS * (2 + request.members)))
        shelf = _SHELF_BYTES * cells * (len(self.tiles) > 1)
        return planning.checked_estimate(seconds, memory, shelf, self.grid.shape, request.members, self.resources)

    def work(self) -> Work:
        traces, kind = math.prod(self.tiles[0].shape), self.device.type
        batch = min(2 * math.ceil(_TRACES_A_BATCH[kind] / traces / 2), _LARGEST_BATCH[kind])
        seed, fingerprint = self.request.seed, str(self.fingerprint)
        return Work(
            self.network, self.tiles, self.posteriors, seed, self.grid.shape, self.grid.live, fingerprint, batch
        )

    def prepare(self) -> Iterator[Progress]:
        """Work out each tile's posterior."""
        self.reference = self.inputs.reference()
        if isinstance(self.network, PublishedNetwork):
            yield from self._prepare_published(self.network)
        elif len(self.tiles) == 1:
            yield from self._prepare_whole(self.network)
        else:
            yield from self._prepare_wide(self.network)
        self.guided = self._guide_only(self.guide.finished(), self.start.finished())
        yield Progress(_GUIDE_STAGE, 1, ensemble=self.guided)

    def _prepare_published(self, network: PublishedNetwork) -> Iterator[Progress]:
        for number, tile in enumerate(self.tiles):
            if self.inputs.is_live(tile):
                evidence = self.inputs.evidence(tile)
                start = evidence.honour(join_to_known(depth_trend(evidence), evidence).exp())
                self.notes += [note for note in published.remarks(network, evidence) if note not in self.notes]
                posterior = published.PublishedPosterior.of(network, evidence, self.request.sampling, tile)
                self._keep(number, evidence, posterior, start, start)
            yield Progress("Reading the tiles", (number + 1) / len(self.tiles))

    def _prepare_whole(self, network: CompactNetwork) -> Iterator[Progress]:
        step, shown = WorkingStep(self.inputs.evidence(self.tiles[0])), set()

        def picture(log_velocity: Tensor) -> Cube:
            return np.where(self.grid.live, step.delivered(log_velocity).cpu().numpy(), np.float32(np.nan))

        def preview(event: tuple[float, Tensor]) -> Progress:
            share, model = event
            fresh = int(share * _PREVIEWS) not in shown
            shown.add(int(share * _PREVIEWS))
            return Progress(_GUIDE_STAGE, share, ensemble=self._guide_only(*[picture(model)] * 2) if fresh else None)

        guide = yield from relay(build_guide(evidence := step.coarse()), preview)
        self._account_for(guide)
        yield Progress(_GUIDE_STAGE, 1, ensemble=self._guide_only(*[picture(guide.model)] * 2))
        yield from relay(self._refine(0, guide, evidence, step, network), lambda _: Progress(_GUIDE_STAGE, 1))

    def _prepare_wide(self, network: CompactNetwork) -> Iterator[Progress]:
        wide = WideGuide(self.inputs)
        yield from (Progress("Following the layers", share) for share in wide.follow_layers())
        yield from (Progress("Fitting the image at the wells", share) for share in wide.fit_at_wells())

        def progress(first: float, share: float) -> Progress:
            return Progress(
                _GUIDE_STAGE, (first + share / 2) / len(self.tiles), f"tile {int(first) + 1} of {len(self.tiles)}"
            )

        for number, tile in enumerate(self.tiles):
            if self.inputs.is_live(tile):
                step = wide.step(tile)
                guide = yield from relay(wide.guide(number, evidence := step.coarse()), partial(progress, number))
                if evidence.image is not None and evidence.image.any():
                    self._account_for(guide)
                yield from relay(self._refine(number, guide, evidence, step, network), partial(progress, number + 0.5))
                del guide, evidence, step

    def _account_for(self, guide: Guide) -> None:
        if self.request.image and (note := f"{self.request.image.name}: {guide.account}") not in self.notes:
            self.notes.append(note)

    def _refine(
        self, number: int, guide: Guide, evidence: Evidence, step: WorkingStep, network: CompactNetwork
    ) -> Generator[float, None, None]:
        posterior = CompactPosterior(guide, evidence, step, network, self.request.sampling, self.tiles[number])
        yield from posterior.find_drift(network)
        self._keep(number, step.fine, posterior, step.delivered(guide.model), step.delivered(guide.start))

    def _keep(self, number: int, evidence: Evidence, posterior: Posterior, guide: Tensor, start: Tensor) -> None:
        self.fingerprint.add(
            self.tiles[number].key, evidence.known, evidence.image, evidence.background, evidence.locked
        )
        self.fingerprint.add(*(part for log in evidence.logs for part in (log.cells, log.velocity, log.error)))
        self.posteriors[number] = posterior
        self.guide.add(self.tiles[number], guide.cpu().numpy())
        self.start.add(self.tiles[number], start.cpu().numpy())

    def _error_of(self, cube: Cube) -> Cube | None:
        reference = self.reference
        return None if reference is None else filled(self.grid.shape, lambda slab: np.abs(cube[slab] - reference[slab]))

    def _guide_only(self, model: Cube, start: Cube) -> Ensemble:
        none, zero = np.empty((0, *self.grid.shape), np.float32), np.broadcast_to(np.float32(0), self.grid.shape)
        summary = self.request.summary() | {"fingerprint": str(self.fingerprint)}
        return Ensemble(self.grid, none, model, zero, model, start, self._error_of(model), summary, tuple(self.notes))

    def with_members(self, members: Cube, mean: Cube, std: Cube) -> Ensemble:
        return replace(self.guided, members=members, mean=mean, std=std, error=self._error_of(mean))
