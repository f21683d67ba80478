"""Optional settings that describe themselves, so that their flags, dialogs and checks are made from one place."""

from collections.abc import Sequence
from dataclasses import field, fields
from typing import Any

from velostudio.survey.errors import InputError


def option(label: str, kind: type, low: float = 0, high: float = 0, choices: Sequence[str] = ()) -> Any:
    return field(default=None, metadata={"label": label, "kind": kind, "low": low, "high": high, "choices": choices})


def chosen(options: Any) -> dict[str, Any]:
    """Those that are set."""
    return {each.name: value for each in fields(options) if (value := getattr(options, each.name)) is not None}


def check_options(options: Any) -> None:
    for each in fields(options):
        value, about, name = getattr(options, each.name), each.metadata, each.name.replace("_", " ")
        if value is not None and about["choices"] and value not in about["choices"]:
            raise InputError(f"the {name} must be one of {', '.join(about['choices'])}, not {value!r}")
        if value is not None and not about["choices"] and not about["low"] <= value <= about["high"]:
            raise InputError(f"the {name} must be from {about['low']:g} to {about['high']:,g}, not {value:g}")
