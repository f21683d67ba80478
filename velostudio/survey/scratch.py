"""Arrays that may be larger than memory: kept in files, and worked on a slab at a time."""

import ctypes
import math
import mmap
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import psutil

Outcome = TypeVar("Outcome")
LARGEST_IN_MEMORY = 2**24
"""Values in one array."""
CACHED_VALUES = 2**17
"""So many, with their temporaries, stay in a core's cache."""
ROWS_AT_ONCE = 24_000_000
"""Values in a slab of rows from a file of traces, each of which costs a pass through the whole file."""
_SLAB_VALUES = 4_000_000
_THREADS = min(os.cpu_count() or 1, 4)
_MOST_RESIDENT = 2.5e9

_large_maps: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
_listing = threading.Lock()
_resident_limit = _MOST_RESIDENT


def mapped(file: Any, dtype: Any, offset: int = 0, shape: Sequence[int] | None = None, mode: Any = "r") -> np.ndarray:
    let_go_of_pages()
    return watched(np.memmap(file, dtype, mode, offset, None if shape is None else tuple(shape)))


def watched(array: np.memmap) -> np.ndarray:
    if array.nbytes > LARGEST_IN_MEMORY and isinstance(array.base, mmap.mmap):
        with _listing:
            _large_maps.add(array.base)
    return np.asarray(array)


def keep_pages_within(budget: float) -> None:
    """From now on, and for the whole process."""
    global _resident_limit
    _resident_limit = min(budget / 2, _MOST_RESIDENT)


def let_go_of_pages() -> None:
    """Pages that have been read count against this process until it hands them back to the system's cache."""
    if _large_maps and hasattr(mmap, "MADV_DONTNEED") and psutil.Process().memory_info().rss > _resident_limit:
        with _listing:
            maps = list(_large_maps)
        for pages in maps:
            # Not mmap's own madvise, which would keep Python's lock from the window for a tenth of a second.
            start = np.frombuffer(pages, np.uint8).ctypes.data
            ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(len(pages)), mmap.MADV_DONTNEED)


def _cuts(shape: Sequence[int], axis: int, values: int) -> list[slice]:
    count = math.ceil(shape[axis] / max(1, values * shape[axis] // max(math.prod(shape), 1)))
    return [slice(number * shape[axis] // count, (number + 1) * shape[axis] // count) for number in range(count)]


def slabs(shape: Sequence[int], axis: int = 0, values: int = _SLAB_VALUES) -> Iterator[slice]:
    """Of equal thickness, and of at most so many values unless they are one cell thick."""
    for slab in _cuts(shape, axis, values):
        yield slab
        let_go_of_pages()


def over_slabs(
    work: Callable[[slice], Outcome], shape: Sequence[int], axis: int = 0, values: int = _SLAB_VALUES
) -> list[Outcome]:
    """What `work` gives for each of the `slabs`. A few threads share them, since NumPy uses only one core."""

    def done(slab: slice) -> Outcome:
        outcome = work(slab)
        let_go_of_pages()
        return outcome

    if len(parts := _cuts(shape, axis, values)) < 2:
        return list(map(done, parts))
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(done, parts))


def scratch_array(shape: Sequence[int], dtype: Any = np.float32) -> np.ndarray:
    """Zeros. A large one is in a file with no name, which is gone when the array is."""
    if math.prod(shape) <= LARGEST_IN_MEMORY:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile(prefix="velostudio-") as file:
        if hasattr(os, "posix_fallocate"):
            # Claimed now, since a full disk met through a memory map would kill the process.
            os.posix_fallocate(file.fileno(), 0, math.prod(shape) * np.dtype(dtype).itemsize)
        return mapped(file, dtype, 0, shape, "r+")


def filled(
    shape: Sequence[int],
    part: Callable[[slice], Any],
    axis: int = 0,
    dtype: Any = np.float32,
    values: int = _SLAB_VALUES,
) -> np.ndarray:
    """An array whose every slab along `axis` is what `part` gives for it."""
    array = scratch_array(shape, dtype)

    def fill(slab: slice) -> None:
        array[(*[slice(None)] * axis, slab)] = part(slab)

    over_slabs(fill, shape, axis, values)
    return array
