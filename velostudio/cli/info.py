"""Say what a file holds."""

import argparse
import json
from pathlib import Path

from velostudio.cli.reading import FileOptions, add_reading_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--json", action="store_true", help="for programs")
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from velostudio.project.describing import describe_file

    figures = describe_file(args.file, FileOptions(args, [args.file])[args.file])
    if args.json:
        print(json.dumps(figures))
        return
    for name, value in figures.items():
        if value not in ([], ()):
            print(f"{name:16}{_plain(value)}")


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name} {_plain(part)}" for name, part in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_plain, value))
    return "not stated" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
