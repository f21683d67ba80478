"""The whole of training: make examples, fit the refiner, fit the denoiser, set the spread."""

from collections.abc import Callable, Generator, Iterator
from functools import cache, partial
from pathlib import Path

import torch
from torch import Tensor

from velostudio.engine.device import best_device
from velostudio.engine.networks.compact import CompactNetwork
from velostudio.engine.progress import Progress
from velostudio.engine.training.calibration import calibrate
from velostudio.engine.training.examples import example_paths, write_example, write_examples
from velostudio.engine.training.loop import Draw, Plan, is_finished, optimise
from velostudio.engine.training.objectives import DenoiserObjective, RefinerObjective
from velostudio.engine.training.settings import TrainingSettings

_MOST_HELD_OUT = 128
_MOST_FOR_DENOISER = 512


def train(settings: TrainingSettings, folder: Path) -> Generator[Progress, None, CompactNetwork]:
    """Examples and checkpoints go in `folder`; with the same one, a stopped run goes on where it was."""
    device, seed = best_device(), settings.seed
    paths = example_paths(folder, str(seed), settings.examples)
    kept = settings.examples - min(_MOST_HELD_OUT, len(paths) // 4)
    torch.manual_seed(seed)
    network = CompactNetwork().to(device)

    def make(numbers: range) -> Iterator[Progress]:
        return write_examples(partial(write_example, seed), {number: paths[number] for number in numbers})

    def fit(
        name: str, objective: Callable[..., Callable[[Draw], Tensor]], numbers: range, plan: Plan
    ) -> Iterator[Progress]:
        checkpoint = folder / f"{name}-{seed}-{settings.examples}-{settings.steps}.checkpoint"
        if not is_finished(checkpoint, plan.steps):
            yield from make(numbers)
        loss_of = cache(lambda: objective([paths[number] for number in numbers], device))
        for step in optimise(getattr(network, name), lambda draw: loss_of()(draw), plan, checkpoint):
            yield Progress(f"Training the {name}", step.number / plan.steps, f"loss {step.loss:.4f}")

    yield from fit(
        "refiner", partial(RefinerObjective, network.refiner), range(kept), Plan(settings.steps, 4, seed, 1e-3)
    )
    seen = range(kept)[-_MOST_FOR_DENOISER:]
    yield from fit("denoiser", partial(DenoiserObjective, network), seen, Plan(settings.denoiser_steps, 24, seed, 1e-3))
    yield from make(range(kept, len(paths)))
    yield from calibrate(network, list(paths.values())[kept:], device)
    return network
