"""Set the shipped networks' spreads on examples that they were not trained on."""

from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor

from velostudio.engine.elastic.posteriors import Diffusion
from velostudio.engine.networks.compact import CompactNetwork
from velostudio.engine.networks.doubt import clues
from velostudio.engine.networks.elastic import ElasticNetwork
from velostudio.engine.networks.sampler import CompactSampler
from velostudio.engine.progress import Progress, finish, relay
from velostudio.engine.tiles import Tile
from velostudio.engine.training.elastic_examples import read_elastic_example
from velostudio.engine.training.objectives import read_example

_MOST_FOR_GAIN = 96
_FEWEST_FOR_DOUBT = 48


def calibrate(network: CompactNetwork, paths: Sequence[Path], device: torch.device) -> Iterator[Progress]:
    def stage(share: float) -> Progress:
        return Progress("Calibrating the spread", share)

    if len(paths) >= _FEWEST_FOR_DOUBT:
        network.doubt = yield from relay(_doubt(network, paths, device), lambda share: stage(share / 3))
    gain = _spread_gain(network, paths[:_MOST_FOR_GAIN], device)
    network.spread_gain = yield from relay(gain, lambda share: stage((1 + 2 * share) / 3))


def _doubt(network: CompactNetwork, paths: Sequence[Path], device: torch.device) -> Generator[float, None, list[float]]:
    """Regress the log of the error's size on the clues. The mean of the log spread is left as it was."""
    rows = []
    for number, path in enumerate(paths):
        features, error = read_example(path, device)
        if features.has_image:
            corrections, log_spread = network.survey(features)
            surplus = ((error - corrections.mean(dim=0)).abs() + 0.005).log() - log_spread
            columns = torch.stack([*clues(features, corrections, log_spread), surplus])[:, features.unknown]
            rows.append(columns[:, :: 1 + columns.shape[1] // 3000].T.cpu().double())
        yield number / len(paths)
    table = torch.cat(rows)
    return torch.linalg.lstsq(table[:, :-1], table[:, -1] - table[:, -1].mean()).solution.tolist()


def _spread_gain(network: CompactNetwork, paths: Sequence[Path], device: torch.device) -> Generator[float, None, float]:
    """How much of the broad fields the members need for their P10 to P90 to hold 80 % of the truth."""
    cells = []
    for number, path in enumerate(paths):
        features, error = read_example(path, device)
        refinement = network.refine(features)
        known_rows = int((~features.unknown[:, 0, 0]).sum())
        sampler, members = CompactSampler(network.denoiser, refinement.conditions, known_rows), range(9)
        truth = (error - refinement.correction) / refinement.spread
        cubes = torch.cat(
            [
                finish(sampler.fields(number, members, finish(sampler.drift()))),
                sampler.broad_fields(number, members),
                truth[None],
            ]
        )
        cells.append(cubes[:, known_rows:].flatten(1)[:, :: 1 + truth.numel() // 5000])
        yield number / len(paths)
    return _best_gain(*torch.cat(cells, dim=1).split(9))


def calibrate_elastic(network: ElasticNetwork, paths: Sequence[Path], device: torch.device) -> Iterator[Progress]:
    """How far to scale the members' departures for their P10 to P90 to hold 80 % of the truth."""
    cells = []
    for number, path in enumerate(paths):
        description, error = read_elastic_example(path, device)
        tile = Tile.spanning((0, 0), error.shape[2:], error.shape[2:])
        # With minus the truth for an initial model, the centre is the estimate's own error.
        posterior = finish(
            Diffusion.prepare(network, -description.unit * (description.mean + error), tile, description)
        )
        departures = finish(posterior.departures(network, number, range(0, 18, 2)))
        cells.append(torch.cat([departures, -posterior.centre[None]]).flatten(1)[:, ::7])
        yield Progress("Calibrating the spread", number / len(paths))
    departures, truth = torch.cat(cells, dim=1).split(9)
    network.spread_gain = _best_gain(torch.zeros_like(departures), departures, truth)


def _best_gain(fixed: Tensor, scaled: Tensor, truth: Tensor) -> float:
    def miss(gain: float) -> float:
        # Of nine members, the lowest and the highest are P10 and P90.
        low, high = (fixed + gain * scaled).aminmax(dim=0)
        return abs(float(((low <= truth) & (truth <= high)).float().mean()) - 0.8)

    return min((step / 50 for step in range(101)), key=miss)
