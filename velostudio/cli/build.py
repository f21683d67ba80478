"""Sample an ensemble of velocity models."""

import argparse
from functools import partial

from velostudio.cli.request import add_request_options, read_request
from velostudio.cli.running import add_running_options, run_to_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_running_options(parser)
    add_request_options(parser)


def run(args: argparse.Namespace) -> None:
    from velostudio.project.api import build_steps

    request, options = read_request(args)
    options.protect_from(args.output)
    run_to_file(partial(build_steps, request), args)
