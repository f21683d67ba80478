"""HDF5: our own volumes and results, and other programs' datasets."""

import json
from collections.abc import Generator, Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from velostudio.formats.arrays import choose_key, volume_from_array, volume_keys
from velostudio.formats.options import ReadOptions
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Grid
from velostudio.survey.horizon import Horizon
from velostudio.survey.volume import Cube, Volume

FORMAT_VERSION = 1
_SLAB_VALUES = 4_000_000
_GRID_ARRAYS = ("inlines", "crosslines", "x", "y", "live")
_SUMMARIES = ("mean", "std", "guide", "start", "error")


def is_result(path: Path) -> bool:
    with _open(path) as file:
        return "members" in file and "grid" in file


def read_result(path: Path) -> Ensemble:
    with _open(path) as file:
        if "members" not in file or "grid" not in file:
            raise InputError("it is not a velostudio result")
        try:
            cubes = {name: _mapped(file[name]) for name in ("members", *_SUMMARIES) if name != "error" or name in file}
            request, notes = json.loads(file.attrs["request"]), tuple(json.loads(file.attrs["notes"]))
            return Ensemble(_read_grid(file), request=request, notes=notes, **cubes)
        except KeyError as error:
            raise InputError(f"the result is incomplete: {error}") from error


def write_result(ensemble: Ensemble, path: Path) -> Generator[float, None, None]:
    with h5py.File(path, "w") as file:
        _write_grid(file, ensemble.grid)
        file.attrs.update(request=json.dumps(ensemble.request), notes=json.dumps(ensemble.notes), unit="m/s")
        for name in _SUMMARIES:
            if (cube := getattr(ensemble, name)) is not None:
                file[name] = cube[:]
                yield 0.0
        members = file.create_dataset("members", ensemble.members.shape, np.float32)
        for number in range(len(ensemble)):
            members[number] = ensemble.members[number]
            yield (number + 1) / len(ensemble)


def dataset_keys(path: Path) -> list[str]:
    with _open(path) as file:
        return ["values"] if "grid" in file else volume_keys(_datasets(file))


def read_hdf5(path: Path, options: ReadOptions, wanted: Sequence[str]) -> Volume:
    if is_result(path):
        return replace(read_result(path).cube(options.key or "mean"), name=f"{path.name} ({options.key or 'mean'})")
    with _open(path) as file:
        if "grid" in file and "format_version" in file.attrs:
            grid = _read_grid(file)
            if options.domain and options.domain != grid.domain:
                stretch = grid.z_display_scale / replace(grid, domain=options.domain).z_display_scale
                grid = replace(
                    grid, domain=options.domain, z_start=grid.z_start * stretch, z_step=grid.z_step * stretch
                )
            return Volume(
                path.name,
                grid,
                _mapped(file["values"]),
                locks=file["locks"][()].view(bool) if "locks" in file else None,
            )
        datasets = _datasets(file)
        key = choose_key(volume_keys(datasets), options, wanted)
        return volume_from_array(f"{path.name} ({key})", _mapped(datasets[key]), options)


def write_hdf5(volume: Volume, path: Path, provenance: Sequence[str]) -> Iterator[float]:
    with h5py.File(path, "w") as file:
        _write_grid(file, volume.grid)
        file.attrs["provenance"] = json.dumps(provenance)
        shape = volume.grid.shape
        values = file.create_dataset("values", shape, np.float32)
        if volume.locks is not None:
            file.create_dataset("locks", shape, np.uint8, chunks=(1, *shape[1:]), compression="lzf")
        thickness = max(1, _SLAB_VALUES // volume.grid.live.size)
        for top in range(0, shape[0], thickness):
            slab = np.s_[top : top + thickness]
            values[slab] = volume.read(slab)
            if volume.locks is not None:
                file["locks"][slab] = np.asarray(volume.locks[slab], np.uint8)
            yield top / shape[0]


def write_horizon(horizon: Horizon, path: Path) -> None:
    """A horizon that was made in a study."""
    with h5py.File(path, "w") as file:
        file.attrs.update(format_version=FORMAT_VERSION, domain=horizon.domain or "", fills_gaps=horizon.fills_gaps)
        file.update(z=horizon.z, xy=horizon.coordinates())


def read_horizon(path: Path, name: str) -> Horizon:
    with _open(path) as file:
        return Horizon(
            name, file["z"][()], file["xy"][()], None, file.attrs["domain"] or None, bool(file.attrs["fills_gaps"])
        )


def _open(path: Path) -> h5py.File:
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


def _mapped(dataset: h5py.Dataset) -> Cube:
    """A memory map outlives the open file, and slices without HDF5's global lock."""
    offset = dataset.id.get_offset()
    if offset is None or dataset.dtype.kind not in "fiu":
        if dataset.nbytes > 1e11:
            raise InputError(
                f"its dataset {dataset.name} claims {dataset.nbytes / 1e9:,.0f} GB; the limit for a chunked one is 100"
            )
        return dataset[()]
    return np.memmap(dataset.file.filename, dataset.dtype, "r", offset, dataset.shape)


def _write_grid(file: h5py.File, grid: Grid) -> None:
    file.attrs["format_version"] = FORMAT_VERSION
    group = file.create_group("grid")
    for name in (field.name for field in fields(grid)):
        value = getattr(grid, name)
        (group if name in _GRID_ARRAYS else group.attrs)[name] = "" if value is None else value


def _read_grid(file: h5py.File) -> Grid:
    group = file["grid"]
    scalars = {name: np.asarray(value).item() for name, value in group.attrs.items()}
    return Grid(**{**scalars, "domain": scalars["domain"] or None}, **{name: group[name][()] for name in _GRID_ARRAYS})
