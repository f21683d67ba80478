"""Write one cube of a result."""

import argparse
from pathlib import Path

from velostudio.cli.reading import FileOptions, add_reading_options
from velostudio.cli.reshaping import add_reshaping_options, reshaping_from
from velostudio.cli.terminal import with_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="RESULT")
    parser.add_argument(
        "cube",
        metavar="CUBE",
        help="mean, std, error, p10, p50, p90, guide, or member:N counted from 0; "
        "of an inversion, after vp:, vs:, rho:, impedance: or vpvs:",
    )
    parser.add_argument(
        "output", type=Path, metavar="OUT", help="its suffix picks the format: .sgy .h5 .npy .rsf .bin .vts"
    )
    add_reshaping_options(parser)
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from velostudio.project.exporting import export_cube
    from velostudio.project.loading import read_result

    options = FileOptions(args, [args.result, args.velocity])
    options.protect_from(args.output)
    with_progress(export_cube(read_result(args.result), args.cube, args.output, reshaping_from(args, options)))
