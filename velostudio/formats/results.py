"""Results in HDF5. A build's cubes lie at the root, and an inversion's in the groups vp, vs and rho."""

import json
from collections.abc import Generator, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from velostudio.formats.hdf5 import FORMAT_VERSION, mapped_dataset, new_hdf5, open_hdf5, read_grid, write_grid
from velostudio.survey.elastic import PROPERTIES, ElasticEnsemble, TiedWell
from velostudio.survey.ensemble import Ensemble, Packed
from velostudio.survey.errors import InputError
from velostudio.survey.scratch import slabs

_SUMMARIES = ("mean", "std", "guide", "start", "error")


def is_result(path: Path) -> bool:
    with open_hdf5(path) as file:
        return "grid" in file and ("members" in file or "vp/members" in file)


def read_result(path: Path) -> Ensemble:
    if not is_result(path):
        raise InputError("it is not a velostudio result")
    with open_hdf5(path) as file:
        try:
            if "members" in file:
                return _read_cubes(file, file)
            wells = tuple(TiedWell(**well) for well in json.loads(file["wells"][()]))
            properties = [_read_cubes(file, file[name]) for name in PROPERTIES]
            properties = [replace(each, grid=properties[0].grid) for each in properties]
            return ElasticEnsemble.of(
                properties, angles=tuple(file["angles"][()].tolist()), wavelets=file["wavelets"][()], wells=wells
            )
        except KeyError as error:
            raise InputError(f"the result is incomplete: {error}") from error


def _read_cubes(file: h5py.File, group: h5py.Group) -> Ensemble:
    cubes: dict[str, Any] = {
        name: mapped_dataset(group[name]) for name in _SUMMARIES if name != "error" or name in group
    }
    members = mapped_dataset(group["members"])
    request, notes = json.loads(file.attrs["request"]), tuple(json.loads(file.attrs["notes"]))
    return Ensemble(
        read_grid(file),
        Packed(members) if members.dtype == np.uint16 else members,
        request=request,
        notes=notes,
        **cubes,
    )


def write_result(ensemble: Ensemble, path: Path) -> Generator[float, None, None]:
    with new_hdf5(path) as file:
        write_grid(file, ensemble.grid)
        file.attrs.update(request=json.dumps(ensemble.request), notes=json.dumps(ensemble.notes))
        groups = [(file, ensemble)]
        if isinstance(ensemble, ElasticEnsemble):
            wells = json.dumps([asdict(well) for well in ensemble.wells])
            file.update(angles=ensemble.angles, wavelets=ensemble.wavelets, wells=wells)
            groups = [(file.create_group(name), ensemble.quantities[name]) for name in PROPERTIES]
        if len(groups) > 1 or isinstance(ensemble.members, Packed):
            file.attrs["format_version"] = FORMAT_VERSION
        for number, (group, part) in enumerate(groups):
            yield from ((number + share) / len(groups) for share in _write_cubes(group, part))


def _write_cubes(group: h5py.Group, ensemble: Ensemble) -> Iterator[float]:
    shape, members = ensemble.grid.shape, ensemble.members
    group.attrs["unit"] = "kg/m3" if ensemble.quantity == "rho" else "m/s"
    summaries = {name: cube for name in _SUMMARIES if (cube := getattr(ensemble, name)) is not None}
    count = len(summaries) + len(ensemble)
    for done, (name, cube) in enumerate(summaries.items()):
        dataset = group.create_dataset(name, shape, np.float32)
        for slab in slabs(shape):
            dataset[slab] = cube[slab]
            yield (done + slab.stop / shape[0]) / count
    values = members.raw if isinstance(members, Packed) else members
    dataset = group.create_dataset("members", members.shape, np.uint16 if isinstance(members, Packed) else np.float32)
    for number in range(len(ensemble)):
        for slab in slabs(shape):
            dataset[number, slab] = values[number, slab]
            yield (len(summaries) + number + slab.stop / shape[0]) / count
