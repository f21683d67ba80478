"""Make a starting model from one well, for a survey that has no velocities."""

import argparse
from pathlib import Path

from velostudio.cli.reading import FileOptions, add_reading_options
from velostudio.cli.terminal import with_progress
from velostudio.formats.options import metres, number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--well", type=Path, required=True, metavar="LAS")
    parser.add_argument(
        "--like", type=Path, required=True, metavar="IMAGE", help="the survey to cover, in time or depth"
    )
    parser.add_argument("--water-depth", type=metres, required=True, metavar="Z", help="metres, or 451ft; 0 on land")
    parser.add_argument(
        "--replacement-velocity", type=number, required=True, metavar="V", help="m/s from the sea bed to the log"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT")
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from velostudio.engine.analysis.well_model import model_from_well
    from velostudio.formats.wells import read_well
    from velostudio.project.exporting import Reshaping, export_volume
    from velostudio.project.loading import read_image

    options = FileOptions(args, [args.well, args.like])
    options.protect_from(args.output)
    well, survey = read_well(args.well, options[args.well]), read_image(args.like, options[args.like])
    model = model_from_well(well, survey, args.water_depth, args.replacement_velocity)
    with_progress(export_volume(model, args.output, Reshaping(), is_velocity=True))
