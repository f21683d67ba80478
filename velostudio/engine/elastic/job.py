"""The elastic job, from a request to ensembles of Vp, Vs and density."""

import math
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np
from torch import Tensor

from velostudio.engine.analysis.elastic import stack_correlations
from velostudio.engine.device import best_device, network_precision
from velostudio.engine.elastic import baselines, posteriors
from velostudio.engine.elastic.description import describe
from velostudio.engine.elastic.gaussian import Gaussian
from velostudio.engine.elastic.inputs import Inputs, shared_grid
from velostudio.engine.elastic.reflection import Problem, needs_zoeppritz
from velostudio.engine.elastic.statistics import DOUBT_OF_GIVEN_TREND, DOUBT_OF_WELL_TREND, Statistics, estimate
from velostudio.engine.networks.elastic import ElasticNetwork
from velostudio.engine.networks.weights import load_network, shipped_path
from velostudio.engine.progress import Progress, relay
from velostudio.engine.running import planning
from velostudio.engine.running.sampling import connected, sample_members
from velostudio.engine.running.work import Shelf, Work
from velostudio.engine.tiles import Mosaic, Tile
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
    yield Progress("Reading", 0)
    resources = resources or Resources()
    job = _Invert(request, resources)
    yield Progress("Reading", 1, estimate=job.estimate())
    with ExitStack() as stack:
        client = connected(resources, stack)
        yield from job.prepare()
        result = yield from sample_members(job.work(), job.count, resources, client, job.result)
    assert isinstance(result, ElasticEnsemble)
    fits = ", ".join(f"{value:.2f}" for value in stack_correlations(result, [s.volume for s in request.stacks]))
    return replace(result, notes=(*result.notes, f"The mean's synthetics correlate with the stacks at {fits}"))


