"""Write training examples to disk, a process to a core."""

import multiprocessing
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor

from velostudio.engine.device import reuse_freed_memory
from velostudio.engine.progress import Progress
from velostudio.engine.training.team import rank, team_size, wait_for_all

Maker = Callable[[np.random.Generator, int], dict[str, Tensor]]
"""From an example's generator and number to its tensors."""

_makers: list[Maker] = []


def write_examples(make: Maker, seed: int, paths: Mapping[int, Path]) -> Iterator[Progress]:
    """Those that are missing. `paths` are by the examples' numbers."""
    missing = {n: path for n, path in paths.items() if n % team_size() == rank() and not path.exists()}
    pool = ProcessPoolExecutor(torch.get_num_threads(), multiprocessing.get_context("spawn"), _start, (make,))
    try:
        for done, _ in enumerate(pool.map(_write, missing.values(), missing, [seed] * len(missing)), 1):
            yield Progress("Making examples", done / len(missing))
    finally:
        pool.shutdown(cancel_futures=True)
    wait_for_all()


def _start(make: Maker) -> None:
    torch.set_num_threads(1)
    reuse_freed_memory()
    _makers.append(make)


def _write(path: Path, number: int, seed: int) -> None:
    tensors = _makers[0](np.random.default_rng([seed, number]), number)
    partial = path.with_suffix(".partial")
    partial.write_bytes(save({name: tensor.contiguous() for name, tensor in tensors.items()}))
    partial.replace(path)
