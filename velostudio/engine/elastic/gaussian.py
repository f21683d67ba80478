"""The posterior under a Gaussian prior and a linear operator (Buland and Omre, 2003), with lateral continuity."""

import math
from functools import cached_property

import torch
from torch import Tensor

from velostudio.engine.elastic.reflection import Problem
from velostudio.engine.elastic.spectra import Filter, band_centres, bands_of, matrix_power, padded_rows
from velostudio.engine.elastic.statistics import Statistics
from velostudio.engine.solvers import solve

_MOST_STEPS, _TOLERANCE = 40, 0.02


class Gaussian:
    """Its models are departures from the initial one. Its tables are (frequency, band, output, input)."""

    def __init__(self, problem: Problem, statistics: Statistics) -> None:
        self.problem, self.statistics, self.device = problem, statistics, problem.stacks.device
        self.rows, self.traces = problem.stacks.shape[1], problem.stacks.shape[2:]
        self.padded = padded_rows(self.rows)
        self.modelling = problem.modelling.with_margin(self.padded - self.rows)
        frequencies = 2 * math.pi * torch.fft.rfftfreq(self.padded, dtype=torch.float64)
        power, gain, self.noise = statistics.spectra(problem.modelling, frequencies, band_centres().double())
        self.power, self.mixing = power[..., None, None], (gain @ statistics.rock)[:, None]
        self.phase = torch.exp(1j * self.modelling.responses(frequencies.to(problem.stacks)).angle()).cpu()[:, None]
        self.share = torch.bincount(bands_of(self.traces, power.device).flatten(), minlength=power.shape[1]).double()
        self.share /= self.share.sum()

    def filter(self, table: Tensor) -> Filter:
        return Filter(table.to(self.device), self.traces)

    def deviation(self, root: Tensor) -> Tensor:
        """Of each property, in white noise that has been through the table `root`."""
        return (self.share @ root.square().sum(dim=3).mean(dim=0)).sqrt().float().to(self.device)

    @cached_property
    def prior_root(self) -> Tensor:
        return self.power.sqrt() * self.statistics.rock

    @cached_property
    def unresolved(self) -> Tensor:
        """The share of the prior's deviation that the stacks leave, between the rock's independent components."""
        information = self.power * (self.mixing.mT / self.noise[..., None, :]) @ self.mixing
        return matrix_power(torch.eye(3) + information, -0.5)

    def _stack_precision(self, power: Tensor, noise: Tensor) -> Filter:
        covariance = power * (self.mixing @ self.mixing.mT) + torch.diag_embed(noise)
        return self.filter(self.phase[..., None] * torch.linalg.inv(covariance) * self.phase[..., None, :].conj())

    @cached_property
    def _filters(self) -> tuple[Filter, Filter, Filter]:
        prior = self.filter(self.prior_root @ self.prior_root.mT)
        return prior, self.filter(torch.diag_embed(self.noise)), self._stack_precision(self.power, self.noise)

    def mean_given(self, data: Tensor, tolerance: float = _TOLERANCE) -> Tensor:
        """Solved among the stacks' samples, where dead traces, the ends and a varying Vs/Vp are all exact."""
        (prior, noise, precision), live = self._filters, self.problem.live

        def covariance(weights: Tensor) -> Tensor:
            return (self.modelling(prior(self.modelling.adjoint(weights))) + noise(weights, self.rows)) * live

        steps = round(_MOST_STEPS * math.log(tolerance) / math.log(_TOLERANCE))
        weights = solve(covariance, data * live, steps, tolerance, lambda x: precision(x, self.rows) * live)
        return prior(self.modelling.adjoint(weights))

    def perturbation(self, white: Tensor, tolerance: float = _TOLERANCE) -> Tensor:
        """A draw from the posterior less its mean, from white noise for each property and then for each stack."""
        model = self.filter(self.prior_root)(white[:3])
        data = self.modelling(model) + self.filter(torch.diag_embed(self.noise.sqrt()))(white[3:], self.rows)
        return (model - self.mean_given(data, tolerance))[:, : self.rows]

    def trace_by_trace(self, data: Tensor) -> Tensor:
        """Roughly the mean, were the traces independent. It keeps the dips and faults that continuity smooths away."""
        power = (self.power[..., 0, 0] @ self.share)[:, None, None, None].expand_as(self.power)
        noise = self.share @ self.noise
        weights = self._stack_precision(power, (noise + 0.3 * noise.mean(dim=0))[:, None])(data, self.rows)
        return self.filter(power * (self.statistics.rock @ self.statistics.rock.T))(
            self.modelling.adjoint(weights), self.rows
        )

    def fit(self, exact: bool) -> tuple[Tensor, Tensor]:
        """The mean, and what it leaves of the stacks. `exact` allows for what Aki-Richards misses of Zoeppritz."""
        problem = self.problem
        data = problem.unexplained
        mean = self.mean_given(data)
        if exact:
            data = problem.linearised_about(problem.initial + mean[:, : self.rows]).unexplained
            mean = self.mean_given(data)
        return mean[:, : self.rows], (data - self.modelling(mean)) * problem.live
