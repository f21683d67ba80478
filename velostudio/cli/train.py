"""Train the compact network on procedural geology."""

import argparse
from dataclasses import asdict
from pathlib import Path

from velostudio.cli.terminal import tell, with_progress
from velostudio.engine.training.settings import TrainingSettings

_HELP = {
    "examples": "volumes to generate, about 6 MB each",
    "steps": "optimiser steps for the refiner",
    "denoiser_steps": "optimiser steps for the denoiser",
    "seed": "of the examples and the batches",
}
_BYTES_AN_EXAMPLE = 6_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="WEIGHTS.safetensors")
    parser.add_argument(
        "--work", type=Path, metavar="FOLDER", help="for examples and checkpoints; default: WEIGHTS.work"
    )
    for name, default in asdict(TrainingSettings()).items():
        parser.add_argument(
            f"--{name.replace('_', '-')}", type=int, default=default, help=f"{_HELP[name]} (default: {default})"
        )


def run(args: argparse.Namespace) -> None:
    from velostudio.engine.networks.weights import serialise
    from velostudio.engine.training.recipe import train
    from velostudio.formats.files import atomic_write, check_writable

    settings = TrainingSettings(**{name: getattr(args, name) for name in _HELP})
    check_writable(args.output)
    folder = args.work or args.output.with_suffix(".work")
    folder.mkdir(parents=True, exist_ok=True)
    missing = settings.examples - len(list(folder.glob("example-*")))
    check_writable(folder / "examples", missing * _BYTES_AN_EXAMPLE)
    network = with_progress(train(settings, folder))
    with atomic_write(args.output) as partial:
        partial.write_bytes(serialise(network, asdict(settings)))
    tell([f"Wrote {args.output}. The examples and checkpoints in {folder} can now be deleted."])
