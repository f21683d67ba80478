"""Repeat the depth-progressive papers' experiments, at a small size."""

import argparse
from pathlib import Path

from velostudio.cli.reading import FileOptions, add_reading_options
from velostudio.cli.terminal import tell, with_progress
from velostudio.formats.options import number
from velostudio.survey.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("seen", type=Path, nargs="+", metavar="MODEL", help="velocity models to learn from and test on")
    parser.add_argument("--unseen", type=Path, nargs="+", default=[], metavar="MODEL", help="others, only to test on")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER", help="a new one, for the report")
    parser.add_argument("--minutes", type=number, default=2.5, help="to train each of three networks; default: 2.5")
    parser.add_argument("--members", type=int, default=9, help="default: 9")
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from velostudio.project.experiments.studies import experiment_steps
    from velostudio.project.loading import read_velocity
    from velostudio.survey.request import check_ensemble

    check_ensemble(args.members, 0)
    options = FileOptions(args, [*args.seen, *args.unseen])
    seen, unseen = ([read_velocity(path, options[path]) for path in paths] for paths in (args.seen, args.unseen))
    if args.minutes <= 0 or len({volume.name for volume in (*seen, *unseen)}) < len(seen) + len(unseen):
        raise InputError("the experiments need some minutes to train, and models whose file names differ")
    with_progress(experiment_steps(seen, unseen, args.output, args.minutes, args.members))
    tell([f"Wrote {args.output / 'README.md'}."])
