"""Read and write a volume in the format that its suffix names."""

import math
from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path

from velostudio.formats import arrays, hdf5, results, rsf, vtk
from velostudio.formats.files import atomic_write, naming
from velostudio.formats.options import ReadOptions
from velostudio.formats.segy.read import read_segy
from velostudio.formats.segy.write import write_segy
from velostudio.survey.errors import InputError
from velostudio.survey.volume import Volume

SEGY, HDF5, RAW, VTK = (".sgy", ".segy"), (".h5", ".hdf5"), (".bin", ".raw", ".f32"), (".vtk", ".vts")
ARCHIVES = (".npz", ".mat")
READABLE = (*SEGY, *HDF5, ".npy", *ARCHIVES, ".rsf", *RAW)
WRITABLE = (*SEGY, *HDF5, ".npy", ".rsf", *RAW, *VTK)


def read_volume(
    path: Path, options: ReadOptions, wanted: Sequence[str] = arrays.VELOCITY_KEYS + arrays.IMAGE_KEYS
) -> Volume:
    """The values as stored. From a file of several arrays, the first of `wanted` that it has."""
    suffix = path.suffix.lower()
    with naming(path):
        if suffix in SEGY:
            return read_segy(path, options)
        if suffix in HDF5 and results.is_result(path):
            cube = options.key or "mean"
            return replace(results.read_result(path).cube(cube), name=f"{path.name} ({cube})")
        if suffix in HDF5:
            return hdf5.read_hdf5(path, options, wanted)
        if suffix in ARCHIVES:
            return arrays.read_archive(path, options, wanted)
        if suffix == ".npy":
            return arrays.read_npy(path, options)
        if suffix == ".rsf":
            return rsf.read_rsf(path, options)
        if suffix in RAW or options.shape:
            return arrays.read_raw(path, options)
        raise InputError(f"a volume's name must end in one of {' '.join(READABLE)}")


def array_keys(path: Path) -> list[str]:
    """The volumes in a file that may hold several."""
    with naming(path):
        if path.suffix.lower() in ARCHIVES:
            return arrays.volume_keys(arrays.load_archive(path))
        return hdf5.dataset_keys(path) if path.suffix.lower() in HDF5 else []


def write_volume(volume: Volume, path: Path, provenance: Sequence[str] = ()) -> Generator[float, None, None]:
    """Yield the share written. If it stops early, nothing at `path` has changed."""
    suffix = path.suffix.lower()
    if suffix not in WRITABLE:
        raise InputError(f"{path}: a volume's name must end in one of {' '.join(WRITABLE)}")
    with atomic_write(path, 4 * math.prod(volume.grid.shape)) as partial:
        try:
            if suffix in SEGY:
                yield from write_segy(volume, partial, provenance)
            elif suffix in HDF5:
                yield from hdf5.write_hdf5(volume, partial, provenance)
            else:
                writers = {".npy": arrays.write_npy, ".rsf": rsf.write_rsf, **dict.fromkeys(VTK, vtk.write_vtk)}
                yield from writers[suffix](volume, partial) if suffix in writers else arrays.write_raw(volume, partial)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
