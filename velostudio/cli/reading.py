"""The options that say how to read a file, shared by the commands."""

import argparse
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path

from velostudio.formats.options import ReadOptions
from velostudio.survey.errors import InputError


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = False
    group = parser.add_argument_group(
        "reading", "These override what a file says. Each applies to every input, unless given with --for."
    )
    group.add_argument(
        "--for",
        dest="per_file",
        nargs=2,
        action="append",
        default=[],
        metavar=("FILE", "NAME=VALUE"),
        help="one option for one file, such as: --for W1.las kb=25",
    )
    for option in fields(ReadOptions):
        metavar = "|".join(option.metadata["choices"]) or "VALUE"
        group.add_argument(
            f"--{option.name.replace('_', '-')}", metavar=metavar, help=option.metadata["label"].replace("%", "%%")
        )


class FileOptions:
    """The reading options for each of a command's `inputs`."""

    def __init__(self, args: argparse.Namespace, inputs: Iterable[Path | None]) -> None:
        common = {
            option.name: text for option in fields(ReadOptions) if (text := getattr(args, option.name)) is not None
        }
        self.texts = {path.resolve(): dict(common) for path in inputs if path}
        for file, setting in args.per_file:
            name, equals, value = setting.partition("=")
            if not equals or Path(file).resolve() not in self.texts:
                raise InputError(f"--for {file} {setting}: it takes one of the input files, then NAME=VALUE")
            self.texts[Path(file).resolve()][name.replace("-", "_")] = value

    def __getitem__(self, path: Path) -> ReadOptions:
        return ReadOptions.parse(self.texts[path.resolve()])

    def protect_from(self, output: Path) -> None:
        if output.exists() and any(path.exists() and output.samefile(path) for path in self.texts):
            raise InputError(f"{output}: that is one of the inputs; choose another name for the output")
