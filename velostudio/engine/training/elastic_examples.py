"""Training examples for the elastic prior: a section, its stacks, and the product's Gaussian inversion of them."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from velostudio.engine.device import network_precision
from velostudio.engine.elastic.description import Description, describe
from velostudio.engine.elastic.gaussian import Gaussian
from velostudio.engine.elastic.reflection import Modelling, Problem, needs_zoeppritz
from velostudio.engine.elastic.sampler import ElasticSampler
from velostudio.engine.elastic.spectra import Filter
from velostudio.engine.elastic.statistics import DOUBT_OF_GIVEN_TREND, DOUBT_OF_WELL_TREND, estimate
from velostudio.engine.filters import smooth
from velostudio.engine.networks.elastic import ElasticNetwork
from velostudio.engine.training.elastic_geology import random_section
from velostudio.engine.training.fields import log_uniform, random_field, white_noise
from velostudio.engine.training.loop import Draw

ROWS, TRACES = 128, 96
_HALF_WAVELET = 24


def random_wavelets(rng: np.random.Generator, count: int) -> Tensor:
    """Ricker or Butterworth, from nearly a spike to a period of 16 samples, and often longer on the far stacks."""
    frequency, period = np.fft.rfftfreq(128), log_uniform(rng, 3.5, 16)
    ratio = frequency * period * np.linspace(1, rng.choice([1, rng.uniform(1, 1.4)]), count)[:, None]
    kind = rng.random()
    if kind < 0.4:
        amplitude = ratio**2 * np.exp(-(ratio**2))
    elif kind < 0.75:
        low_cut = (ratio / rng.uniform(0.15, 0.55)) ** rng.uniform(3, 8)
        amplitude = np.sqrt(low_cut / (1 + low_cut) / (1 + (ratio / 1.4) ** rng.uniform(6, 14)))
    else:
        amplitude = np.exp(-((frequency * rng.uniform(0, 1.8) ** 2) ** 2)) * np.ones_like(ratio)
    taps = np.roll(np.fft.irfft(amplitude), _HALF_WAVELET, axis=1)[:, : 2 * _HALF_WAVELET + 1]
    return torch.tensor(taps / taps.max(axis=1, keepdims=True), dtype=torch.float32)


def random_problem(truth: Tensor, rng: np.random.Generator, from_wells: bool = False) -> Problem:
    count, shape = rng.choice([2, 3, 4, 5], p=[0.08, 0.64, 0.2, 0.08]), truth.shape[1:]
    angles = np.linspace(rng.uniform(2, 12), rng.uniform(24, 42), count) + rng.normal(0, 1.5, count)
    modelling = Modelling.about(truth, torch.tensor(angles).float().deg2rad(), random_wavelets(rng, count))
    if rng.random() < 0.65:
        signal = modelling.exact(truth)
    else:
        # Real amplitudes follow no formula exactly; a wrong Vs/Vp stands in for that.
        signal = replace(modelling, ratio=torch.full(shape, float(modelling.ratio.mean()) * rng.uniform(0.88, 1.12)))(
            truth
        )
    widths = [rng.choice([0, rng.uniform(0.3, 1.3)]), *[rng.choice([0, rng.uniform(0.3, 1)])] * 2]
    noise = smooth(white_noise(rng, signal.shape), [0, *widths])
    if rng.random() < 0.3:
        clutter = modelling(smooth(white_noise(rng, truth.shape), [0, 0, *[log_uniform(rng, 0.5, 3)] * 2]))
        noise = rng.uniform(0.1, 1) * noise / noise.std() + clutter / clutter.std()
    levels = log_uniform(rng, 0.08, 1) * torch.tensor(rng.lognormal(0, 0.25, (count, 1, 1, 1))).float()
    initial = _initial_model(truth, rng, from_wells)
    stacks = signal + levels * noise * signal.std() / noise.std()
    return Problem(stacks, initial, Modelling.about(initial, modelling.angles, modelling.wavelets))


def _initial_model(truth: Tensor, rng: np.random.Generator, from_wells: bool) -> Tensor:
    shape = truth.shape[1:]
    vertical, lateral = log_uniform(rng, 4, 16), log_uniform(rng, 25, 150) if from_wells else log_uniform(rng, 4, 30)
    broad = torch.stack([random_field(rng, shape, (rng.uniform(20, 60), 60, 60)) for _ in range(3)])
    fine = torch.stack([random_field(rng, shape, [rng.uniform(2, 6)] * 3) for _ in range(3)])
    wrong = (log_uniform(rng, 0.01, 0.05) if from_wells else log_uniform(rng, 0.001, 0.015)) * broad
    wrong = torch.tensordot(torch.tensor([[1, 0, 0], [1.2, 0.6, 0], [0.25, 0, 0.3]]), wrong, 1)
    return smooth(truth, [0, vertical, lateral, lateral]) + wrong + rng.uniform(0, 0.004) * fine


def elastic_example(truth: Tensor, rng: np.random.Generator) -> dict[str, Tensor]:
    """A `Description`'s fields, and as `error` what the Gaussian mean lacks of the truth, in its unit."""
    from_wells = rng.random() < 0.15
    problem = random_problem(truth, rng, from_wells)
    statistics = estimate([problem], trend_doubt=DOUBT_OF_WELL_TREND if from_wells else DOUBT_OF_GIVEN_TREND)
    description = describe(Gaussian(problem, statistics), needs_zoeppritz(problem.modelling.angles))
    error = (truth - problem.initial) / description.unit - description.mean
    return {**vars(description), "sections": description.sections.half(), "error": error.half()}


