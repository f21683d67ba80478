"""Train a network, on procedural geology or on your own models."""

import argparse
from pathlib import Path

from velostudio.cli.options import add_options, options_from
from velostudio.cli.reading import FileOptions, add_reading_options
from velostudio.cli.terminal import tell, with_progress
from velostudio.engine.training.settings import TrainingRequest, TrainingSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="WEIGHTS.safetensors")
    parser.add_argument(
        "--data",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="PATH",
        help="models or logs to learn from, or folders of them; a shipped network is then fine-tuned",
    )
    parser.add_argument(
        "--elastic-data",
        type=Path,
        nargs=3,
        action="append",
        default=[],
        metavar=("VP", "VS", "RHO"),
        help="one elastic model in three files; repeat for more",
    )
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--from", dest="start", type=Path, metavar="WEIGHTS", help="fine-tune these")
    start.add_argument("--from-scratch", action="store_true", help="with --data, do not start from the shipped weights")
    parser.add_argument(
        "--work", type=Path, metavar="FOLDER", help="for examples, checkpoints and pictures; default: WEIGHTS.work"
    )
    add_options(parser, "settings", TrainingSettings)
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from velostudio.project import training

    args.network = args.network or ("elastic" if args.elastic_data else None)
    options = FileOptions(args, [*args.data, *(path for three in args.elastic_data for path in three), args.start])
    options.protect_from(args.output)
    sources = [source for path in args.data for source in training.sources_in(path, options[path], args.network)]
    sources += [training.source_of_three(three, [options[path] for path in three]) for three in args.elastic_data]
    request = TrainingRequest(options_from(args, TrainingSettings), sources, args.start, args.from_scratch)
    folder = args.work or training.work_folder(args.output)
    tell([f"The losses and a sample are drawn in {folder / training.PICTURE} as training goes on."])
    with_progress(training.training_steps(request, args.output, folder))
    tell([f"Wrote {args.output}. The examples and checkpoints in {folder} can now be deleted."])
