"""The options that crop, resample and convert an output."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from velostudio.cli.reading import FileOptions
from velostudio.formats.options import number

if TYPE_CHECKING:
    from velostudio.project.exporting import Reshaping


def add_reshaping_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output", "z is in the output's metres, feet or milliseconds.")
    for name in ("inlines", "crosslines", "z-range"):
        group.add_argument(f"--{name}", type=number, nargs=2, metavar=("FIRST", "LAST"), help="keep this range")
    group.add_argument("--resample", type=number, metavar="STEP", help="a new sample interval")
    group.add_argument("--to", choices=("depth", "time"), help="convert to this domain")
    group.add_argument("--velocity", type=Path, metavar="FILE", help="the velocities to convert through")


def reshaping_from(args: argparse.Namespace, options: FileOptions) -> "Reshaping":
    from velostudio.project.exporting import Reshaping
    from velostudio.project.loading import read_velocity

    velocity = args.velocity and read_velocity(args.velocity, options[args.velocity])
    return Reshaping(args.inlines, args.crosslines, args.z_range, args.resample, args.to, velocity)