def procedural_elastic_example(rng: np.random.Generator, _: int) -> dict[str, Tensor]:
    return elastic_example(random_section(rng, ROWS, TRACES), rng)


def demo_stacks(
    rng: np.random.Generator, shape: tuple[int, int, int], angles: list[float]
) -> tuple[np.ndarray, np.ndarray]:
    """A model in m/s and kg/m3, and its noisy stacks under a Ricker wavelet."""
    truth = random_section(rng, shape[0], shape[2], shape[1])
    phase = (math.pi * torch.arange(-_HALF_WAVELET, _HALF_WAVELET + 1) / 9) ** 2
    wavelets = ((1 - 2 * phase) * torch.exp(-phase) * (phase < 50)).expand(len(angles), -1)
    signal = Modelling.about(truth, torch.tensor(angles).deg2rad(), wavelets).exact(truth)
    noise = smooth(white_noise(rng, signal.shape), [0, 0.9, 0.5, 0.5])
    return truth.exp().numpy(), (signal + 0.25 * noise * signal.std() / noise.std()).numpy()


def read_elastic_example(path: Path, device: torch.device) -> tuple[Description, Tensor]:
    fields = load_file(path, device=str(device))
    error = fields.pop("error")
    return Description(**fields), error


class ElasticObjective:
    """The log of the squared error, which weighs quiet and violent sections alike, and a likelihood for the spread."""

    def __init__(self, network: ElasticNetwork, paths: list[Path], device: torch.device) -> None:
        self.network, self.device, self.first = network, device, paths[0]
        self.examples = [read_elastic_example(path, torch.device("cpu")) for path in paths]

    def __call__(self, draw: Draw) -> Tensor:
        pieces, freedoms = zip(*map(self._noised, draw.each), strict=True)
        noisy, clean, angle, sections, summary = (torch.stack(group) for group in zip(*pieces, strict=True))
        cosine, sine = angle.cos()[:, None, None, None], angle.sin()[:, None, None, None]
        correction, log_spread = self.network(
            cosine * noisy, angle.cos() ** 2, sections.to(network_precision(self.device)), summary
        )
        allowed = torch.stack(
            [free(x[:, :, None], ROWS)[:, :, 0] for free, x in zip(freedoms, correction, strict=True)]
        )
        miss = (cosine * noisy - clean) / sine + allowed
        surprise = ((miss.abs() + 0.005) * torch.exp(-log_spread)).detach().clamp(max=12)
        likelihood = (1 - surprise) * (log_spread - log_spread.detach())
        return (miss.square().mean(dim=(2, 3)) + 0.003).log().mean() + 0.15 * likelihood.mean()

    def picture(self, draw: Draw) -> tuple[Tensor, Tensor]:
        """Of Vp's departure from the initial model."""
        description, error = read_elastic_example(self.first, self.device)
        correction, _ = ElasticSampler(self.network, description, torch.float32).first_step
        return (description.mean + error)[0, :, 0].float(), (description.mean + correction)[0, :, 0]

    def _noised(self, rng: np.random.Generator) -> tuple[list[Tensor], Filter]:
        description, error = self.examples[rng.integers(len(self.examples))]
        clean, kind = error.float(), rng.random()
        if kind < 0.12:
            description, clean = description.without_stacks(), clean + description.mean
        # Pure noise gets the most practice, since the first step sets the ensemble's centre.
        angle = torch.tensor((1 if kind > 0.55 else rng.uniform(0.1, 0.95)) * math.pi / 2)
        colour, freedom = (
            Filter(t.to(self.device), (1, TRACES)) for t in (description.posterior_root, description.freedom)
        )
        flips = [-1] if rng.random() < 0.5 else []
        clean, sections = (x.flip(flips)[:, :, 0].to(self.device) for x in (clean, description.sections))
        noisy = clean
        if kind <= 0.55:
            noise = colour(white_noise(rng, (3, colour.rows, 1, TRACES)).to(self.device), ROWS)[:, :, 0]
            noisy = angle.cos() * clean + angle.sin() * noise
        return [noisy, clean, angle.to(self.device), sections, description.summary.to(self.device)], freedom
