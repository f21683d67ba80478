"""The processes that `torchrun` starts. Without it, the team is this one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed

from velostudio.engine.device import best_device


def rank() -> int:
    return int(os.environ["RANK"]) if distributed.is_torchelastic_launched() else 0


def team_size() -> int:
    return int(os.environ["WORLD_SIZE"]) if distributed.is_torchelastic_launched() else 1


def wait_for_all() -> None:
    if team_size() > 1:
        distributed.barrier()


@contextmanager
def joined() -> Iterator[torch.device]:
    """Gives this process's device."""
    device = best_device()
    if team_size() == 1:
        yield device
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    # The others wait while the first one validates or makes examples.
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timedelta(hours=6))
    try:
        yield device
    finally:
        distributed.destroy_process_group()
