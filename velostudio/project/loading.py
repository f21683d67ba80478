"""Read files as what they are for."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from velostudio.engine.analysis.depth_conversion import interval_velocity
from velostudio.formats import results
from velostudio.formats.arrays import IMAGE_KEYS, VELOCITY_KEYS
from velostudio.formats.files import naming
from velostudio.formats.options import ReadOptions
from velostudio.formats.units import in_metres_per_second, looks_like_velocity
from velostudio.formats.volumes import read_volume
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.volume import Volume


def read_velocity(path: Path, options: ReadOptions) -> Volume:
    """Interval velocities in m/s."""
    volume = read_volume(path, options, VELOCITY_KEYS)
    with naming(path):
        return as_velocity(volume, options)


def as_velocity(volume: Volume, options: ReadOptions) -> Volume:
    volume = in_metres_per_second(volume, options)
    if options.velocity_kind is None or options.velocity_kind == "interval":
        return volume
    return interval_velocity(volume, options.velocity_kind)


def read_image(path: Path, options: ReadOptions) -> Volume:
    return read_volume(path, options, IMAGE_KEYS)


def read_density(path: Path, options: ReadOptions) -> Volume:
    """In kg/m3. No rock is near enough to both 2 and 2000 for the unit to be in doubt."""
    volume = read_volume(path, options, ("rho", "density", "values"))
    values = volume.sample()
    return replace(volume, scale=1000 if values.size and np.median(values) < 50 else 1)


def read_for_conversion(path: Path, options: ReadOptions, needs_meaning: bool) -> tuple[Volume, bool]:
    """The volume, and whether it is velocities. A mere change of format leaves the values as they are."""
    volume = read_volume(path, options)
    if options.velocity_unit or options.velocity_kind or (needs_meaning and looks_like_velocity(volume)):
        with naming(path):
            return as_velocity(volume, options), True
    return volume, False


def read_result(path: Path) -> Ensemble:
    with naming(path):
        return results.read_result(path)
