"""How each method makes the members of one tile."""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from velostudio.engine.device import network_precision
from velostudio.engine.diffusion.ddim import Noise, sample_ddim
from velostudio.engine.diffusion.noise import WHITE, CorrelatedNoise
from velostudio.engine.diffusion.schedules import even_angles
from velostudio.engine.elastic.description import Description
from velostudio.engine.elastic.gaussian import Gaussian
from velostudio.engine.elastic.reflection import Problem
from velostudio.engine.elastic.sampler import ElasticSampler
from velostudio.engine.elastic.spectra import padded_rows
from velostudio.engine.elastic.statistics import Statistics
from velostudio.engine.filters import smooth
from velostudio.engine.networks.elastic import ElasticNetwork
from velostudio.engine.progress import relay, share_of
from velostudio.engine.tiles import Tile
from velostudio.survey.settings import Inversion

_LARGEST_RATIO = math.log(1 / math.sqrt(2))
"""Of Vs to Vp, at which Poisson's ratio is zero."""
_PILOT_PAIRS, _PILOT_SEED = (8, 3), 2**31
_GAIN_WIDTHS = (0, 2, 3, 3)
_PRIOR_STEPS, DPS_STEPS = 12, 30
_DPS_GUIDANCE, _DPS_WARM_START = 1.0, 0.6


def as_members(models: Tensor) -> Tensor:
    """From (member, property, time, ...) logs to (member, time, property, ...) values that rock can have."""
    vp, vs, density = models.clamp(math.log(50), math.log(20_000)).unbind(1)
    return torch.stack([vp, vs.minimum(vp + _LARGEST_RATIO), density], dim=2).exp_()


def white_noise(like: Tensor, channels: int, tile: Tile, seed: int, numbers: Sequence[int]) -> Noise:
    """For a `Filter` to colour."""
    source = CorrelatedNoise((channels * padded_rows(like.shape[1]), *like.shape[2:]), WHITE, like.device, tile)
    return lambda step: source.for_members(numbers, seed, step).unflatten(1, (channels, -1))


@dataclass
class Single:
    """One model, with no spread."""

    centre: Tensor
    tile: Tile

    @property
    def bytes_a_member(self) -> float:
        return 60.0 * self.centre.numel()

    def members(self, network: Any, seed: int, numbers: Sequence[int]) -> Generator[float, None, Tensor]:
        yield 1.0
        return as_members(self.centre[None])


