"""Write a volume, well or horizon in another format, extent, sampling or domain."""

import argparse
from pathlib import Path

from velostudio.cli.reading import FileOptions, add_reading_options
from velostudio.cli.reshaping import add_reshaping_options, reshaping_from
from velostudio.cli.terminal import tell, with_progress
from velostudio.survey.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="IN")
    parser.add_argument("output", type=Path, metavar="OUT", help="its suffix picks the format")
    parser.add_argument(
        "--along", type=Path, metavar="WELL", help="write IN's velocities along this well, as .las or .csv"
    )
    parser.add_argument("--like", type=Path, metavar="VOLUME", help="the survey that places or grids a horizon")
    add_reshaping_options(parser)
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from velostudio.formats.horizons import read_horizon, write_horizon
    from velostudio.formats.kinds import kind_of
    from velostudio.formats.volumes import read_volume
    from velostudio.formats.wells import read_well, write_well
    from velostudio.project.exporting import export_volume
    from velostudio.project.loading import read_for_conversion, read_velocity

    options = FileOptions(args, [args.input, args.velocity, args.along, args.like])
    options.protect_from(args.output)
    own = options[args.input]
    kind = kind_of(args.input, own)
    if kind in ("well", "horizon") and any([args.to, args.resample, args.inlines, args.crosslines, args.z_range]):
        raise InputError(f"{args.input}: only volumes can be cropped, resampled or converted between domains")
    if kind == "well":
        write_well(read_well(args.input, own), args.output)
    elif kind == "horizon":
        write_horizon(
            read_horizon(args.input, own), args.output, args.like and read_volume(args.like, options[args.like]).grid
        )
    elif args.along:
        write_well(read_well(args.along, options[args.along]).logging(read_velocity(args.input, own)), args.output)
    else:
        volume, is_velocity = read_for_conversion(args.input, own, needs_meaning=bool(args.to or args.resample))
        with_progress(export_volume(volume, args.output, reshaping_from(args, options), is_velocity))
        tell(f"{volume.name}: {note}" for note in volume.all_notes)
