"""The elastic job, from a request to ensembles of Vp, Vs and density."""

import math
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from velostudio.engine.analysis.elastic import stack_correlations
from velostudio.engine.device import best_device, network_precision
from velostudio.engine.elastic.inputs import Inputs, shared_grid
from velostudio.engine.elastic.preparation import prepared
from velostudio.engine.elastic.statistics import DOUBT_OF_GIVEN_TREND, DOUBT_OF_WELL_TREND, estimate
from velostudio.engine.networks.elastic import ElasticNetwork
from velostudio.engine.networks.weights import load_network, shipped_path
from velostudio.engine.progress import Progress
from velostudio.engine.running import planning
from velostudio.engine.running.crew import Call, Crew, Shared
from velostudio.engine.running.job import Job, run
from velostudio.survey.elastic import ElasticEnsemble, InvertRequest
from velostudio.survey.ensemble import Ensemble, member_of
from velostudio.survey.errors import InputError
from velostudio.survey.resources import Estimate, Resources
from velostudio.survey.volume import Cube

_CELLS_A_BATCH = {"cpu": 250_000, "cuda": 20_000_000}
_TILES_FOR_STATISTICS = 3
# Measured, in bytes or seconds a cell.
_BYTES_A_CELL, _BYTES_A_STACK, _SHELF_BYTES, _FIT_SECONDS = 600, 60, 130, 2e-5
_MEMBER_SECONDS = {"diffusion": 2.5e-6, "bayes": 4e-6, "prior": 7e-6, "dps": 5e-5}


def invert_steps(
    request: InvertRequest, resources: Resources | None = None
) -> Generator[Progress, None, ElasticEnsemble]:
    """Run `request`, yielding progress often. To cancel, stop iterating and keep the last `ensemble`."""
    result = yield from run(partial(_Invert, request), resources)
    fits = ", ".join(f"{value:.2f}" for value in stack_correlations(result, [s.volume for s in request.stacks]))
    return replace(result, notes=(*result.notes, f"The mean's synthetics correlate with the stacks at {fits}"))


class _Invert(Job[ElasticEnsemble]):
    def __init__(self, request: InvertRequest, resources: Resources) -> None:
        device, grid, weights = best_device(), shared_grid(request), request.model or shipped_path("elastic")
        self.bytes_a_cell = _BYTES_A_CELL + _BYTES_A_STACK * len(request.stacks)
        tiles = planning.plan_tiles(request.stacks[0].volume.name, grid.shape, self.bytes_a_cell, resources)
        super().__init__(grid, tiles, (grid.rows, 3, *grid.live.shape), resources)
        self.request, self.inputs = request, Inputs(request, grid, device)
        network = load_network(weights, device, network_precision(device))
        if not isinstance(network, ElasticNetwork):
            raise InputError(f"{weights}: these weights are for `velostudio build`")
        self.network, self.notes = Shared(network), list(self.inputs.notes)
        self.count, self.seed = request.members if request.method in _MEMBER_SECONDS else 1, request.seed
        self.batch = min(2 * math.ceil(_CELLS_A_BATCH[device.type] / math.prod(grid.shape) / 2), 50)
        self.fingerprint = planning.Fingerprint(weights, request.seed, request.inversion, self.inputs.wells)

    def estimate(self) -> Estimate:
        cells = planning.cells_in([self.tiles[number] for number in self.live_tiles], self.grid.rows)
        each = _FIT_SECONDS + self.count * _MEMBER_SECONDS.get(self.request.method, _FIT_SECONDS)
        memory = planning.memory_for(self.tiles, self.grid.rows, self.bytes_a_cell)
        shelf = _SHELF_BYTES * cells * (len(self.tiles) > 1)
        return planning.checked_estimate(
            planning.seconds_here(cells * each), memory, shelf, self.shape, self.count, self.resources
        )

    def prepare(self, crew: Crew) -> Iterator[Progress]:
        inputs, tiles, request = self.inputs, self.tiles, self.request
        if not inputs.initial:
            yield from (Progress("Following the layers", share) for share in inputs.follow_layers(tiles))
        yield Progress("Estimating noise and geology", 0)
        order = np.random.default_rng(0).permutation(self.live_tiles).tolist()
        fullest = sorted(order, key=lambda n: -round(self.grid.live[tiles[n].key].mean(), 1))[:_TILES_FOR_STATISTICS]
        doubt = DOUBT_OF_GIVEN_TREND if inputs.initial else DOUBT_OF_WELL_TREND
        statistics = estimate([inputs.problem(tiles[n]) for n in fullest], inputs.rock(), doubt)

        def call_for(number: int) -> Call:
            problem = inputs.problem(tile := tiles[number])
            operator = (problem.modelling.angles, problem.modelling.wavelets)
            self.fingerprint.add(number, tile.key, problem.stacks, problem.initial, *operator)
            return Call(prepared, request.method, request.inversion, self.network, problem, statistics, tile)

        yield from self.prepare_tiles(crew, "Fitting the stacks", call_for)
        self.guides, self.starts = self.guide.finished(), self.start.finished()

    def result(self, members: Cube, mean: Cube, std: Cube) -> ElasticEnsemble:
        inputs = self.inputs
        summary = self.request.summary() | {"members": self.count, "fingerprint": str(self.fingerprint)}
        properties = [
            Ensemble(
                self.grid,
                member_of(members, slice(None), slice(None), number),
                mean[:, number],
                std[:, number],
                self.guides[:, number],
                self.starts[:, number],
                request=summary,
                notes=tuple(self.notes),
            )
            for number in range(3)
        ]
        angles, wavelets = tuple(stack.angle for stack in self.request.stacks), inputs.wavelets * inputs.gains[:, None]
        return ElasticEnsemble.of(properties, angles=angles, wavelets=wavelets, wells=tuple(inputs.wells))
