"""Flags for settings that describe themselves."""

import argparse
from dataclasses import fields
from typing import Any, TypeVar

Options = TypeVar("Options")


def add_options(parser: argparse.ArgumentParser, title: str, options: Any) -> None:
    group = parser.add_argument_group(title)
    for option in fields(options):
        about = option.metadata
        metavar = "|".join(about["choices"]) or "N"
        kind = str.lower if about["choices"] else about["kind"]
        group.add_argument(f"--{option.name.replace('_', '-')}", type=kind, metavar=metavar, help=about["label"])


def options_from(args: argparse.Namespace, options: type[Options]) -> Options:
    return options(**{name: getattr(args, name) for name in options.__dataclass_fields__})  # type: ignore[attr-defined]
