"""Write big-endian, inline-sorted revision 1 SEG-Y, with the fields that other programs look for."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from velostudio.formats.segy.traces import FILE_HEADER_BYTES, TEXT_BYTES, TRACE_HEADER_BYTES
from velostudio.formats.units import z_unit
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Grid
from velostudio.survey.units import FOOT
from velostudio.survey.volume import Volume

_INT16, _INT32 = 2**15 - 1, 2**31 - 1
_BLOCK_BYTES = 8_000_000
_LONG_FIELDS = (1, 5, 9, 21, 73, 77, 181, 185, 189, 193)
_SHORT_FIELDS = (29, 71, 89, 105, 109, 115, 117, 215)


def write_segy(volume: Volume, path: Path, provenance: Sequence[str]) -> Iterator[float]:
    """Yield the share of inlines written."""
    grid = volume.grid
    rows, ny, nx = grid.shape
    interval, (delay, time_scalar) = _interval(grid), _delay(grid)
    x, y = (axis / (FOOT if grid.feet else 1) * grid.located for axis in (grid.x, grid.y))
    scale = next((s for s in (100, 10) if max(np.abs(x).max(), np.abs(y).max()) * s < _INT32), 1)
    trace = np.dtype(
        {
            "names": [*map(str, _LONG_FIELDS + _SHORT_FIELDS), "samples"],
            "formats": [">i4"] * len(_LONG_FIELDS) + [">i2"] * len(_SHORT_FIELDS) + [(">f4", rows)],
            "offsets": [*(byte - 1 for byte in _LONG_FIELDS + _SHORT_FIELDS), TRACE_HEADER_BYTES],
        }
    )
    buffer = np.zeros((max(1, min(ny, _BLOCK_BYTES // (trace.itemsize * nx))), nx), trace)
    for byte, value in {71: -scale, 89: 1, 105: -delay, 109: delay, 115: rows, 117: interval, 215: time_scalar}.items():
        buffer[str(byte)] = value
    buffer["21"] = buffer["193"] = grid.crosslines
    with path.open("wb") as file:
        file.write(_text_header(volume, x, y, scale, provenance) + _binary_header(grid, interval))
        for first in range(0, ny, len(buffer)):
            lines = slice(first, min(first + len(buffer), ny))
            block = buffer[: lines.stop - first]
            values = np.moveaxis(volume.read(np.s_[:, lines]), 0, -1)
            block["samples"] = values
            live, missing = grid.live[lines], np.isnan(values)
            if missing.any():
                block["samples"][missing] = 0
                live = live & ~missing.all(axis=-1)
            block["1"] = np.arange(1, nx + 1)
            block["5"] = first * nx + 1 + np.arange(block.size).reshape(block.shape)
            block["9"] = block["189"] = grid.inlines[lines, None]
            block["29"] = np.where(live, 1, 2)
            block["73"] = block["181"] = np.rint(x[lines] * scale)
            block["77"] = block["185"] = np.rint(y[lines] * scale)
            file.write(block.view(np.uint8).data)
            yield lines.stop / ny


def _interval(grid: Grid) -> int:
    step = grid.z_step / z_unit(grid.domain, grid.feet)
    interval = round(step * 1000)
    if not 0 < interval <= _INT16 or abs(interval / 1000 - step) * grid.rows > 0.1 * step:
        raise InputError(
            f"SEG-Y cannot hold a sample interval of {step:g}, only thousandths up to 32.767; resample it (--resample)"
        )
    if grid.rows > _INT16:
        raise InputError(f"SEG-Y holds at most {_INT16:,} samples a trace, not {grid.rows:,}; crop or resample it")
    return interval


def _delay(grid: Grid) -> tuple[int, int]:
    """The first sample as a 16-bit count, and the scalar that goes with it."""
    start = grid.z_start / z_unit(grid.domain, grid.feet)
    scales = [scale for scale in (1, 10, 100, 1000) if abs(start * scale) <= _INT16]
    if not scales:
        raise InputError(f"SEG-Y cannot hold a first sample at {start:g}")
    scale = next((s for s in scales if abs(start * s - round(start * s)) < 1e-4), scales[-1])
    return round(start * scale), 1 if scale == 1 else -scale


def _binary_header(grid: Grid, interval: int) -> bytes:
    words = np.zeros((FILE_HEADER_BYTES - TEXT_BYTES) // 2, ">i2")
    fields = {
        3213: 1,
        3217: interval,
        3221: grid.rows,
        3225: 5,
        3227: 1,
        3229: 4,
        3255: 1 + grid.feet,
        3501: 0x0100,
        3503: 1,
    }
    for byte, value in fields.items():
        words[(byte - 1 - TEXT_BYTES) // 2] = value
    return words.tobytes()


def _text_header(volume: Volume, x: np.ndarray, y: np.ndarray, scale: int, provenance: Sequence[str]) -> bytes:
    grid = volume.grid
    length, one = "FT" if grid.feet else "M", z_unit(grid.domain, grid.feet)
    unit = length if grid.domain == "depth" else "MS" if grid.domain else "M OR MS"
    corners = [
        f"CORNER: INLINE {grid.inlines[i]} CROSSLINE {grid.crosslines[j]} X {x[i, j]:.2f} Y {y[i, j]:.2f}"
        for i, j in ((0, 0), (0, -1), (-1, -1), (-1, 0))
        if grid.located
    ]
    lines = [
        "WRITTEN BY VELOSTUDIO",
        f"DOMAIN: {(grid.domain or 'not stated by the source').upper()}",
        f"SAMPLES: {grid.rows}  FIRST: {grid.z_start / one:g} {unit}  INTERVAL: {grid.z_step / one:g} {unit}",
        f"DATUM: {grid.datum / (FOOT if grid.feet else 1):.2f} {length} ABOVE SEA LEVEL",
        f"CRS: THAT OF THE SOURCE SURVEY, IN {length}" if grid.located else "CRS: NONE, THE SOURCE HAS NO COORDINATES",
        f"INLINES: {grid.inlines[0]} TO {grid.inlines[-1]}  CROSSLINES: {grid.crosslines[0]} TO {grid.crosslines[-1]}",
        *corners,
        "INLINE BYTES 189 AND 9, CROSSLINE BYTES 193 AND 21",
        f"X BYTES 181 AND 73, Y BYTES 185 AND 77, SCALAR {-scale} AT BYTE 71",
        "SAMPLES ARE BIG-ENDIAN IEEE FLOATS. DEAD TRACES HAVE CODE 2 AT BYTE 29",
        "FILL VALUE: 0",
        *(part for line in provenance for part in textwrap.wrap(line, 76, subsequent_indent="  ")),
    ][:38]
    lines += [""] * (38 - len(lines)) + ["SEG Y REV1", "END TEXTUAL HEADER"]
    return "".join(f"C{number:2} {line:76.76}" for number, line in enumerate(lines, 1)).encode("cp037", "replace")
