"""LAS files, through lasio."""

import io
import logging
import re
from dataclasses import dataclass
from pathlib import Path

import lasio
import numpy as np

from velostudio.formats.logs import Curve
from velostudio.formats.units import metres_per
from velostudio.survey.errors import InputError
from velostudio.survey.well import Well

logging.getLogger("lasio").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class LogFile:
    """A well as its file has it. Header values are (number, unit)."""

    name: str | None
    curves: list[Curve]
    """Depth first."""
    x: tuple[float, str] | None = None
    y: tuple[float, str] | None = None
    kb: tuple[float, str] | None = None


def parse_las(text: str) -> LogFile:
    text = re.sub(r"(?m)^\s*~[a-z]", lambda match: match[0].upper(), text)
    if not re.search(r"(?m)^\s*~A", text):
        raise InputError("it is not a LAS file, or has no ~A data section")
    try:
        las = lasio.read(io.StringIO(text), ignore_header_errors=True)
        curves = [Curve(c.mnemonic, c.unit, c.data.astype(float)) for c in las.curves if c.data.dtype.kind in "fi"]
        if "WRAP" in las.version and str(las.version["WRAP"].value).upper() == "YES":
            curves = _unwrapped(text, las)
    except InputError:
        raise
    except Exception as error:  # lasio lets through whatever NumPy and its own parsing raise.
        raise InputError(
            f"its LAS sections cannot be read ({str(error).strip().splitlines()[-1:] or type(error).__name__})"
        ) from error
    if len(curves) < 2 or curves[0].name != las.curves[0].mnemonic:
        raise InputError("its ~A section needs a numeric depth column and at least one log")
    header = {item.mnemonic.upper().split(":")[0]: item for section in (las.params, las.well) for item in section}
    if not metres_per(curves[0].unit) and curves[0].unit.lower() not in ("s", "ms") and "STRT" in header:
        curves[0] = curves[0]._replace(unit=header["STRT"].unit)

    def measure(*names: str) -> tuple[float, str] | None:
        for item in (header[name] for name in names if name in header):
            match = re.fullmatch(r"(-?\d+\.?\d*(?:[eE][-+]?\d)?) *([a-zA-Z]*)", str(item.value).strip())
            if match and float(match[1]) not in (-999.25, -999, -9999):
                return float(match[1]), match[2] or item.unit
        return None

    x, y = measure("XCOORD", "X", "XWELL", "EASTING"), measure("YCOORD", "Y", "YWELL", "NORTHING")
    if (
        x is None
        and "LOC" in header
        and (place := re.search(r"X *= *(\d+\.?\d*) +Y *= *(\d+\.?\d*)", str(header["LOC"].value), re.I))
    ):
        x, y = (float(place[1]), ""), (float(place[2]), "")
    name = re.search(r"(?mi)^\s*WELL\s*\.\s+(\S.*?)\s*:", text)
    stated = str(header["WELL"].value) if "WELL" in header else ""
    # lasio turns a name such as 0012 into a number.
    stated = name[1] if name and stated.replace(".", "").isdigit() else stated
    return LogFile(stated or None, curves, x, y, measure("EKB", "KB", "EREF", "EDF", "ELEV"))


def _unwrapped(text: str, las: lasio.LASFile) -> list[Curve]:
    """lasio counts a wrapped file's columns from its lines, and can find too few."""
    data = re.split(r"(?m)^\s*~A.*$", text)[-1]
    values = np.array(re.sub(r"(?m)^\s*#.*$", "", data).replace(",", ".").split(), dtype=float)
    if len(values) % len(las.curves):
        raise InputError(f"its {len(values):,} wrapped values do not divide among its {len(las.curves)} curves")
    if "NULL" in las.well:
        values[values == las.well["NULL"].value] = np.nan
    return [
        Curve(c.mnemonic, c.unit, column)
        for c, column in zip(las.curves, values.reshape(-1, len(las.curves)).T, strict=True)
    ]


def write_las(well: Well, path: Path) -> None:
    las = lasio.LASFile()
    las.well["WELL"].value = " ".join(well.name.replace(":", " ").split())
    position = {"EKB": well.kb, **dict(zip(("XCOORD", "YCOORD"), well.head or (), strict=False))}
    for mnemonic, value in position.items():
        if value is not None:
            las.well[mnemonic] = lasio.HeaderItem(mnemonic, "M", f"{value:.3f}")
    for curve in curves_of(well):
        las.append_curve(curve.name, curve.values, unit=curve.unit)
    with path.open("w", encoding="utf-8") as file:
        las.write(
            file,
            version=2.0,
            STEP=None if np.ptp(np.diff(well.md, prepend=2 * well.md[0] - well.md[:2][-1])) < 1e-6 else 0,
        )


def curves_of(well: Well) -> list[Curve]:
    logs = [
        ("DEPT", "m", well.md) if well.two_way_time is None else ("TWT", "ms", 1000 * well.two_way_time),
        ("VP", "m/s", well.vp),
        ("VS", "m/s", well.vs),
        ("RHOB", "kg/m3", well.rho),
    ]
    return [Curve(name, unit, values) for name, unit, values in logs if values is not None]
