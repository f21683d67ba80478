"""Bring one tile's problem to the posterior of a method. In a tiled run, workers make this call."""

from collections.abc import Generator

from torch import Tensor

from velostudio.engine.elastic import baselines, posteriors
from velostudio.engine.elastic.description import describe
from velostudio.engine.elastic.gaussian import Gaussian
from velostudio.engine.elastic.reflection import Problem, needs_zoeppritz
from velostudio.engine.elastic.statistics import Statistics
from velostudio.engine.networks.elastic import ElasticNetwork
from velostudio.engine.progress import relay
from velostudio.engine.running.job import Prepared
from velostudio.engine.tiles import Tile
from velostudio.survey.settings import Inversion


def prepared(
    method: str, how: Inversion, network: ElasticNetwork, problem: Problem, statistics: Statistics, tile: Tile
) -> Generator[float, None, Prepared]:
    gaussian, exact = Gaussian(problem, statistics.on_cpu()), needs_zoeppritz(problem.modelling.angles, how.reflection)
    if method in ("lsqr", "tv"):
        guide = yield from _one_model(method, how, gaussian, exact)
        posterior = posteriors.Single(guide, tile)
    else:
        description, initial = describe(gaussian, exact), problem.initial
        guide = initial + description.unit * description.mean
        del gaussian
        yield 0.5
        if method == "bayes":
            posterior = posteriors.Bayes(guide, tile, problem, statistics)
        elif method == "prior":
            posterior = posteriors.Prior(initial, tile, description.without_stacks())
        elif method == "dps":
            linear = problem.linearised_about(guide) if exact else problem
            posterior = posteriors.Dps(initial, tile, description.without_stacks(), linear, how)
        else:
            work = posteriors.Diffusion.prepare(network, initial, tile, description)
            posterior = yield from relay(work, lambda share: (1 + share) / 2)
    model, start = (posteriors.as_members(cube[None])[0].cpu().numpy() for cube in (guide, problem.initial))
    return Prepared(posterior, model, start)


def _one_model(method: str, how: Inversion, gaussian: Gaussian, exact: bool) -> Generator[float, None, Tensor]:
    """The default weights follow from the estimated noise and contrasts."""
    problem, initial = gaussian.problem, gaussian.problem.initial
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
    return model
