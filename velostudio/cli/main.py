"""Parse the command line, run a command and report what went wrong."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from velostudio.cli import blind, build, convert, experiments, export, info, invert, start, train
from velostudio.cli.reading import FileOptions, add_reading_options
from velostudio.formats.options import ReadOptions
from velostudio.survey.errors import InputError

OpenWindow = Callable[[Sequence[tuple[Path, ReadOptions]], str | None, Path | None], int]
_COMMANDS = {
    "build": build,
    "blind": blind,
    "invert": invert,
    "export": export,
    "convert": convert,
    "start": start,
    "info": info,
    "train": train,
    "experiments": experiments,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> None:  # type: ignore[override]
        raise InputError(f"{message} (see {self.prog} --help)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="velostudio",
        description="Build, judge and export seismic velocity models. With files or nothing, it opens the window.",
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    window = commands.add_parser("open", help="open the window; the word itself may be left out")
    window.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="volumes, wells, horizons, results or a project"
    )
    add_reading_options(window)
    demo = commands.add_parser("demo", help="open the window on a generated survey, and sample it")
    demo.add_argument("--elastic", action="store_true", help="invert angle stacks, in place of building velocities")
    demo.add_argument("--screenshot", type=Path, metavar="PNG", help="save the window when the run ends, and exit")
    for name, module in _COMMANDS.items():
        summary = str(module.__doc__)
        module.add_arguments(commands.add_parser(name, help=summary[0].lower() + summary[1:-1], description=summary))
    return parser


def run(arguments: Sequence[str], open_window: OpenWindow) -> int:
    try:
        return _dispatch(list(arguments), open_window)
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
    except KeyboardInterrupt:
        return 130
    print(f"velostudio: {message}", file=sys.stderr)
    return 2


def _dispatch(arguments: list[str], open_window: OpenWindow) -> int:
    named = ("open", "demo", "-h", "--help", "--version", *_COMMANDS)
    if not arguments or (arguments[0] not in named and any(mark in arguments[0] for mark in "./-")):
        arguments.insert(0, "open")
    args = _parser().parse_args(arguments)
    if args.version:
        from importlib.metadata import version

        print(f"velostudio {version('velostudio')}")
    elif args.command == "demo":
        return open_window([], "elastic" if args.elastic else "velocity", args.screenshot)
    elif args.command == "open":
        options = FileOptions(args, args.files)
        return open_window([(path, options[path]) for path in args.files], None, None)
    else:
        _COMMANDS[args.command].run(args)
    return 0
