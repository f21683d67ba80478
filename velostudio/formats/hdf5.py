"""HDF5: our own volumes and horizons, and other programs' datasets."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from velostudio.formats.arrays import choose_key, volume_from_array, volume_keys
from velostudio.formats.options import ReadOptions
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Grid
from velostudio.survey.horizon import Horizon
from velostudio.survey.scratch import ROWS_AT_ONCE, mapped, slabs
from velostudio.survey.volume import Volume

FORMAT_VERSION = 2
"""The newest that is read. A file states the oldest version that can hold it."""
_GRID_ARRAYS = ("inlines", "crosslines", "x", "y", "live")


def dataset_keys(path: Path) -> list[str]:
    with open_hdf5(path) as file:
        return ["values"] if "grid" in file else volume_keys(_datasets(file))


def read_hdf5(path: Path, options: ReadOptions, wanted: Sequence[str]) -> Volume:
    with open_hdf5(path) as file:
        if "grid" in file and "format_version" in file.attrs:
            grid = read_grid(file)
            if options.domain and options.domain != grid.domain:
                stretch = grid.z_display_scale / replace(grid, domain=options.domain).z_display_scale
                grid = replace(
                    grid, domain=options.domain, z_start=grid.z_start * stretch, z_step=grid.z_step * stretch
                )
            return Volume(
                path.name,
                grid,
                mapped_dataset(file["values"]),
                locks=file["locks"][()].view(bool) if "locks" in file else None,
            )
        datasets = _datasets(file)
        key = choose_key(volume_keys(datasets), options, wanted)
        return volume_from_array(f"{path.name} ({key})", mapped_dataset(datasets[key]), options)


def write_hdf5(volume: Volume, path: Path, provenance: Sequence[str]) -> Iterator[float]:
    with new_hdf5(path) as file:
        write_grid(file, volume.grid)
        file.attrs["provenance"] = json.dumps(provenance)
        shape = volume.grid.shape
        values = file.create_dataset("values", shape, np.float32)
        if volume.locks is not None:
            file.create_dataset("locks", shape, np.uint8, chunks=(1, *shape[1:]), compression="lzf")
        for slab in slabs(shape, values=ROWS_AT_ONCE):
            values[slab] = volume.read(slab)
            if volume.locks is not None:
                file["locks"][slab] = np.asarray(volume.locks[slab], np.uint8)
            yield slab.stop / shape[0]


def write_horizon(horizon: Horizon, path: Path) -> None:
    """A horizon that was made in a study."""
    with new_hdf5(path) as file:
        file.attrs.update(format_version=1, domain=horizon.domain or "", fills_gaps=horizon.fills_gaps)
        file.update(z=horizon.z, xy=horizon.coordinates())


def read_horizon(path: Path, name: str) -> Horizon:
    with open_hdf5(path) as file:
        return Horizon(
            name, file["z"][()], file["xy"][()], None, file.attrs["domain"] or None, bool(file.attrs["fills_gaps"])
        )


@contextmanager
def new_hdf5(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "w") as file:
            yield file
    except RuntimeError as error:
        # After a write that the disk refused, closing fails too, and hides the cause.
        raise error.__context__ if isinstance(error.__context__, OSError) else OSError(str(error)) from None


def open_hdf5(path: Path) -> h5py.File:
    if not h5py.is_hdf5(path):
        raise InputError("it is not an HDF5 file")
    file = h5py.File(path)
    if "grid" in file and file.attrs.get("format_version", 0) > FORMAT_VERSION:
        raise InputError("it was written by a newer velostudio; upgrade to open it")
    return file


def _datasets(file: h5py.File) -> dict[str, Any]:
    names: list[str] = []
    file.visit(names.append)
    return {name: file[name] for name in names if isinstance(file[name], h5py.Dataset)}


def mapped_dataset(dataset: h5py.Dataset) -> np.ndarray:
    """A memory map outlives the open file, and slices without HDF5's global lock."""
    offset = dataset.id.get_offset()
    if offset is None or dataset.dtype.kind not in "fiu":
        if dataset.nbytes > 1e11:
            raise InputError(
                f"its dataset {dataset.name} claims {dataset.nbytes / 1e9:,.0f} GB; the limit for a chunked one is 100"
            )
        return dataset[()]
    return mapped(dataset.file.filename, dataset.dtype, offset, dataset.shape)


def write_grid(file: h5py.File, grid: Grid) -> None:
    file.attrs["format_version"] = 1
    group = file.create_group("grid")
    for name in (field.name for field in fields(grid)):
        value = getattr(grid, name)
        (group if name in _GRID_ARRAYS else group.attrs)[name] = "" if value is None else value


def read_grid(file: h5py.File) -> Grid:
    group = file["grid"]
    scalars = {name: np.asarray(value).item() for name, value in group.attrs.items()}
    return Grid(**{**scalars, "domain": scalars["domain"] or None}, **{name: group[name][()] for name in _GRID_ARRAYS})
