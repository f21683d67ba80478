"""Invert angle stacks for ensembles of Vp, Vs and density."""

import argparse
from functools import partial
from pathlib import Path

from velostudio.cli.options import add_options, options_from
from velostudio.cli.reading import FileOptions, add_reading_options
from velostudio.cli.running import add_running_options, run_to_file
from velostudio.formats.options import number
from velostudio.survey.errors import InputError
from velostudio.survey.settings import Inversion

_INITIAL = {"vp": "Vp", "vs": "Vs", "rho": "density"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--stack",
        nargs="+",
        action="append",
        required=True,
        metavar=("ANGLE FILE", "ANGLE FILE"),
        help="an angle stack in time, after its mean angle in degrees; repeat for more",
    )
    parser.add_argument(
        "--wavelet",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="one for all the stacks, or one for each in their order; default: statistical",
    )
    parser.add_argument("--dt", type=number, metavar="SECONDS", help="the sample interval of bare arrays")
    for name, title in _INITIAL.items():
        parser.add_argument(f"--initial-{name}", type=Path, metavar="FILE", help=f"a smooth model of {title}, in time")
    parser.add_argument(
        "--well",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="LAS",
        help="logs to tie to, and to make the initial model from if none is given",
    )
    add_running_options(parser)
    add_options(parser, "method", Inversion)
    add_reading_options(parser)


def _angles_and_files(words: list[str]) -> list[tuple[float, Path]]:
    try:
        return [(number(angle), Path(file)) for angle, file in zip(words[::2], words[1::2], strict=True)]
    except ValueError:
        raise InputError(f"--stack {' '.join(words)}: it takes an angle in degrees, then a file") from None


def run(args: argparse.Namespace) -> None:
    from velostudio.formats.wavelets import read_wavelet
    from velostudio.formats.wells import read_well
    from velostudio.project.api import InvertRequest, Stack, invert_steps
    from velostudio.project.loading import read_density, read_image, read_velocity

    named = [pair for words in args.stack for pair in _angles_and_files(words)]
    initial = [getattr(args, f"initial_{name}") for name in _INITIAL]
    options = FileOptions(args, [*(path for _, path in named), *initial, *args.wavelet, *args.well, args.model])
    options.protect_from(args.output)
    if len(args.wavelet) not in (0, 1, len(named)):
        raise InputError(f"there are {len(args.wavelet)} wavelets for {len(named)} stacks; give one, or one for each")
    volumes = [read_image(path, options[path]) for _, path in named]
    wavelets = [read_wavelet(path, args.dt or volumes[0].grid.z_step) for path in args.wavelet]
    readers = (read_velocity, read_velocity, read_density)
    request = InvertRequest(
        [
            Stack(angle, volumes[n], wavelets[n % len(wavelets)] if wavelets else None)
            for n, (angle, _) in enumerate(named)
        ],
        [read(path, options[path]) for read, path in zip(readers, initial, strict=True) if path],
        [read_well(path, options[path]) for path in args.well],
        args.dt,
        args.members,
        args.seed,
        args.model,
        options_from(args, Inversion),
        args.skip_wells_outside,
    )
    run_to_file(partial(invert_steps, request), args)
