"""The whole of training: make examples, fit the refiner, fit the denoiser, set the spread."""

from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

import torch

from velostudio.engine.device import best_device
from velostudio.engine.networks.compact import CompactNetwork
from velostudio.engine.networks.sampler import CompactSampler
from velostudio.engine.progress import Progress, finish
from velostudio.engine.training.examples import example_paths, write_examples
from velostudio.engine.training.loop import optimise
from velostudio.engine.training.objectives import DenoiserObjective, RefinerObjective, read_example
from velostudio.engine.training.settings import TrainingSettings

_MOST_HELD_OUT = 128
_MOST_FOR_DENOISER = 512
_MOST_FOR_CALIBRATION = 96


def train(settings: TrainingSettings, folder: Path) -> Generator[Progress, None, CompactNetwork]:
    """Examples and checkpoints go in `folder`; with the same one, a stopped run goes on where it was."""
    device, seed = best_device(), settings.seed
    for count in write_examples(folder, seed, settings.examples):
        yield Progress("Making examples", count / settings.examples)
    paths = example_paths(folder, seed, settings.examples)
    held_out = min(_MOST_HELD_OUT, len(paths) // 4)
    torch.manual_seed(seed)
    network = CompactNetwork().to(device)

    def fit(name: str, objective: RefinerObjective | DenoiserObjective, steps: int) -> Iterator[Progress]:
        checkpoint = folder / f"{name}-{seed}-{settings.examples}-{settings.steps}.checkpoint"
        for step, loss in optimise(getattr(network, name), objective, steps, seed, checkpoint):
            yield Progress(f"Training the {name}", step / steps, f"loss {loss:.4f}")

    yield from fit("refiner", RefinerObjective(network.refiner, paths[:-held_out], device), settings.steps)
    seen = paths[:-held_out][-_MOST_FOR_DENOISER:]
    yield from fit("denoiser", DenoiserObjective(network, seen, device), settings.denoiser_steps)
    yield Progress("Calibrating the spread", 0)
    network.spread_gain = _spread_gain(network, paths[-held_out:], device)
    yield Progress("Calibrating the spread", 1, f"gain {network.spread_gain:.2f}")
    return network


def _spread_gain(network: CompactNetwork, paths: Sequence[Path], device: torch.device) -> float:
    """How much of the broad fields the members need for their P10 to P90 to hold 80 % of the truth."""
    cells = []
    for number, path in enumerate(paths[:_MOST_FOR_CALIBRATION]):
        features, error = read_example(path, device)
        refinement = network.refine(features)
        known_rows = int((~features.unknown[:, 0, 0]).sum())
        sampler, members = CompactSampler(network.denoiser, refinement.conditions, known_rows), range(9)
        truth = (error - refinement.correction) / refinement.spread
        cubes = torch.cat([finish(sampler.fields(number, members)), sampler.broad_fields(number, members), truth[None]])
        cells.append(cubes[:, known_rows:].flatten(1)[:, :: 1 + truth.numel() // 5000])
    fields, broad, truth = torch.cat(cells, dim=1).split(9)

    def miss(gain: float) -> float:
        # Of nine members, the lowest and the highest are P10 and P90.
        low, high = (fields + gain * broad).aminmax(dim=0)
        return abs(float(((low <= truth) & (truth <= high)).float().mean()) - 0.8)

    return min((step / 50 for step in range(101)), key=miss)
