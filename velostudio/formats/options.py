"""What a user can say about a file, where the file does not say it or says it wrongly.

The command line's flags and the window's import dialog are both made from these fields.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from velostudio.survey.errors import InputError
from velostudio.survey.units import FOOT


def number(text: str) -> float:
    value = float(text)
    if not math.isfinite(value):
        raise ValueError(text)
    return value


def _positive(text: str) -> float:
    if number(text) <= 0:
        raise ValueError(text)
    return number(text)


def metres(text: str) -> float:
    """Metres, or feet if it ends in ft."""
    text = text.lower()
    return number(text.removesuffix("ft")) * FOOT if text.endswith("ft") else number(text.removesuffix("m"))


def _fraction(text: str) -> float:
    value = number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 <= value < 1:
        raise ValueError(text)
    return value


def _byte(text: str) -> int:
    if not 1 <= int(text) <= 237:
        raise ValueError(text)
    return int(text)


def _triple(text: str) -> tuple[float, ...]:
    """Two numbers describe a 2D line, as z and trace."""
    values = tuple(_positive(part) for part in text.lower().replace("x", ",").replace(",", " ").split())
    if len(values) not in (2, 3):
        raise ValueError(text)
    return values


def _option(kinds: str, label: str, parse: Callable[[str], Any] = str, choices: tuple[str, ...] = ()) -> Any:
    return field(default=None, metadata={"kinds": kinds.split(), "label": label, "parse": parse, "choices": choices})


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a choice to the file. Sampling is in the file's own unit; positions are in metres."""

    domain: Literal["depth", "time"] | None = _option("segy array raw horizon", "Domain", choices=("depth", "time"))
    unit: Literal["m", "ft"] | None = _option("segy array raw well horizon", "Length unit", choices=("m", "ft"))
    velocity_unit: str | None = _option("segy array raw", "Velocity unit", choices=("m/s", "km/s", "ft/s"))
    velocity_kind: Literal["interval", "rms", "average"] | None = _option(
        "segy array raw", "Velocity kind", choices=("interval", "rms", "average")
    )
    z_start: float | None = _option("segy array raw", "First sample (m, ft or ms)", number)
    z_step: float | None = _option("segy", "Sample interval (m, ft or ms)", _positive)
    datum: float | None = _option("segy array raw", "Datum above sea level (m, or 99ft)", metres)
    inline_byte: int | None = _option("segy", "Inline byte", _byte)
    crossline_byte: int | None = _option("segy", "Crossline byte", _byte)
    x_byte: int | None = _option("segy", "X byte", _byte)
    y_byte: int | None = _option("segy", "Y byte", _byte)
    sample_format: str | None = _option("segy", "Sample format", choices=("ibm", "ieee"))
    layout: str | None = _option("segy", "Read the traces in order as a", choices=("line",))
    shape: tuple[float, ...] | None = _option("segy raw", "Shape (z, inline, crossline)", _triple)
    spacing: tuple[float, ...] | None = _option("array raw", "Spacing (z, inline, crossline)", _triple)
    byte_order: Literal["little", "big"] | None = _option("raw", "Byte order", choices=("little", "big"))
    key: str | None = _option("array well horizon", "Array, curve or horizon name")

    x: float | None = _option("well", "Wellhead X (m)", metres)
    y: float | None = _option("well", "Wellhead Y (m)", metres)
    inline: float | None = _option("well", "Wellhead inline", number)
    crossline: float | None = _option("well", "Wellhead crossline", number)
    kb: float | None = _option("well", "Kelly bushing elevation (m, or 99ft)", metres)
    error: float | None = _option("well", "Log error (0.02 or 2%)", _fraction)
    deviation: str | None = _option("well", "Deviation survey file")
    checkshot: str | None = _option("well", "Checkshot file")
    tops: str | None = _option("well", "Tops file")

    @classmethod
    def parse(cls, texts: Mapping[str, str]) -> "ReadOptions":
        """From text as typed; blank values are left unset."""
        known = {option.name: option.metadata for option in fields(cls)}
        values = {}
        for key, text in texts.items():
            name, text = key.strip().lower().replace("-", "_"), text.strip()
            if name not in known:
                raise InputError(f"there is no option {key!r}; choose from {', '.join(known)}")
            choices, label = known[name]["choices"], known[name]["label"]
            if text and choices and text.lower() not in choices:
                raise InputError(f"{label} must be {' or '.join(choices)}, not {text!r}")
            try:
                values[name] = known[name]["parse"](text.lower() if choices else text) if text else None
            except ValueError:
                raise InputError(f"{text!r} is not a valid value for {name}: {label}") from None
        return cls(**values)

    def texts(self) -> dict[str, str]:
        """The inverse of `parse`."""
        chosen = {name: value for name, value in vars(self).items() if value is not None}
        return {
            name: ",".join(map(_text, v)) if isinstance(v, tuple | list) else _text(v) for name, v in chosen.items()
        }


FILE_OPTIONS = ("deviation", "checkshot", "tops")
"""The options whose values are paths."""


def _text(value: object) -> str:
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)
