"""Wavelets: a .npy vector, or a table of amplitudes with or without their times."""

from pathlib import Path

import numpy as np

from velostudio.formats.arrays import load_npy
from velostudio.formats.files import naming, read_text
from velostudio.formats.tables import parse_table
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Floats

_LONGEST = 2001


def read_wavelet(path: Path, dt: float) -> Floats:
    """Centred, and sampled every `dt` seconds. One without times is taken to be so already."""
    with naming(path):
        is_array = path.suffix.lower() == ".npy"
        columns = [load_npy(path).squeeze()] if is_array else parse_table(read_text(path)).numbers
        if len(columns) > 2 or columns[0].ndim != 1 or columns[0].dtype.kind not in "fiu":
            raise InputError("a wavelet is one column of amplitudes, or a column of times and one of amplitudes")
        if not np.isfinite(columns).all() or not columns[-1].any() or len(columns[0]) > _LONGEST:
            raise InputError(f"a wavelet has up to {_LONGEST:,} finite amplitudes, and not all of them zero")
        return np.array(columns[0], float) if len(columns) == 1 else _resampled(columns[0], columns[1], dt)


def _resampled(time: Floats, amplitude: Floats, dt: float) -> Floats:
    steps = np.diff(time)
    if len(steps) == 0 or steps.min() <= 0 or np.ptp(steps) > 0.02 * steps.mean():
        raise InputError("its times must rise in even steps")
    # Times that start at zero do not say where the centre is, so it is the middle.
    time = (time - (time[len(time) // 2] if time[0] >= 0 else 0)) / (1000 if steps.mean() > 0.1 else 1)
    half = min(int(np.abs(time).max() / dt + 1e-6), _LONGEST // 2)
    step = float(np.diff(time).mean())
    widest = max(step, dt)
    return np.sinc((dt * np.arange(-half, half + 1)[:, None] - time) / widest) @ amplitude * step / widest