@dataclass
class Bayes(Single):
    problem: Problem
    statistics: Statistics

    def members(self, network: Any, seed: int, numbers: Sequence[int]) -> Generator[float, None, Tensor]:
        gaussian, drawn = Gaussian(self.problem, self.statistics.on_cpu()), {}
        for pair in sorted({number // 2 for number in numbers}):
            white = white_noise(self.centre, 3 + len(self.problem.stacks), self.tile, seed, [2 * pair])
            drawn[pair] = gaussian.perturbation(white(0)[0])
            yield len(drawn) / len(numbers)
        return as_members(torch.stack([self.centre + (-1) ** number * drawn[number // 2] for number in numbers]))


@dataclass
class Prior(Single):
    """The network's samples about the initial model, with no regard to the stacks' reflections."""

    description: Description

    def sampler(self, network: ElasticNetwork) -> ElasticSampler:
        return ElasticSampler(network, self.description, network_precision(self.centre.device))

    def members(self, network: Any, seed: int, numbers: Sequence[int]) -> Generator[float, None, Tensor]:
        white = white_noise(self.centre, 3, self.tile, seed, [2 * number for number in numbers])
        samples = yield from self.sampler(network).sample(white, _PRIOR_STEPS)
        return as_members(self.centre + self.description.unit * samples)


@dataclass
class Diffusion(Prior):
    """A member is the network's estimate of the mean, plus a sample's departure scaled to the error that it expects."""

    first_step: tuple[Tensor, Tensor]
    drift: Tensor
    gain: Tensor

    @classmethod
    def prepare(
        cls, network: ElasticNetwork, initial: Tensor, tile: Tile, description: Description
    ) -> Generator[float, None, "Diffusion"]:
        sampler = ElasticSampler(network, description, network_precision(initial.device))
        correction, error = sampler.first_step
        # A cube has more neighbours to average over than a line.
        pairs, drift, sampled = (
            _PILOT_PAIRS[len(sampler.directions) - 1],
            torch.zeros_like(error),
            torch.zeros_like(error),
        )
        for pair in range(pairs):
            white = white_noise(initial, 3, tile, _PILOT_SEED, (2 * pair, 2 * pair + 1))
            first, mirrored = yield from relay(sampler.sample(white), partial(share_of, pair, pairs))
            drift += (first + mirrored) / (2 * pairs)
            sampled += (first - mirrored).abs() / (2 * pairs)
        gain = smooth(error, _GAIN_WIDTHS) / smooth(sampled, _GAIN_WIDTHS)
        centre = initial + description.unit * (description.mean + correction)
        return cls(centre, tile, description, sampler.first_step, drift, gain * description.unit)

    def departures(self, network: ElasticNetwork, seed: int, numbers: Sequence[int]) -> Generator[float, None, Tensor]:
        sampler = self.sampler(network)
        sampler.first_step = self.first_step
        return self.gain * (
            (yield from sampler.sample(white_noise(self.centre, 3, self.tile, seed, numbers))) - self.drift
        )

    def members(self, network: Any, seed: int, numbers: Sequence[int]) -> Generator[float, None, Tensor]:
        return as_members(self.centre + network.spread_gain * (yield from self.departures(network, seed, numbers)))


@dataclass
class Dps(Prior):
    """As Dixit et al. write it: after each step of the prior, one down the misfit's gradient."""

    problem: Problem
    how: Inversion

    def members(self, network: Any, seed: int, numbers: Sequence[int]) -> Generator[float, None, Tensor]:
        how, problem, unit, sampler = self.how, self.problem, self.description.unit, self.sampler(network)
        count, share = how.steps or DPS_STEPS, how.warm_start or _DPS_WARM_START
        alpha_bars = even_angles(round(count / share))[-count:]
        rate = (_DPS_GUIDANCE if how.guidance is None else how.guidance) / self._curvature()
        noise = sampler.coloured(white_noise(self.centre, 3, self.tile, seed, [2 * number for number in numbers]))
        gradients: list[Tensor] = []

        def denoise(x: Tensor, step: int) -> Tensor:
            with torch.enable_grad():
                clean = sampler.denoise(x := x.detach().requires_grad_(), alpha_bars[step], step)
                misfits = [
                    (problem.modelling(unit * each) * problem.live - problem.unexplained).square().sum()
                    for each in clean
                ]
                (gradient,) = torch.autograd.grad(torch.stack(misfits).sum() * rate / 2, x)
            # A step longer than the prior's own deviation would only diverge.
            gradients.append(gradient / gradient.square().mean(dim=(1, 2, 3, 4), keepdim=True).sqrt().clamp(min=1))
            return clean.detach()

        def started(step: int) -> Tensor:
            # The warm start is the initial model, which is zero here, noised to the first level.
            return noise(step) * (1 if step else math.sqrt(1 - alpha_bars[0]))

        eta = 1 if how.eta is None else how.eta
        samples = yield from sample_ddim(denoise, started, alpha_bars, eta, lambda x, _: x - gradients.pop())
        return as_members(self.centre + unit * samples)

    def _curvature(self) -> float:
        """The misfit's largest, by power iteration. A guidance weight of 1 is the step that suits it."""
        unit, operator = self.description.unit, self.problem.modelling
        x = torch.randn(self.centre.shape, generator=torch.Generator().manual_seed(0)).to(self.centre)
        for _ in range(12):
            x = unit * operator.adjoint(operator(unit * x / x.norm()))
        return float(x.norm())
