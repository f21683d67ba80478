"""Baselines: each job as a short script would do it, in memory. A docstring names the baseline in the table."""

import os

import h5py
import numpy as np
import segyio
from scipy import ndimage
from skimage.metrics import structural_similarity


def _sync(path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def headers(path):
    """segyio, with the coordinates"""
    with segyio.open(path) as file:
        return [file.attributes(byte)[:] for byte in (181, 185)]


def to_hdf5(source, path) -> None:
    """segyio and h5py"""
    with h5py.File(path, "w") as file:
        file["values"] = segyio.tools.cube(source).transpose(2, 0, 1)
    _sync(path)


def to_time(source, path, step: float) -> None:
    """segyio and NumPy's `interp`"""
    cube = segyio.tools.cube(source)
    times = np.cumsum(2 * 20 / cube, axis=-1).reshape(-1, cube.shape[-1])
    wanted = np.arange(0, times.max(), step)
    traces = [np.interp(wanted, at, trace) for at, trace in zip(times, cube.reshape(times.shape), strict=True)]
    segyio.tools.from_array(path, np.array(traces, np.float32).reshape(*cube.shape[:2], -1))
    _sync(path)


def percentile(result, path) -> None:
    """NumPy and segyio"""
    with h5py.File(result) as file:
        cube = np.quantile(file["members"][:], np.float32(0.9), axis=0)
    segyio.tools.from_array(path, np.ascontiguousarray(cube.transpose(1, 2, 0), np.float32))
    _sync(path)


def scores(ensemble, reference):
    """scikit-image, for MAE and SSIM alone"""
    truth = reference.read()
    return np.abs(ensemble.mean - truth).mean(), structural_similarity(ensemble.mean, truth, data_range=np.ptp(truth))


def points(path):
    """NumPy's `loadtxt`"""
    return np.loadtxt(path)


def depths(ensemble, times):
    """NumPy, to the nearest row"""
    step = ensemble.grid.z_step
    return [step * (np.cumsum(2 * step / member, axis=0) < times).sum(axis=0) for member in ensemble.members]


def flood(volume, seed, tolerance: float):
    """SciPy's `label`"""
    cube = volume.read()
    labels = ndimage.label(np.abs(cube - cube[seed]) <= tolerance)[0]
    return labels == labels[seed]


def smooth(volume, sigmas):
    """SciPy's `gaussian_filter`"""
    return 1 / ndimage.gaussian_filter(1 / volume.read(), sigmas, truncate=3)
