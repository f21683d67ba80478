"""A SEG-Y file as a volume that stays on disk."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from velostudio.formats.options import ReadOptions
from velostudio.formats.segy.geometry import Integers, find_lattice, find_positions
from velostudio.formats.segy.traces import Traces
from velostudio.formats.units import z_unit
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Domain, Grid
from velostudio.survey.units import FOOT
from velostudio.survey.volume import Samples, Volume

_DOMAIN_WORDS: dict[str, Domain] = {"depth": "depth", "time": "time", "twt": "time"}
_DOMAIN_STATEMENTS = (
    # First, so that a file name in the provenance of our own exports has no say.
    r"(?m)^c 2 domain: (depth|time|not)\b",
    r"domain\W{1,8}(depth|time|twt)\b",
    r"(?<!/)\b(depth|time) +min *:",
    r"(?<!/)\b(depth|time)[ -]domain\b",
)


@dataclass(frozen=True)
class SegyCube:
    traces: Traces
    places: Integers
    """(inline, crossline) positions in the file, and -1 for dead traces."""
    inferred: ReadOptions
    """The choices that were made in reading it."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.traces.samples.shape[1], *self.places.shape)

    def __getitem__(self, key: Any) -> Samples:
        rows, *lateral = key if isinstance(key, tuple) else (key,)
        places = np.asarray(self.places[tuple(lateral)])
        values = self.traces.decode(self.traces.samples[:, rows][places.ravel()])
        values[places.ravel() < 0] = np.nan
        return values.T.reshape((*values.shape[1:], *places.shape))


def read_segy(path: Path, options: ReadOptions) -> Volume:
    traces = Traces(path, options.sample_format)
    lattice = find_lattice(traces, options)
    places = np.where(traces.header(29, "i2")[lattice.traces] == 2, -1, lattice.traces)
    domain = options.domain or _stated_domain(traces.text)
    feet = options.unit == "ft" if options.unit else traces.binary(3255, "i2") == 2
    length = FOOT if feet else 1.0
    step = options.z_step or _sample_interval(traces, domain)
    start = _first_sample(traces, places) if options.z_start is None else options.z_start
    stated_datum = re.search(r"DATUM: (-?\d+\.?\d*) (M|FT) ABOVE SEA LEVEL", traces.text)
    datum = options.datum if options.datum is not None else float(stated_datum[1]) * length if stated_datum else 0.0
    grid = replace(
        Grid.regular((traces.samples.shape[1], *places.shape), (step * z_unit(domain, feet), 25, 25), domain),
        z_start=start * z_unit(domain, feet),
        inlines=lattice.inlines,
        crosslines=lattice.crosslines,
        live=places >= 0,
        datum=datum,
        feet=feet,
    )
    positions, coordinate_bytes = find_positions(traces, lattice, options) or (None, (None, None))
    if positions is not None:
        grid = replace(grid, x=positions[..., 0] * length, y=positions[..., 1] * length, located=True)
    inline_byte, crossline_byte = lattice.bytes_used or (None, None)
    inferred = ReadOptions(
        domain=domain,
        unit="ft" if feet else "m",
        z_start=start,
        z_step=step,
        datum=datum,
        inline_byte=inline_byte,
        crossline_byte=crossline_byte,
        x_byte=coordinate_bytes[0],
        y_byte=coordinate_bytes[1],
        sample_format=traces.format_name,
    )
    return Volume(path.name, grid, SegyCube(traces, places, inferred), notes=tuple(traces.notes))


def _stated_domain(text: str) -> Domain | None:
    for statement in _DOMAIN_STATEMENTS:
        said = set(re.findall(statement, text.lower()))
        if len(said) == 1:
            return _DOMAIN_WORDS.get(said.pop())
    return None


def _sample_interval(traces: Traces, domain: Domain | None) -> float:
    """In metres, feet or milliseconds."""
    interval = traces.binary(3273, "f8") if traces.revision == 2 else 0
    if not 1e-3 < interval < 1e6:
        in_binary, in_trace = int(traces.binary(3217, "u2")), int(traces.header(117, "u2")[0])
        if in_binary and in_trace and in_binary != in_trace:
            raise InputError(
                f"the sample interval is {in_binary / 1000:g} in the binary header "
                f"and {in_trace / 1000:g} in the traces; set it (--z-step)"
            )
        interval = in_binary or in_trace
    if not interval:
        raise InputError("the file gives no sample interval; set it (--z-step)")
    # Revision 2 counts depth in whole metres or feet, and no survey is sampled finer than 20 cm.
    return interval if domain == "depth" and interval < 200 else interval / 1000


def _first_sample(traces: Traces, places: Integers) -> float:
    delays = traces.header(109, "i2")[places[places >= 0] if (places >= 0).any() else [0]]
    if delays.min() != delays.max():
        raise InputError(
            f"its traces start at different delays, from {delays.min()} to {delays.max()}; "
            "if they are in fact aligned, set the first sample (--z-start)"
        )
    first = max(int(places.max()), 0)
    delay, scalar = int(delays[0]) or -int(traces.header(105, "i2")[first]), int(traces.header(215, "i2")[first])
    if abs(scalar) not in (10, 100, 1000, 10_000):
        return float(delay)
    return delay * scalar if scalar > 0 else delay / -scalar
