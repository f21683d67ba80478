"""The units that files come in."""

from dataclasses import replace

import numpy as np

from velostudio.formats.options import ReadOptions
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Domain
from velostudio.survey.units import FOOT
from velostudio.survey.volume import Volume

VELOCITY_UNITS = {"m/s": 1.0, "km/s": 1000.0, "ft/s": FOOT}
_LENGTH_UNITS = {
    **dict.fromkeys(["m", "meter", "meters", "metre", "metres"], 1.0),
    **dict.fromkeys(["f", "ft", "feet", "foot", "ftus"], FOOT),
    **dict.fromkeys([".1in", "0.1in", "1in"], 0.00254),
    "km": 1000.0,
}
_FASTEST_ROCK = 8500


def metres_per(unit: str | None) -> float | None:
    """None for a unit that is missing or is no length."""
    return _LENGTH_UNITS.get((unit or "").lower().replace(" ", ""))


def z_unit(domain: Domain | None, feet: bool) -> float:
    """One metre, foot or millisecond, in SI."""
    return (FOOT if feet else 1.0) if domain == "depth" else 1e-3


def looks_like_velocity(volume: Volume) -> bool:
    """An image has many negative values; velocities have at most a null or two."""
    values = np.unique(volume.sample())
    return bool((values > 0).any() and np.count_nonzero(values < 0) <= 2)


def in_metres_per_second(volume: Volume, options: ReadOptions) -> Volume:
    """Scale a volume of velocities, judging their unit by their size unless it is given."""
    unit = options.velocity_unit
    if unit is None:
        unit = _velocity_unit(volume)
        if unit != "m/s":
            volume = replace(volume, notes=(*volume.notes, f"its velocities are read as {unit}"))
    return replace(volume, scale=VELOCITY_UNITS[unit])


def _velocity_unit(volume: Volume) -> str:
    values = volume.sample()
    # Distinct values, so that a filler below the trusted rows has no say.
    values = np.unique(values[(values > 0) & (values < 30_000)])
    if len(values) == 0:
        raise InputError("it holds no positive values of a velocity's size")
    slow, fast = np.quantile(values, [0.02, 0.9], method="lower")
    if fast < 10:
        return "km/s"
    if fast > _FASTEST_ROCK and (slow > 3000 or volume.grid.feet):
        return "ft/s"
    if fast > _FASTEST_ROCK or (volume.grid.feet and slow > 4000):
        raise InputError(f"velocities of {slow:.0f} to {fast:.0f} could be m/s or ft/s; set the unit (--velocity-unit)")
    return "m/s"
