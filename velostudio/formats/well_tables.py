"""The tables that go with a well: its deviation survey, checkshots and tops.

`length` is the metres in one unit of a column that names none.
"""

import re
from dataclasses import replace

import numpy as np

from velostudio.formats.tables import Table
from velostudio.formats.units import metres_per
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Floats
from velostudio.survey.trajectory import Trajectory
from velostudio.survey.well import Checkshot, Well

MEASURED_DEPTH = ("md", "measureddepth", "dept", "depth", "mdrkb")
INCLINATION = ("inc", "incl", "inclination", "dev", "devi")
TIMES = ("twt", "twowaytime", "owt", "onewaytime", "time")
_AZIMUTH = ("azimgn", "azi", "azim", "azimuth", "az", "azimtn", "hazi")
EASTING, NORTHING = ("x", "xcoord", "easting", "utmx"), ("y", "ycoord", "northing", "utmy")


def with_deviation(well: Well, table: Table, length: float) -> Well:
    """Also takes the wellhead and kelly bushing, where the survey has them and the well does not."""
    md, x, y = (_lengths(table, names, length) for names in (MEASURED_DEPTH, EASTING, NORTHING))
    inclination, azimuth, tvd = table.measure(*INCLINATION), table.measure(*_AZIMUTH), _lengths(table, ("tvd",), length)
    stated = re.search(r"(?i)WELL DATUM \(KB.*: *(-?\d+\.?\d*) *\((\w+)\)", table.preamble)
    kb = float(stated[1]) * (metres_per(stated[2]) or length) if stated else None
    if not table.has_header and len(table.numbers) == 3:
        md, inclination, azimuth = table.numbers[0] * length, (table.numbers[1], ""), (table.numbers[2], "")
    elif not table.has_header and len(table.numbers) == 4:
        # An OpendTect track: X, Y, depth below sea level and measured depth.
        x, y, subsea, md = (column * length for column in table.numbers)
        kb = float((md - subsea)[md.argmin()])
        tvd = subsea + kb
    if md is not None and inclination and azimuth:
        stations = _stations(md, inclination[0], azimuth[0])
        if not ((stations[1] >= 0) & (stations[1] <= 180)).all():
            raise InputError("its inclinations must be from 0 to 180 degrees")
        trajectory = Trajectory.minimum_curvature(*stations)
    elif md is not None and x is not None and y is not None and tvd is not None:
        along, east, north, down = _stations(md, x, y, tvd)
        trajectory = Trajectory(along, east - east[0], north - north[0], down)
    else:
        raise InputError("a deviation survey needs MD with inclination and azimuth, or MD with X, Y and TVD")
    head = None
    if x is not None and y is not None:
        along, east, north = _stations(md, x, y)
        offset = trajectory.at(along[:1])
        head = (float(east[0] - offset[0][0]), float(north[0] - offset[1][0]))
    return replace(well, trajectory=trajectory, head=well.head or head, kb=kb if well.kb is None else well.kb)


def with_checkshot(well: Well, table: Table, length: float) -> Well:
    path = well.trajectory or Trajectory.vertical()
    md, time = _lengths(table, MEASURED_DEPTH, length), table.measure(*TIMES)
    subsea, tvd = _lengths(table, ("tvdss", "tvdmsl"), length), _lengths(table, ("tvd",), length)
    if not table.has_header and len(table.numbers) == 2:
        md, time = table.numbers[0] * length, (table.numbers[1], "")
    if md is None and subsea is not None and well.kb is not None:
        md = path.md_at(subsea * np.sign(np.nansum(subsea)) + well.kb)
    elif md is None and tvd is not None:
        md = path.md_at(tvd)
    if md is None or time is None:
        raise InputError(
            "a checkshot table needs a time (TWT or OWT) and a depth (MD, TVD, or TVDSS and the well's kb)"
        )
    md, seconds = _stations(md, np.abs(time[0]) / (1000 if np.nanmax(np.abs(time[0]), initial=0) > 20 else 1))
    if (np.diff(seconds) < 0).any() or seconds[-1] == seconds[0]:
        raise InputError("its times must increase with depth")
    if table.find("twt", "twowaytime") or not table.find("owt", "onewaytime"):
        # Unnamed times are two-way if the logged rock, or failing that any rock, is that fast.
        speed = float(np.ptp(path.at(md)[2]) / np.ptp(seconds))
        typical = 1 / np.nanmean(1 / well.vp)
        if table.find("twt", "twowaytime") or speed < 0.6 * typical or speed < 1400:
            seconds = seconds / 2
    return replace(well, checkshot=Checkshot(md, seconds))


def with_tops(well: Well, table: Table, length: float) -> Well:
    md = (
        _lengths(table, MEASURED_DEPTH, length) if table.has_header else next((c * length for c in table.numbers), None)
    )
    wells = table.find("well", "wellname", "uwi")
    names = table.find("name", "top", "tops", "pick", "picks", "marker", "surface", "formation") or next(
        (column for column in table.words if column is not wells), None
    )
    if md is None or names is None:
        raise InputError("a table of tops needs a measured depth and a name")
    rows = [row for row in range(len(md)) if wells is None or _same_well(wells.texts[row], well.name)]
    if not rows:
        raise InputError(f"it has no tops for a well named {well.name}")
    tops: dict[str, float] = {}
    for row in rows:
        if np.isfinite(md[row]):
            # A deviated hole may meet one surface several times.
            name = names.texts[row]
            tops[f"{name} ({md[row]:.0f} m)" if name in tops else name] = float(md[row])
    return replace(well, tops=tops)


def _same_well(listed: str, name: str) -> bool:
    """Lists often put a country code in front."""
    listed, name = (re.sub(r"[\s_/-]+", " ", text.lower()).strip() for text in (listed, name))
    return listed == name or listed.endswith(" " + name)


def _lengths(table: Table, names: tuple[str, ...], length: float) -> Floats | None:
    found = table.measure(*names)
    return None if found is None else found[0] * (metres_per(found[1].split(" ")[0]) or length)


def _stations(md: Floats, *columns: Floats) -> list[Floats]:
    """The complete rows, once each, from the top down."""
    rows = np.stack([md, *columns])
    rows = rows[:, (np.abs(rows) < 1e9).all(axis=0) & (rows != -999.25).all(axis=0)]
    rows = rows[:, np.unique(rows[0], return_index=True)[1]]
    if rows.shape[1] < 2:
        raise InputError("it needs at least two complete rows at different depths")
    return list(rows)
