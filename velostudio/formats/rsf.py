"""Madagascar RSF: a text header of key=value pairs, with the samples after it or in a file of their own."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from velostudio.formats.arrays import map_traces, volume_from_array, write_raw
from velostudio.formats.options import ReadOptions, number
from velostudio.formats.units import metres_per
from velostudio.survey.errors import InputError
from velostudio.survey.volume import Volume

_END_OF_HEADER = b"\x0c\x0c\x04"
_LONGEST_HEADER = 1_000_000
_TYPES = {"native_float": "<f4", "xdr_float": ">f4", "native_double": "<f8", "native_int": "<i4"}


def read_rsf(path: Path, options: ReadOptions) -> Volume:
    with path.open("rb") as file:
        text, marker, _ = file.read(_LONGEST_HEADER).partition(_END_OF_HEADER)
    # Each program appends to the header, so the last value of a key holds.
    header = {
        key: value.strip('"') for key, value in re.findall(r'(?<!\w)(\w+)=("[^"\n]*"|\S+)', text.decode("latin-1"))
    }
    try:
        rows, nx, ny, extra = (int(header["n1"] if axis == 1 else header.get(f"n{axis}", 1)) for axis in (1, 2, 3, 4))
        steps = [number(header.get(f"d{axis}", header["d1"])) for axis in (1, 3, 2)]
        start, dtype = number(header.get("o1", "0")), _TYPES[header.get("data_format", "native_float")]
    except (KeyError, ValueError) as error:
        raise InputError(f"the RSF header lacks a usable n1, d1 or data_format ({error})") from error
    if extra != 1 or min(rows, nx, ny) < 1 or min(steps) <= 0:
        raise InputError("only RSF volumes of up to three axes, with positive sizes and steps, can be read")
    unit = header.get("unit1", "").lower()
    domain = options.domain or ("time" if unit in ("s", "sec", "ms") else "depth" if metres_per(unit) else None)
    length = metres_per(unit) or metres_per(header.get("unit2")) or 1.0
    if options.spacing is None and (domain is None or (domain == "depth" and steps[0] * length < 0.2)):
        raise InputError(f"d1={steps[0]:g} has no unit1; set the domain and spacing (--domain, --spacing)")
    vertical = length if domain == "depth" else 1 if unit == "ms" else 1000
    spacing = [
        steps[0] * vertical,
        *(s * (metres_per(header.get(f"unit{a}")) or length) for s, a in zip(steps[1:], (3, 2), strict=True)),
    ]
    if marker:
        values = map_traces(path, (rows, ny, nx), dtype, len(text) + len(marker))
    else:
        named = path.parent / header.get("in", "").replace("\0", "")
        # A header that was copied from another machine still names the old place.
        data = named if named.is_file() else path.parent / named.name
        if not data.is_file():
            raise InputError(f"its samples are in {named}, which is missing")
        values = map_traces(data, (rows, ny, nx), dtype)
    z_start = start * vertical if options.z_start is None else options.z_start
    return volume_from_array(path.name, values, replace(options, domain=domain, z_start=z_start), spacing)


def write_rsf(volume: Volume, path: Path) -> Iterator[float]:
    grid = volume.grid
    if grid.domain is None:
        volume.require_depth()
    label, unit = ("Depth", "m") if grid.domain == "depth" else ("Time", "s")
    header = (
        f'n1={grid.rows} o1={grid.z_start:.9g} d1={grid.z_step:.9g} label1="{label}" unit1="{unit}"\n'
        f'n2={grid.shape[2]} o2=0 d2={grid.bins[1]:.9g} label2="Crossline" unit2="m"\n'
        f'n3={grid.shape[1]} o3=0 d3={grid.bins[0]:.9g} label3="Inline" unit3="m"\n'
        'esize=4 data_format="native_float" in="stdin"\n\n'
    )
    return write_raw(volume, path, header.encode() + _END_OF_HEADER)
