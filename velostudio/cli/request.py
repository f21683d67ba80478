"""The options that describe a build, shared by the commands that run one."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from velostudio.cli.options import add_options, options_from
from velostudio.cli.reading import FileOptions, add_reading_options
from velostudio.formats.options import metres
from velostudio.survey.settings import Sampling

if TYPE_CHECKING:
    from velostudio.survey.request import BuildRequest


def add_request_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--prior", type=Path, required=True, metavar="FILE", help="velocities that are trusted near the surface"
    )
    parser.add_argument(
        "--prior-depth", type=metres, required=True, metavar="Z", help="metres to the deepest trusted sample"
    )
    parser.add_argument("--image", type=Path, metavar="FILE", help="a migrated image, which gives the result its grid")
    parser.add_argument("--background", type=Path, metavar="FILE", help="the migration velocity")
    parser.add_argument(
        "--well", type=Path, action="append", default=[], metavar="LAS", help="a well log; repeat for more"
    )
    parser.add_argument("--reference", type=Path, metavar="FILE", help="a known answer, used only for the error cube")
    add_options(parser, "the papers' options", Sampling)
    add_reading_options(parser)


def read_request(args: argparse.Namespace) -> tuple["BuildRequest", FileOptions]:
    from velostudio.formats.wells import read_well
    from velostudio.project.loading import read_image, read_velocity
    from velostudio.survey.request import BuildRequest

    options = FileOptions(args, [args.prior, args.image, args.background, args.reference, args.model, *args.well])
    request = BuildRequest(
        read_velocity(args.prior, options[args.prior]),
        args.prior_depth,
        args.image and read_image(args.image, options[args.image]),
        args.background and read_velocity(args.background, options[args.background]),
        [read_well(path, options[path]) for path in args.well],
        args.reference and read_velocity(args.reference, options[args.reference]),
        args.members,
        args.seed,
        args.model,
        args.skip_wells_outside,
        options_from(args, Sampling),
    )
    return request, options
