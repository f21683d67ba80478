"""Leave each well out in turn, and score the result against it."""

import argparse
import json
from dataclasses import asdict

from velostudio.cli.request import add_request_options, read_request
from velostudio.cli.running import add_running_options, resources_from
from velostudio.cli.terminal import with_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="for programs")
    add_running_options(parser, result=False)
    add_request_options(parser)


def run(args: argparse.Namespace) -> None:
    from velostudio.engine.analysis.blind import blind_steps

    scores = with_progress(blind_steps(read_request(args)[0], resources_from(args)))
    if args.json:
        print(json.dumps([asdict(score) for score in scores]))
        return
    print(f"{'Well':24}{'MAE (m/s)':>12}{'Start MAE':>12}{'In P10-P90':>12}")
    for score in scores:
        figures = (
            "  no log below the prior"
            if score.mae is None
            else f"{score.mae:12.0f}{score.start_mae:12.0f}{score.cover80:12.0%}"
        )
        print(f"{score.well:24}{figures}")
