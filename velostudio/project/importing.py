"""Read a file for the window: what came of it, what was inferred, and whether the user must be asked."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from velostudio.formats.arrays import DEFAULT_SPACING
from velostudio.formats.kinds import Kind, kind_of
from velostudio.formats.options import ReadOptions
from velostudio.formats.segy.read import SegyCube
from velostudio.formats.segy.traces import TEXT_BYTES, text_header
from velostudio.formats.units import VELOCITY_UNITS
from velostudio.project.items import Item, measure, read_items
from velostudio.survey.errors import InputError
from velostudio.survey.horizon import Horizon
from velostudio.survey.volume import Volume
from velostudio.survey.well import Well


@dataclass(frozen=True)
class Reading:
    kind: Kind
    items: list[Item] = field(default_factory=list)
    is_usable: bool = False
    question: str = ""
    """What the user should settle or confirm before the file is used."""
    summary: str = ""
    inferred: dict[str, str] = field(default_factory=dict)
    header: str = ""


def read_for_import(path: Path, options: ReadOptions) -> Reading:
    """Raises only where no option could help."""
    kind, header = kind_of(path, options), ""
    if kind == "segy":
        with path.open("rb") as file:
            header = text_header(file.read(TEXT_BYTES))
    try:
        items = read_items(path, options)
    except InputError as error:
        if options == ReadOptions() and "(--" not in str(error):
            raise
        return Reading(kind, question=without_flags(str(error)), header=header)
    for item in items:
        measure(item)
    match items[0].data:
        case Volume() as volume:
            question = _volume_question(volume, items[0].is_velocity, options)
            return Reading(
                kind,
                items,
                volume.grid.domain is not None,
                question,
                _volume_summary(volume),
                _inferred(items[0], volume),
                header,
            )
        case Well() as well:
            missing = [
                *(
                    ["Enter the kelly bushing's elevation; it is never taken as zero."]
                    if well.kb is None and well.two_way_time is None
                    else []
                ),
                *(
                    []
                    if well.head or well.lines
                    else ["The well has no position: enter one, or place it with the well tool."]
                ),
            ]
            inferred = {
                name: f"{value:.10g}"
                for name, value in zip(("kb", "x", "y"), (well.kb, *(well.head or ())), strict=False)
                if value is not None
            }
            parts = [
                f"{well.name}: {well.extent}",
                "deviated" if well.trajectory else "vertical",
            ]
            parts += [f"{len(well.checkshot.md)} checkshots"] if well.checkshot else []
            return Reading(
                kind,
                items,
                True,
                " ".join(missing),
                ", ".join(parts + [f"{len(well.tops)} tops"] * bool(well.tops)),
                inferred,
            )
        case Horizon() as horizon:
            question = (
                ""
                if horizon.domain
                else "Horizon files do not say whether they are in depth or time. Choose the domain."
            )
            summary = f"{', '.join(item.name for item in items)}: z from {horizon.z.min():.0f} to {horizon.z.max():.0f}"
            return Reading(kind, items, not question, question, summary)
    return Reading(kind, items, True)


def without_flags(message: str) -> str:
    """The engine's messages point to command-line flags, which mean nothing in the window."""
    return re.sub(r" \(--[^)]*\)", "", message)


def _volume_question(volume: Volume, is_velocity: bool, options: ReadOptions) -> str:
    if volume.grid.domain is None:
        return "The file does not say whether it is in depth or time. Choose the domain."
    if volume.grid.spacing_assumed:
        return f"The file gives no sample spacing. Enter it, or {DEFAULT_SPACING:g} is used."
    if is_velocity and volume.grid.domain == "time" and not options.domain:
        return "The header says that these velocities are in time. Check that, and whether they are interval or RMS."
    return ""


def _volume_summary(volume: Volume) -> str:
    grid, scale = volume.grid, volume.grid.z_display_scale
    unit = {"depth": " m", "time": " ms", None: ""}[grid.domain]
    lines = [
        f"Inlines {grid.inlines[0]} to {grid.inlines[-1]}, crosslines {grid.crosslines[0]} to {grid.crosslines[-1]}, "
        f"{grid.live.sum():,} live traces"
        + (f" of {grid.bins[0]:.4g} × {grid.bins[1]:.4g} m" if grid.located else ", no coordinates"),
        f"{grid.rows} samples from {grid.z_start * scale:g} to {grid.z_end * scale:g}{unit}",
    ]
    return "\n".join(lines + [f"Note: {note}" for note in volume.notes])


def _inferred(item: Item, volume: Volume) -> dict[str, str]:
    grid = volume.grid
    found = {"domain": grid.domain or "", "unit": "ft" if grid.feet else "m"}
    if item.is_velocity:
        found |= {
            "velocity_unit": next(unit for unit, scale in VELOCITY_UNITS.items() if scale == volume.scale),
            "velocity_kind": "interval",
        }
    if isinstance(volume.values, SegyCube):
        return found | volume.values.inferred.texts()
    return found | {"spacing": ", ".join(f"{step:.4g}" for step in (grid.z_step * grid.z_display_scale, *grid.bins))}
