"""Horizons as point lists (XYZ, line numbers, Charisma) and as grids (ZMAP+, Irap)."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from velostudio.formats.files import atomic_write, naming, read_text
from velostudio.formats.options import ReadOptions
from velostudio.formats.tables import Table, parse_table
from velostudio.formats.well_tables import EASTING, NORTHING
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Floats, Grid
from velostudio.survey.horizon import Horizon
from velostudio.survey.units import FOOT

_IRAP_MARK, _IRAP_NULL = -996, 9999900.0
_IRAP_BINARY_START = b"\x00\x00\x00\x20\xff\xff\xfc\x1c"
_NULLS = (-999.25, -999, -9999, -99999)
_Z_NAMES = ("z", "depth", "tvdss", "twt", "time")


def read_horizons(path: Path, options: ReadOptions) -> list[Horizon]:
    """Every horizon in the file, or the one that `options.key` names."""
    with naming(path):
        horizons = [_cleaned(horizon, options) for horizon in _parse(path)]
        chosen = [horizon for horizon in horizons if options.key in (None, horizon.name) or len(horizons) == 1]
        if not chosen:
            raise InputError(f"it has no horizon named {options.key!r}, only {', '.join(h.name for h in horizons)}")
        return chosen


def read_horizon(path: Path, options: ReadOptions) -> Horizon:
    first, *others = horizons = read_horizons(path, options)
    if others:
        raise InputError(f"{path}: it holds {', '.join(h.name for h in horizons)}; name one (--key)")
    return first


def is_gridded(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(8) == _IRAP_BINARY_START or _grid_kind(read_text(path)) is not None


def _grid_kind(text: str) -> str | None:
    if re.match(rf"\s*{_IRAP_MARK}\s", text):
        return "irap"
    return "zmap" if re.search(r"(?mi)^ *@.*grid", text[:20_000]) else None


def _parse(path: Path) -> list[Horizon]:
    with path.open("rb") as file:
        if file.read(8) == _IRAP_BINARY_START:
            return [_irap(path.stem, *_irap_records(path.read_bytes()))]
    text = read_text(path)
    kind = _grid_kind(text)
    if kind == "irap":
        numbers = _numbers(text)
        if len(numbers) < 19:
            raise InputError("its Irap header is cut short")
        _, ny, dx, dy, x0, _, y0, _, nx, angle = numbers[:10]
        return [_irap(path.stem, (nx, ny, dx, dy, x0, y0, angle), numbers[19:])]
    return [_zmap(path.stem, text)] if kind else _points(path.stem, parse_table(text))


def _numbers(text: str) -> Floats:
    try:
        return np.array(text.replace(",", ".").split(), dtype=float)
    except ValueError as error:
        raise InputError(f"its grid holds something that is not a number ({error})") from error


def _irap_records(data: bytes) -> tuple[tuple[float, ...], Floats]:
    """Fortran records, each between two copies of its length: three of header, then the values."""
    records, at = [], 0
    while at < len(data):
        size = int.from_bytes(data[at : at + 4], "big")
        if size == 0 or size % 4 or at + size + 8 > len(data):
            raise InputError("the Irap file is truncated or damaged")
        records.append(data[at + 4 : at + 4 + size])
        at += size + 8
    if [len(record) for record in records[:3]] != [32, 16, 28]:
        raise InputError("its Irap header is damaged")
    with np.errstate(invalid="ignore"):
        words = np.frombuffer(b"".join(records), ">f4").astype(float)
    ny, nx = (int.from_bytes(part, "big") for part in (records[0][4:8], records[1][:4]))
    return (nx, ny, words[6], words[7], words[2], words[4], words[9]), words[19:]


def _irap(name: str, header: tuple[float, ...], z: Floats) -> Horizon:
    nx, ny, dx, dy, x0, y0, angle = header
    _check_grid(header, nx, ny, z)
    j, i = np.divmod(np.arange(len(z)), nx)
    offset = (i * dx + 1j * j * dy) * np.exp(1j * np.radians(angle))
    return Horizon(name, z, np.stack([x0 + offset.real, y0 + offset.imag], axis=1))


def _zmap(name: str, text: str) -> Horizon:
    parts = re.split(r"(?m)^ *@.*$", re.sub(r"(?m)^[!+].*$", "", text))
    fields = [
        field.strip() for line in parts[1].splitlines() if line.strip() for field in line.strip().rstrip(",").split(",")
    ]
    if len(parts) != 3 or len(fields) < 11:
        raise InputError("its ZMAP+ header is cut short")
    header, null, z = (
        _numbers(" ".join(field or "0" for field in fields[5:11])),
        _numbers(fields[1] or fields[2]),
        _numbers(parts[2]),
    )
    rows, columns, west, east, south, north = header[:6]
    _check_grid(tuple(header), columns, rows, z)
    column, row = np.divmod(np.arange(len(z)), rows)
    x, y = west + (east - west) * column / max(columns - 1, 1), north - (north - south) * row / max(rows - 1, 1)
    return Horizon(name, np.where(np.isin(z, null), np.nan, z), np.stack([x, y], axis=1))


def _check_grid(header: tuple[float, ...], nx: float, ny: float, z: Floats) -> None:
    if not (np.abs(header) < 1e12).all() or min(nx, ny) < 1 or nx * ny != len(z):
        raise InputError(f"its header claims {nx:g} x {ny:g} nodes, but it holds {len(z):,} values")


def _points(name: str, table: Table) -> list[Horizon]:
    def pair(first: tuple[str, ...], second: tuple[str, ...]) -> Floats | None:
        a, b = table.measure(*first), table.measure(*second)
        return np.stack([a[0], b[0]], axis=1) if a and b else None

    xy, lines = pair(EASTING, NORTHING), pair(("inline", "il", "iline"), ("crossline", "xl", "xline"))
    named = table.measure(*_Z_NAMES)
    if named and (xy is not None or lines is not None):
        horizon = Horizon(name, named[0], xy, lines)
    else:
        horizon = _unnamed_points(name, table.numbers)
    labels = next((c for c in table.words[:1] if not re.match(r"(?i)inline", c.texts[0])), None)
    if labels is None:
        return [horizon]
    return [
        replace(_subset(horizon, np.array(labels.texts) == label), name=label) for label in dict.fromkeys(labels.texts)
    ]


def _unnamed_points(name: str, columns: list[Floats]) -> Horizon:
    def are_lines(pair: Floats) -> bool:
        return bool((np.nan_to_num(pair) == np.rint(np.nan_to_num(pair))).all() and not (np.abs(pair) > 100_000).any())

    if len(columns) not in (3, 5):
        raise InputError(
            f"a horizon has the columns x y z, inline crossline z, or all five; this has {len(columns)} of numbers"
        )
    first = np.stack(columns[:2], axis=1)
    if len(columns) == 3:
        return Horizon(name, columns[2], lines=first) if are_lines(first) else Horizon(name, columns[2], first)
    second = np.stack(columns[2:4], axis=1)
    return Horizon(name, columns[4], *((second, first) if are_lines(first) else (first, second)))


def _subset(horizon: Horizon, kept: np.ndarray) -> Horizon:
    xy, lines = (None if pair is None else pair[kept] for pair in (horizon.xy, horizon.lines))
    return replace(horizon, z=horizon.z[kept], xy=xy, lines=lines)


def _cleaned(horizon: Horizon, options: ReadOptions) -> Horizon:
    placed = [(np.abs(pair) < 1e9).all(axis=1) for pair in (horizon.xy, horizon.lines) if pair is not None]
    horizon = _subset(horizon, (np.abs(horizon.z) < 1e6) & ~np.isin(horizon.z, _NULLS) & np.all(placed, axis=0))
    if len(horizon.z) == 0:
        raise InputError(f"{horizon.name} has no defined points")
    length = FOOT if options.unit == "ft" else 1.0
    z = horizon.z * (-1 if np.median(horizon.z) < 0 else 1) * (1 if options.domain == "time" else length)
    return replace(horizon, z=z, xy=None if horizon.xy is None else horizon.xy * length, domain=options.domain)


def write_horizon(horizon: Horizon, path: Path, like: Grid | None = None) -> None:
    """Points as text, or an Irap grid on the traces of `like`."""
    suffix = path.suffix.lower()
    with atomic_write(path) as partial:
        if suffix in (".irap", ".fgr"):
            if like is None or like.is_line:
                raise InputError(f"{path}: an Irap grid needs a 3D volume to take its nodes from (--like)")
            _write_irap(horizon.on_grid(like), like, partial)
        elif suffix in (".xyz", ".csv", ".txt", ".dat"):
            xy = horizon.coordinates(like) if like or horizon.xy is not None else None
            pairs = {"Inline Crossline": horizon.lines if suffix != ".xyz" or xy is None else None, "X Y": xy}
            rows = np.column_stack([*(pair for pair in pairs.values() if pair is not None), horizon.z])
            names = " ".join([*(key for key, pair in pairs.items() if pair is not None), "Z"]).split()
            separator = "," if suffix == ".csv" else " "
            header = separator.join(names) if suffix != ".xyz" else ""
            np.savetxt(
                partial,
                rows[np.isfinite(rows).all(axis=1)],
                "%.12g",
                separator,
                header=header,
                comments="" if suffix == ".csv" else "# ",
            )
        else:
            raise InputError(f"{path}: a horizon is written as .xyz, .csv, .txt, .dat, .irap or .fgr")


def _write_irap(z: Floats, grid: Grid, path: Path) -> None:
    corner = grid.x + 1j * grid.y
    # Irap's second axis is a quarter turn anticlockwise from its first.
    if ((corner[-1, 0] - corner[0, 0]) / (corner[0, -1] - corner[0, 0])).imag < 0:
        corner, z = corner[::-1], z[::-1]
    (ny, nx), (dy, dx), origin = z.shape, grid.bins, corner[0, 0]
    header = (
        f"{_IRAP_MARK} {ny} {dx:.6f} {dy:.6f}\n"
        f"{origin.real:.3f} {origin.real + (nx - 1) * dx:.3f} {origin.imag:.3f} {origin.imag + (ny - 1) * dy:.3f}\n"
        f"{nx} {np.angle(corner[0, -1] - origin, deg=True) % 360:.6f} {origin.real:.3f} {origin.imag:.3f}\n"
        "0 0 0 0 0 0 0\n"
    )
    values = [f"{value:.4f}" for value in np.nan_to_num(z.ravel(), nan=_IRAP_NULL)]
    path.write_text(header + "".join(" ".join(values[at : at + 6]) + "\n" for at in range(0, len(values), 6)))
