"""Decide how to tile a run, foresee what it will take, and refuse what cannot fit."""

import functools
import hashlib
import math
import shutil
import tempfile
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import torch
from torch import Tensor

from velostudio.engine.device import best_device, free_device_memory, network_precision
from velostudio.engine.tiles import Tile, cover_within
from velostudio.survey.ensemble import member_type, result_bytes
from velostudio.survey.errors import InputError
from velostudio.survey.resources import Estimate, Resources
from velostudio.survey.scratch import LARGEST_IN_MEMORY

LONGEST_AXIS = 16_384
MOST_MOSAICS = 4
"""Each member of a tiled batch is a whole cube of scratch space until its last tile is in."""
_LARGEST_TILE_BYTES = 2.1e9
"""A larger tile would gain little, and results would then differ between machines."""
_PROGRAM_BYTES = 0.5e9
_OVERLAP = 16
_REFERENCE_SPEED = 1.0e12
_LARGEST_HASHED_WEIGHTS = 10**8


def plan_tiles(name: str, shape: Sequence[int], bytes_a_cell: float, resources: Resources) -> list[Tile]:
    spare = min(resources.budget - _PROGRAM_BYTES, 0.8 * free_device_memory())
    if shape[0] > LONGEST_AXIS:
        raise InputError(f"{name}: it has {shape[0]:,} samples a trace, and the limit is {LONGEST_AXIS:,}; resample it")
    tiles = cover_within(shape, int(max(min(spare, _LARGEST_TILE_BYTES), 1) / bytes_a_cell), _OVERLAP)
    if (needed := memory_for(tiles, shape[0], bytes_a_cell)) > 1.1 * resources.budget:
        raise InputError(
            f"{name}: even its smallest tile needs {needed / 1e9:.1f} GB, and the budget is "
            f"{resources.budget / 1e9:.1f} GB; raise it (--memory), or crop the traces"
        )
    return tiles


def memory_for(tiles: Sequence[Tile], rows: int, bytes_a_cell: float) -> float:
    return _PROGRAM_BYTES + bytes_a_cell * rows * max(math.prod(tile.shape) for tile in tiles)


def cells_in(tiles: Sequence[Tile], rows: int) -> int:
    """Overlaps count twice."""
    return rows * sum(math.prod(tile.shape) for tile in tiles)


@functools.cache
def operations_a_second() -> float:
    """Of a convolution, here and now."""
    device = best_device()
    x = torch.zeros(64 if device.type == "cuda" else 2, 128, 48, 48, device=device, dtype=network_precision(device))
    x, weight, times = x.to(memory_format=torch.channels_last), x.new_zeros(128, 128, 3, 3), []
    for _ in range(5):
        began = time.perf_counter()
        float(torch.nn.functional.conv2d(x, weight, padding=1)[0, 0, 0, 0])
        times.append(time.perf_counter() - began)
    return 2 * weight.numel() * x[:, 0].numel() / min(times)


def seconds_here(on_reference: float) -> float:
    """From the time on the machine of the docs' measurements. Only part of it follows the speed of convolutions."""
    return on_reference * (_REFERENCE_SPEED / operations_a_second()) ** 0.6


def checked_estimate(
    seconds: float, memory: float, shelf: float, shape: tuple[int, ...], members: int, resources: Resources
) -> Estimate:
    """`shelf` is the bytes of the tiles' posteriors, and `shape` one member's."""
    cells, scratch = math.prod(shape), Path(tempfile.gettempdir())
    stored = members * cells * member_type(shape).itemsize
    cube = 4 * cells if cells > LARGEST_IN_MEMORY else 0
    working, summaries = shelf + (7 + min(members, MOST_MOSAICS)) * cube, 5 * cube
    needs = [(scratch, working + stored)]
    if folder := resources.folder:
        # The members are kept there until the result is whole beside them. By then only its summaries are in scratch.
        kept, result = sum(file.stat().st_size for file in folder.glob("members-*")), result_bytes(shape, members)
        together = folder.parent.stat().st_dev == scratch.stat().st_dev
        needs = [
            (folder.parent, stored - kept + max(together * working, result + together * summaries)),
            (scratch, working),
        ]
    for place, needed in needs:
        if needed > (free := shutil.disk_usage(place).free):
            raise InputError(
                f"{place}: not enough disk space: the run needs {needed / 1e6:,.0f} MB and {free / 1e6:,.0f} MB is "
                "free; ask for fewer members, or move the output or the temporary folder (TMPDIR)"
            )
    return Estimate(seconds, memory, stored + working)


class Fingerprint:
    """Of everything that decides a run's members."""

    def __init__(self, weights: Path, *settings: object) -> None:
        about = weights.stat()
        contents = (
            weights.read_bytes() if about.st_size < _LARGEST_HASHED_WEIGHTS else (about.st_size, about.st_mtime_ns)
        )
        self._digests = {-1: _digest(version("velostudio"), settings, contents)}

    def add(self, tile: int, *parts: object) -> None:
        self._digests[tile] = _digest(*parts)

    def __str__(self) -> str:
        return _digest(sorted(self._digests.items()))[:16]


def _digest(*parts: object) -> str:
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, Tensor):
            total.update(part.cpu().contiguous().numpy().data)
        else:
            total.update(part if isinstance(part, bytes) else repr(part).encode())
    return total.hexdigest()