class _Invert:
    def __init__(self, request: InvertRequest, resources: Resources) -> None:
        self.request, self.resources, self.device, self.grid = request, resources, best_device(), shared_grid(request)
        self.bytes_a_cell = _BYTES_A_CELL + _BYTES_A_STACK * len(request.stacks)
        self.tiles = planning.plan_tiles(request.stacks[0].volume.name, self.grid.shape, self.bytes_a_cell, resources)
        self.inputs, self.shape = Inputs(request, self.grid, self.device), (self.grid.rows, 3, *self.grid.live.shape)
        self.count = request.members if request.method in _MEMBER_SECONDS else 1
        weights = request.model or shipped_path("elastic")
        network = load_network(weights, self.device, network_precision(self.device))
        if not isinstance(network, ElasticNetwork):
            raise InputError(f"{weights}: these weights are for `velostudio build`")
        self.network, self.posteriors = network, Shelf(on_disk=len(self.tiles) > 1)
        self.fingerprint = planning.Fingerprint(weights, request.seed, request.inversion, self.inputs.wells)
        self.guide, self.start = (Mosaic(self.shape, self.grid.live) for _ in range(2))

    def estimate(self) -> Estimate:
        cells = planning.cells_in(self.tiles, self.grid.rows)
        each = _FIT_SECONDS + self.count * _MEMBER_SECONDS.get(self.request.method, _FIT_SECONDS)
        memory = planning.memory_for(self.tiles, self.grid.rows, self.bytes_a_cell)
        shelf = _SHELF_BYTES * cells * (len(self.tiles) > 1)
        return planning.checked_estimate(
            planning.seconds_here(cells * each), memory, shelf, self.shape, self.count, self.resources
        )

    def work(self) -> Work:
        batch = min(2 * math.ceil(_CELLS_A_BATCH[self.device.type] / math.prod(self.grid.shape) / 2), 50)
        seed, fingerprint = self.request.seed, str(self.fingerprint)
        return Work(self.network, self.tiles, self.posteriors, seed, self.shape, self.grid.live, fingerprint, batch)

    def prepare(self) -> Iterator[Progress]:
        inputs, live = self.inputs, self.grid.live
        if not inputs.initial:
            yield from (Progress("Following the layers", share) for share in inputs.follow_layers(self.tiles))
        yield Progress("Estimating noise and geology", 0)
        filled = {n: tile for n, tile in enumerate(self.tiles) if live[tile.key[1:]].any()}
        order = np.random.default_rng(0).permutation(list(filled)).tolist()
        fullest = sorted(order, key=lambda n: -round(live[filled[n].key[1:]].mean(), 1))[:_TILES_FOR_STATISTICS]
        doubt = DOUBT_OF_GIVEN_TREND if inputs.initial else DOUBT_OF_WELL_TREND
        statistics = estimate([inputs.problem(filled[n]) for n in fullest], inputs.rock(), doubt)

        def progress(done: int, share: float) -> Progress:
            return Progress("Fitting the stacks", (done + share) / len(filled))

        for done, (number, tile) in enumerate(filled.items()):
            yield progress(done, 0)
            problem = inputs.problem(tile)
            self.fingerprint.add(
                tile.key, problem.stacks, problem.initial, problem.modelling.angles, problem.modelling.wavelets
            )
            self.posteriors[number], guide = yield from relay(
                self._posterior(problem, statistics, tile), partial(progress, done)
            )
            for mosaic, model in ((self.guide, guide), (self.start, problem.initial)):
                mosaic.add(tile, posteriors.as_members(model[None])[0].cpu().numpy())
        self.guides, self.starts = self.guide.finished(), self.start.finished()

    def _posterior(
        self, problem: Problem, statistics: Statistics, tile: Tile
    ) -> Generator[float, None, tuple[posteriors.Single, Tensor]]:
        """With the model that is shown as its guide."""
        method, how, initial = self.request.method, self.request.inversion, problem.initial
        gaussian = Gaussian(problem, statistics)
        exact = how.reflection == "zoeppritz" if how.reflection else needs_zoeppritz(problem.modelling.angles)
        if method in ("lsqr", "tv"):
            noise = float((gaussian.share @ gaussian.noise).mean().sqrt())
            deviation = float(gaussian.deviation(gaussian.prior_root).square().mean().sqrt())
            damping = noise / deviation if how.damping is None else how.damping
            weight = 0.5 * noise**2 / deviation if how.tv_weight is None else how.tv_weight
            for again in range(1 + exact):
                if method == "tv":
                    model = initial + (yield from baselines.total_variation(problem, damping, weight))
                else:
                    model = initial + baselines.least_squares(problem, damping)
                problem = problem.linearised_about(model) if exact and not again else problem
            return posteriors.Single(model, tile), model
        description = describe(gaussian, exact)
        mean = initial + description.unit * description.mean
        yield 0.5
        if method == "bayes":
            return posteriors.Bayes(mean, tile, problem, statistics), mean
        if method == "prior":
            return posteriors.Prior(initial, tile, description.without_stacks()), mean
        if method == "dps":
            problem = problem.linearised_about(mean) if exact else problem
            return posteriors.Dps(initial, tile, description.without_stacks(), problem, how), mean
        work = posteriors.Diffusion.prepare(self.network, initial, tile, description)
        return (yield from relay(work, lambda share: (1 + share) / 2)), mean

    def result(self, members: Cube, mean: Cube, std: Cube) -> ElasticEnsemble:
        inputs, summary = (
            self.inputs,
            self.request.summary() | {"members": self.count, "fingerprint": str(self.fingerprint)},
        )
        properties = [
            Ensemble(
                self.grid,
                member_of(members, slice(None), slice(None), number),
                mean[:, number],
                std[:, number],
                self.guides[:, number],
                self.starts[:, number],
                request=summary,
                notes=tuple(inputs.notes),
            )
            for number in range(3)
        ]
        angles, wavelets = tuple(stack.angle for stack in self.request.stacks), inputs.wavelets * inputs.gains[:, None]
        return ElasticEnsemble.of(properties, angles=angles, wavelets=wavelets, wells=tuple(inputs.wells))
