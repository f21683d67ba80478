"""The whole of training: make examples, fit the refiner, fit the denoiser, set the spread."""

from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

import torch

from velostudio.engine.building.windows import descend
from velostudio.engine.device import best_device
from velostudio.engine.networks.compact import CompactNetwork, CompactSampler
from velostudio.engine.progress import Progress, finish
from velostudio.engine.training.examples import example_paths, write_examples
from velostudio.engine.training.loop import optimise
from velostudio.engine.training.objectives import DenoiserObjective, RefinerObjective, read_example
from velostudio.engine.training.settings import TrainingSettings

_MOST_HELD_OUT = 128
_MOST_FOR_DENOISER = 640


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
    """The factor by which the sampled fields must grow for their P10 to P90 to hold 80 % of the truth."""
    needed = []
    for number, path in enumerate(paths[:48]):
        features, error = read_example(path, device)
        refinement = network.refine(features)
        sampler = CompactSampler(network, refinement.conditions, refinement.correction, refinement.spread)
        known_rows = int((~features.unknown[:, 0, 0]).sum())
        ny, nx = error.shape[1:]
        fields = finish(descend(sampler, known_rows, len(error), number, range(19)))
        # Of 19 members, the second and the last but one are P10 and P90.
        low, high = fields[:, known_rows:, :ny:3, :nx:3].sort(dim=0).values[[1, -2]]
        truth = ((error - refinement.correction) / refinement.spread)[known_rows:, ::3, ::3]
        edge = torch.where(truth > 0, high, -low).clamp(min=1e-3)
        needed.append((truth.abs() / edge).flatten())
    return float(torch.cat(needed).quantile(0.8))
