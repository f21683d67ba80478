"""Sample an ensemble of velocity models."""

import argparse
import math
from pathlib import Path

from velostudio.cli.reading import FileOptions, add_reading_options
from velostudio.cli.terminal import tell, with_progress
from velostudio.formats.options import metres


def add_arguments(parser: argparse.ArgumentParser) -> None:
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
    parser.add_argument("--model", type=Path, metavar="FILE", help="weights from `velostudio train`")
    parser.add_argument("--members", type=int, default=50, help="default: 50")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="RESULT.h5")
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from velostudio.formats.files import check_writable
    from velostudio.formats.volumes import HDF5
    from velostudio.formats.wells import read_well
    from velostudio.project.api import BuildRequest, InputError, build_steps
    from velostudio.project.exporting import result_bytes, save_result
    from velostudio.project.loading import read_image, read_velocity

    options = FileOptions(args, [args.prior, args.image, args.background, args.reference, args.model, *args.well])
    options.protect_from(args.output)
    if args.output.suffix.lower() not in HDF5:
        raise InputError(
            f"{args.output}: a result's name must end in .h5; `velostudio export` then writes other formats"
        )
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
    )
    check_writable(args.output, result_bytes(math.prod((request.image or request.prior).grid.shape), args.members))
    ensemble = with_progress(build_steps(request))
    with_progress(save_result(ensemble, args.output))
    error = ensemble.mean_absolute_error
    tell([*ensemble.notes, *([] if error is None else [f"Mean absolute error below the prior: {error:.1f} m/s"])])
