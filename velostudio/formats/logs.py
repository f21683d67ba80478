"""Find the sonic, shear and density curves among a well's logs, and clean them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from velostudio.formats.units import VELOCITY_UNITS
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Floats
from velostudio.survey.units import FOOT

SONIC = ("dt", "dtc", "dtco", "dtp", "dt4p", "ac", "actc", "dtcomp", "sonic", "vp", "velp", "pvel", "vel", "velocity")
SHEAR = ("dts", "dtsm", "dt4s", "dtsh", "acs", "vs", "vels", "svel")
DENSITY = ("rhob", "rhoz", "den", "dens", "zden", "rho", "density")

_VP_RANGE, _VS_RANGE, _DENSITY_RANGE = (250, 8500), (50, 5500), (900, 5000)
_SPIKE_LENGTH, _SPIKE_FACTOR = 1.0, 1.35
_SLOWEST_IN_FEET = 4500


class Curve(NamedTuple):
    name: str
    unit: str
    values: Floats


def find_curve(curves: Sequence[Curve], names: Sequence[str]) -> Curve | None:
    """Of the curves with the first of `names` that has any data, the fullest."""
    for name in names:
        matches = [curve for curve in curves if curve.name.lower().split(":")[0] == name and (curve.values > 0).any()]
        if matches:
            return max(matches, key=lambda curve: np.count_nonzero(curve.values > 0))
    return None


def evident_unit(curve: Curve) -> str:
    """A P velocity with no unit, or with the "ms" of a column name, can be in only one if it is slow enough."""
    if curve.unit.lower() not in ("", "ms") or "v" not in curve.name.lower():
        return curve.unit
    slow = np.quantile(curve.values[curve.values > 0], 0.05)
    return "km/s" if slow < 10 else "m/s" if 250 < slow < _SLOWEST_IN_FEET else curve.unit


def velocity(curve: Curve, md: Floats, shear: bool = False) -> Floats:
    """In m/s, with nulls, impossible values and spikes left as gaps."""
    unit = curve.unit.lower().replace(" ", "").replace("sec", "s").replace("per", "/")
    values = np.where((curve.values > 1e-3) & (curve.values < 1e6), curve.values, np.nan)
    if slowness := re.fullmatch(r"(?:[^m]{1,2}|micro)s[/p_]?(f|ft|feet|foot|m|meter|metre)", unit):
        speed = 1e6 * (FOOT if slowness[1].startswith("f") else 1) / values
    elif unit.replace("f/s", "ft/s") in VELOCITY_UNITS:
        speed = values * VELOCITY_UNITS[unit.replace("f/s", "ft/s")]
    else:
        raise InputError(
            f"the unit of {curve.name} is {repr(curve.unit) if unit else 'missing'}; "
            "it must be us/ft, us/m, m/s, km/s or ft/s"
        )
    return _without_spikes(_within(speed, _VS_RANGE if shear else _VP_RANGE), md)


def density(curve: Curve) -> Floats:
    """In kg/m3. No rock is near enough to both 2 and 2000 for the unit to be in doubt."""
    values = curve.values.clip(-1, 1e6)
    return _within(values * 1000 if np.median(values[values > 0]) < 50 else values, _DENSITY_RANGE)


def _within(values: Floats, limits: tuple[float, float]) -> Floats:
    return np.where((values >= limits[0]) & (values <= limits[1]), values, np.nan)


def _without_spikes(speed: Floats, md: Floats) -> Floats:
    """A spike is under a metre long. A log that is sampled more coarsely has thin beds instead."""
    logged = np.flatnonzero(np.isfinite(speed))
    reach = int(_SPIKE_LENGTH / max(np.median(np.diff(md[logged])), 0.005)) if len(logged) > 4 else 0
    if reach < 2:
        return speed
    from scipy.ndimage import median_filter

    ratio = speed[logged] / median_filter(speed[logged], 2 * reach + 1, mode="mirror")
    speed[logged[(ratio > _SPIKE_FACTOR) | (ratio < 1 / _SPIKE_FACTOR)]] = np.nan
    return speed
