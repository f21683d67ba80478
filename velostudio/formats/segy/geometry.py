"""Work out from the trace headers where each trace belongs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from velostudio.formats.options import ReadOptions
from velostudio.formats.segy.traces import Traces
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Floats

Integers = NDArray[np.int64]
_LINE_BYTES = ((189, 193), (9, 21), (5, 21), (221, 225), (9, 13))
_COORDINATE_BYTES = ((181, 185), (73, 77), (81, 85))
_SPARSEST = 20
"""A lattice may have this many places for each trace that is present."""


@dataclass(frozen=True)
class Lattice:
    inlines: Integers
    crosslines: Integers
    traces: Integers
    """(inline, crossline) positions in the file, and -1 where there is no trace."""
    bytes_used: tuple[int, int] | None = None


def find_lattice(traces: Traces, options: ReadOptions) -> Lattice:
    if options.layout == "line":
        return _in_file_order(1, traces.count)
    if options.shape:
        ny, nx = (1, *map(int, options.shape[1:]))[-2:]
        if ny * nx != traces.count:
            raise InputError(f"a shape of {ny} x {nx} traces does not match the {traces.count:,} in the file")
        return _in_file_order(ny, nx)
    if options.inline_byte or options.crossline_byte:
        pair = (options.inline_byte or 189, options.crossline_byte or 193)
        chosen = _lattice_at(traces, pair)
        if chosen is None:
            raise InputError(f"bytes {pair[0]} and {pair[1]} do not give each trace its own place on a lattice")
        return chosen
    line = None
    for pair in _LINE_BYTES:
        lattice = _lattice_at(traces, pair)
        if lattice is None and pair == _LINE_BYTES[0]:
            _refuse_gathers(traces)
        elif lattice and min(lattice.traces.shape) > 1:
            # Bytes 9 and 13 are shot and channel in field data, so there only an evenly filled lattice will do.
            if pair != (9, 13) or (lattice.traces >= 0).any(axis=1).all():
                return lattice
            continue
        elif lattice and pair == _LINE_BYTES[0] and traces.header(189).any() and traces.header(193).any():
            return lattice
        line = line or lattice
    return _as_line(traces, line)


def _lattice_at(traces: Traces, pair: tuple[int, int]) -> Lattice | None:
    axes, index = [], []
    for byte in pair:
        numbers = traces.header(byte).astype(np.int64)
        first = numbers.min()
        step = max(int(np.gcd.reduce(np.unique(np.diff(numbers)))), 1) if len(numbers) > 1 else 1
        axes.append((first, numbers.max() + 1, step))
        index.append((numbers - first) // step)
    ny, nx = (int(i.max()) + 1 for i in index)
    # A crooked line's numbers make a lattice too, but one that is nearly empty.
    if ny * nx > _SPARSEST * traces.count or (min(ny, nx) > 1 and traces.count < min(ny + nx, ny * nx)):
        return None
    places = np.full((ny, nx), -1)
    places[index[0], index[1]] = np.arange(traces.count)
    if np.count_nonzero(places >= 0) < traces.count:
        return None
    return Lattice(np.arange(*axes[0]), np.arange(*axes[1]), places, pair)


def _refuse_gathers(traces: Traces) -> None:
    offsets = len(np.unique(traces.header(37)))
    if offsets > 1:
        for fields in ((189, 193), (9, 21), (9,)):
            positions = len(np.unique(np.stack([traces.header(byte) for byte in fields]), axis=1).T)
            if 1 < positions < traces.count and not _is_continuous_line(traces):
                raise InputError(
                    f"it holds gathers, not a stacked volume: {traces.count:,} traces with {offsets} offsets share "
                    f"{positions:,} positions. Stack it first"
                )


def _is_continuous_line(traces: Traces) -> bool:
    found = _read_coordinates(traces, ReadOptions())
    if found is None:
        return False
    steps = np.hypot(*np.diff(found[0], axis=0).T)
    return bool(np.median(steps) > 0 and steps.max() < 3.9 * np.median(steps))


def _as_line(traces: Traces, numbered: Lattice | None) -> Lattice:
    has_coordinates = _read_coordinates(traces, ReadOptions()) is not None
    records = len(np.unique(traces.header(9)))
    shots = 1 < records < traces.count
    if _is_continuous_line(traces) or (numbered and not has_coordinates and not shots):
        return numbered or _in_file_order(1, traces.count)
    cause = f"look like shot gathers ({records} field records)" if shots else "have no line numbers at the usual bytes"
    raise InputError(
        f"its {traces.count:,} traces {cause}. If it is stacked, give the bytes (--inline-byte, --crossline-byte) "
        "or the shape (--shape), or read it as a 2D line (--layout line)"
    )


def _in_file_order(ny: int, nx: int) -> Lattice:
    return Lattice(np.arange(1, ny + 1), np.arange(1, nx + 1), np.arange(ny * nx).reshape(ny, nx))


def _read_coordinates(traces: Traces, options: ReadOptions) -> tuple[Floats, tuple[int, int]] | None:
    """(trace, 2) positions, and the bytes that they came from."""
    chosen = options.x_byte or options.y_byte
    for pair in [(options.x_byte or 181, options.y_byte or 185)] if chosen else _COORDINATE_BYTES:
        x, y = (traces.header(byte).astype(np.float64) for byte in pair)
        constant = np.ptp(x) == 0 and np.ptp(y) == 0 and (traces.count > 1 or not x.any())
        if constant or (not chosen and np.array_equal(x, traces.header(189)) and np.array_equal(y, traces.header(193))):
            continue
        if all(1e2 < abs(float(traces.header(byte, "f4")[0])) < 1e8 for byte in pair):
            with np.errstate(invalid="ignore"):
                return np.nan_to_num(np.stack([traces.header(b, "f4") for b in pair], axis=1)).astype(np.float64), pair
        scalar = traces.header(71, "i2").astype(np.float64)[:, None]
        return np.stack([x, y], axis=1) * np.maximum(scalar, 1) / np.maximum(-scalar, 1), pair
    return None


def find_positions(traces: Traces, lattice: Lattice, options: ReadOptions) -> tuple[Floats, tuple[int, int]] | None:
    """(inline, crossline, 2) positions of absent traces too, or None if the file has none that make a survey."""
    found = _read_coordinates(traces, options)
    if found is None:
        return None
    # Arc seconds and degrees cannot be matched to metres. The code for them is often litter, so the values must fit it.
    if np.abs(found[0]).max() <= {2: 180 * 3600, 3: 360}.get(int(traces.header(89, "i2")[0]), -1):
        return None
    positions = found[0][lattice.traces]
    present = (lattice.traces >= 0) & (traces.header(29, "i2")[lattice.traces] != 2)
    index = np.argwhere(present)
    if len(index) == 0:
        return None
    if min(present.shape) == 1:
        along, flat = index.sum(axis=1), positions[present]
        filled = [np.interp(np.arange(present.size), along, flat[:, axis]) for axis in (0, 1)]
        return np.stack(filled, axis=-1).reshape(positions.shape), found[1]
    index = index[:: 1 + len(index) // 20_000]
    design, measured = np.c_[index, np.ones(len(index))], positions[*index.T]
    affine = np.linalg.lstsq(design, measured)[0]
    bin_area = abs(np.linalg.det(affine[:2]))
    if bin_area < 1e-6 or np.median(np.abs(design @ affine - measured)) > np.sqrt(bin_area):
        return None
    positions[~present] = np.argwhere(~present) @ affine[:2] + affine[2]
    return positions, found[1]
