"""A well from its log file, its tables and what the user says of it."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from velostudio.formats import logs
from velostudio.formats.files import atomic_write, naming, read_text
from velostudio.formats.las import LogFile, curves_of, parse_las, write_las
from velostudio.formats.options import ReadOptions
from velostudio.formats.tables import Table, parse_table
from velostudio.formats.units import metres_per
from velostudio.formats.well_tables import (
    EASTING,
    MEASURED_DEPTH,
    NORTHING,
    TIMES,
    with_checkshot,
    with_deviation,
    with_tops,
)
from velostudio.survey.errors import InputError
from velostudio.survey.well import Well

_NOMINAL_VELOCITY = 2500


def read_well(path: Path, options: ReadOptions) -> Well:
    with naming(path):
        text = read_text(path)
        is_las = path.suffix.lower() == ".las" or re.search(r"(?m)^~[Aa]", text)
        source = parse_las(text) if is_las else _log_table(parse_table(text))
        if source.curves[0].name.lower() in TIMES:
            return _in_time(source, path.stem, options)
        length = metres_per(options.unit or source.curves[0].unit)
        if length is None:
            raise InputError(f"the depth unit of {source.curves[0].name} is not stated; set it (--unit)")
        well = _assemble(source, path.stem, options, length)
    tables = ((options.deviation, with_deviation), (options.checkshot, with_checkshot), (options.tops, with_tops))
    for name, attach in tables:
        if name:
            with naming(Path(name)):
                well = attach(well, parse_table(read_text(Path(name))), length)
    return well


def _log_table(table: Table) -> LogFile:
    index = table.find(*MEASURED_DEPTH, *TIMES)
    depth = table.measure(*MEASURED_DEPTH, *TIMES)
    if index is None or depth is None:
        raise InputError(
            "a log table needs a header with a depth column (MD or DEPTH) or a time one, and a sonic or velocity one"
        )
    table.measure(*logs.SONIC)
    curves = [logs.Curve(c.name, c.unit, c.values) for c in table.columns if c.values is not None]
    place = [table.measure(*names) for names in (EASTING, NORTHING, ("kb", "ekb"))]
    x, y, kb = ((float(p[0][0]), p[1]) if p and np.isfinite(p[0][0]) else None for p in place)
    return LogFile(None, [logs.Curve(index.name, depth[1], depth[0]), *curves], x, y, kb)


def _in_time(source: LogFile, fallback_name: str, options: ReadOptions) -> Well:
    name, unit, values = source.curves[0]
    # No log is sampled as coarsely as a tenth of a second, or is over 20 s long.
    in_seconds = unit.lower() in ("s", "sec") or (not unit and np.nanmax(values) < 20)
    time = values * (1 if in_seconds else 1e-3) * (2 if name.lower() in ("owt", "onewaytime") else 1)
    nominal = logs.Curve(name, "m", time * _NOMINAL_VELOCITY / 2)
    well = _assemble(replace(source, curves=[nominal, *source.curves[1:]]), fallback_name, options, 1)
    return replace(well, two_way_time=2 * well.md / _NOMINAL_VELOCITY)


def _assemble(source: LogFile, fallback_name: str, options: ReadOptions, length: float) -> Well:
    depth = source.curves[0].values
    rows = np.flatnonzero((depth > -900) & (depth < 1e7))
    rows = rows[np.unique(depth[rows], return_index=True)[1]]
    md = depth[rows] * length
    curves = [curve._replace(values=curve.values[rows]) for curve in source.curves[1:]]
    sonic = logs.find_curve(curves, [options.key.lower()] if options.key else logs.SONIC)
    if sonic is None:
        raise InputError(
            f"it has no sonic or velocity curve with data among {', '.join(c.name for c in curves)}; name one (--key)"
        )
    unit = logs.evident_unit(sonic)
    vp = logs.velocity(sonic._replace(unit=unit), md)
    if np.isnan(vp).all():
        raise InputError(f"{sonic.name} holds no possible velocity when read as {sonic.unit}")
    shear, density = logs.find_curve(curves, logs.SHEAR), logs.find_curve(curves, logs.DENSITY)
    if shear and unit != sonic.unit and shear.unit == sonic.unit:
        shear = shear._replace(unit=unit)

    def metres(typed: float | None, stated: tuple[float, str] | None) -> float | None:
        if typed is not None:
            return typed
        return None if stated is None else stated[0] * (metres_per(stated[1]) or length)

    x, y = metres(options.x, source.x), metres(options.y, source.y)
    well = Well(source.name or fallback_name, md, vp, kb=metres(options.kb, source.kb), error=options.error or 0.0)
    if (options.inline is None) != (options.crossline is None):
        raise InputError("a wellhead needs both its inline and its crossline")
    return replace(
        well,
        head=None if x is None or y is None else (x, y),
        lines=None if options.inline is None or options.crossline is None else (options.inline, options.crossline),
        vs=logs.velocity(shear, md, shear=True) if shear and shear.unit.strip("-") else None,
        rho=logs.density(density) if density else None,
    )


def write_well(well: Well, path: Path) -> None:
    if path.suffix.lower() not in (".las", ".csv"):
        raise InputError(f"{path}: a well is written as .las or .csv")
    with atomic_write(path) as partial:
        if path.suffix.lower() == ".las":
            write_las(well, partial)
        else:
            curves = curves_of(well)
            header = ",".join(f"{curve.name} [{curve.unit}]" for curve in curves)
            np.savetxt(
                partial, np.stack([curve.values for curve in curves], axis=1), "%.4f", ",", header=header, comments=""
            )
