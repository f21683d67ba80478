"""Train a published network for a set time, in a process of its own so that its memory can be told."""

import multiprocessing
import time
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import psutil
from safetensors import safe_open

from velostudio.engine.progress import Progress
from velostudio.engine.training.settings import Source, TrainingRequest, TrainingSettings
from velostudio.project.training import training_steps

_TRIAL_STEPS = 8


@dataclass(frozen=True)
class Trained:
    weights: Path
    settings: TrainingSettings
    parameters: int
    seconds_a_step: float
    memory: float


def _train(settings: TrainingSettings, sources: Sequence[Source], weights: Path, seconds: float) -> Trained:
    """A short trial finds how many steps fit, and the run then goes on from it."""
    gaps: list[float] = []
    memory = 0
    for _ in range(2):
        settings = replace(
            settings, steps=max(round(seconds / np.median(gaps)), _TRIAL_STEPS) if gaps else _TRIAL_STEPS
        )
        times = []
        for event in training_steps(TrainingRequest(settings, sources), weights):
            times += [time.perf_counter()] * event.stage.startswith("Training")
            memory = max(memory, psutil.Process().memory_info().rss)
        gaps += np.diff(times).tolist()
    with safe_open(weights, "numpy") as file:
        parameters = sum(np.prod(file.get_slice(name).get_shape()) for name in file.keys())  # noqa: SIM118
    return Trained(weights, settings, int(parameters), float(np.median(gaps)), memory)


def train_for(
    seconds: float, settings: TrainingSettings, sources: Sequence[Source], folder: Path
) -> Generator[Progress, None, Trained]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        began = time.monotonic()
        training = pool.submit(_train, settings, sources, folder / f"{settings.network}.safetensors", seconds)
        while not wait([training], 0.5).done:
            yield Progress(f"Training {settings.network}", min((time.monotonic() - began) / seconds, 1))
        return training.result()
