"""Bare arrays: .npy, .npz, .mat and raw binary."""

import math
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from velostudio.formats.options import ReadOptions
from velostudio.formats.units import z_unit
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Domain, Grid
from velostudio.survey.scratch import ROWS_AT_ONCE, mapped, slabs, watched
from velostudio.survey.units import FOOT
from velostudio.survey.volume import Volume

VELOCITY_KEYS = ("v3d", "vp", "vel", "velocity", "values")
IMAGE_KEYS = ("seis", "mig", "image", "ref", "values")
DEFAULT_SPACING = 10.0
_UNREADABLE = (ValueError, EOFError, TypeError, MemoryError, zipfile.BadZipFile, zlib.error)


def volume_from_array(name: str, values: Any, options: ReadOptions, spacing: Sequence[float] | None = None) -> Volume:
    """`values` is (z, inline, crossline) or (z, trace). It is in depth unless `options` say otherwise."""
    if values.ndim not in (2, 3) or values.size == 0 or values.dtype.kind not in "fiu":
        raise InputError(f"a volume is a 2D or 3D array of real numbers, not {values.dtype} of shape {values.shape}")
    values = values if values.ndim == 3 else np.asarray(values)[:, None]
    domain: Domain = options.domain or "depth"
    feet = options.unit == "ft"
    length, given = FOOT if feet else 1.0, options.spacing or spacing
    steps = given or [DEFAULT_SPACING] * 3
    grid = Grid.regular(values.shape, (steps[0] * z_unit(domain, feet), steps[1] * length, steps[-1] * length), domain)
    grid = replace(grid, z_start=(options.z_start or 0) * z_unit(domain, feet), datum=options.datum or 0.0, feet=feet)
    grid = replace(grid, live=~(np.isnan(values[0]) & np.isnan(values[-1])), spacing_assumed=given is None)
    return Volume(name, grid, values)


def choose_key(available: Sequence[str], options: ReadOptions, wanted: Sequence[str]) -> str:
    by_name = {key.lower(): key for key in available}
    if options.key and options.key.lower() not in by_name:
        raise InputError(
            f"it has no array named {options.key!r}, only {', '.join(available) or 'ones that are no volumes'}"
        )
    for key in [options.key.lower()] if options.key else wanted:
        if key in by_name:
            return by_name[key]
    if not available:
        raise InputError("it holds no 2D or 3D array")
    if len(available) > 1:
        raise InputError(f"it holds several arrays ({', '.join(available)}); name one (--key)")
    return available[0]


def load_npy(path: Path) -> np.ndarray:
    try:
        return watched(np.lib.format.open_memmap(path, "r"))
    except _UNREADABLE as error:
        raise InputError(f"it is not a whole .npy array of numbers ({error})") from error


def read_npy(path: Path, options: ReadOptions) -> Volume:
    return volume_from_array(path.name, load_npy(path), options)


def load_archive(path: Path) -> dict[str, np.ndarray]:
    """Every array of a .npz or .mat file."""
    if path.suffix.lower() == ".npz":
        try:
            with np.lib.npyio.NpzFile(path.open("rb"), own_fid=True, allow_pickle=False) as archive:
                return {key: np.asarray(archive[key]) for key in archive}
        except _UNREADABLE as error:
            raise InputError(f"it is not a whole .npz archive of numbers ({error})") from error
    import h5py
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    if h5py.is_hdf5(path):
        # Version 7.3 is HDF5 with MATLAB's axes reversed.
        with h5py.File(path) as file:
            return {key: item[()].T for key, item in file.items() if isinstance(item, h5py.Dataset)}
    try:
        return {key: value for key, value in loadmat(path).items() if isinstance(value, np.ndarray)}
    except (*_UNREADABLE, MatReadError, IndexError) as error:
        raise InputError(f"it is not a whole MATLAB file ({error})") from error


def volume_keys(arrays: dict[str, Any]) -> list[str]:
    return [
        key
        for key, array in arrays.items()
        if array.ndim in (2, 3) and array.shape[0] > 3 and array.size > array.shape[0]
    ]


def read_archive(path: Path, options: ReadOptions, wanted: Sequence[str]) -> Volume:
    arrays = load_archive(path)
    keys = volume_keys(arrays)
    key = choose_key(keys, options, wanted)
    spacing = arrays.get("spacing", np.zeros(0)).ravel()
    usable = spacing.dtype.kind in "fiu" and len(spacing) == arrays[key].ndim and bool((spacing > 0).all())
    name = path.name if len(keys) == 1 else f"{path.name} ({key})"
    return volume_from_array(name, arrays[key], options, spacing.tolist() if usable else None)


def map_traces(path: Path, shape: Sequence[int], dtype: str, offset: int = 0) -> np.ndarray:
    """(z, inline, crossline) or (z, trace) from a file that holds one whole trace after another."""
    expected, found = math.prod(shape) * np.dtype(dtype).itemsize, path.stat().st_size - offset
    if expected != found:
        raise InputError(f"a shape of {' x '.join(map(str, shape))} needs {expected:,} bytes, but there are {found:,}")
    return np.moveaxis(mapped(path, dtype, offset, (*shape[1:], shape[0])), -1, 0)


def read_raw(path: Path, options: ReadOptions) -> Volume:
    if options.shape is None:
        raise InputError("raw binary needs its shape as z, inline, crossline (--shape)")
    values = map_traces(path, [int(size) for size in options.shape], ">f4" if options.byte_order == "big" else "<f4")
    return volume_from_array(path.name, values, options)


def write_raw(volume: Volume, path: Path, header: bytes = b"") -> Iterator[float]:
    """Little-endian float32, one trace after another."""
    count = volume.grid.shape[1]
    with path.open("wb") as file:
        file.write(header)
        for inline in range(count):
            file.write(np.ascontiguousarray(volume.read(np.s_[:, inline]).T, "<f4").data)
            yield (inline + 1) / count


def write_npy(volume: Volume, path: Path) -> Iterator[float]:
    with path.open("wb") as file:
        shape = volume.grid.shape
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
        for slab in slabs(shape, values=ROWS_AT_ONCE):
            file.write(np.ascontiguousarray(volume.read(slab), "<f4").data)
            yield slab.stop / shape[0]
