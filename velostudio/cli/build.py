"""Sample an ensemble of velocity models."""

import argparse
import math
from pathlib import Path

from velostudio.cli.request import add_request_options, read_request
from velostudio.cli.terminal import tell, with_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="RESULT.h5")
    add_request_options(parser)


def run(args: argparse.Namespace) -> None:
    from velostudio.formats.files import check_writable
    from velostudio.formats.volumes import HDF5
    from velostudio.project.api import InputError, build_steps
    from velostudio.project.exporting import result_bytes, save_result

    if args.output.suffix.lower() not in HDF5:
        raise InputError(f"{args.output}: a result's name must end in .h5; `velostudio export` writes other formats")
    request, options = read_request(args)
    options.protect_from(args.output)
    check_writable(args.output, result_bytes(math.prod((request.image or request.prior).grid.shape), args.members))
    ensemble = with_progress(build_steps(request))
    with_progress(save_result(ensemble, args.output))
    error = ensemble.mean_absolute_error
    tell([*ensemble.notes, *([] if error is None else [f"Mean absolute error below the prior: {error:.1f} m/s"])])
