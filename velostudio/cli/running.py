"""The options that say what a run may use, and the keeping of its result."""

import argparse
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from velostudio.cli.terminal import tell, with_progress
from velostudio.formats.options import number
from velostudio.survey.errors import InputError

if TYPE_CHECKING:
    from velostudio.engine.progress import Progress
    from velostudio.survey.resources import Resources


def add_running_options(parser: argparse.ArgumentParser, result: bool = True) -> None:
    if result:
        parser.add_argument("-o", "--output", type=Path, required=True, metavar="RESULT.h5")
    parser.add_argument("--model", type=Path, metavar="FILE", help="weights to use in place of the shipped ones")
    parser.add_argument("--members", type=int, default=50, help="default: 50")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--skip-wells-outside", action="store_true", help="leave out a well that misses the volume")
    group = parser.add_argument_group("resources")
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on the workers of this Dask scheduler")
    group.add_argument("--memory", type=number, metavar="GB", help="the budget; default: half of the machine's")
    if result:
        group.add_argument("--estimate", action="store_true", help="only say what time, memory and disk it would take")


def resources_from(args: argparse.Namespace) -> "Resources":
    from velostudio.survey.resources import Resources

    if args.memory is not None and args.memory <= 0:
        raise InputError(f"the memory budget must be positive, not {args.memory:g} GB")
    return Resources(args.memory and args.memory * 1e9, args.scheduler)


def run_to_file(steps: Callable[["Resources"], "Generator[Progress, None, Any]"], args: argparse.Namespace) -> None:
    """Finished members wait beside the output until it is written, so that the same command goes on from them."""
    from velostudio.formats.files import check_writable
    from velostudio.formats.volumes import HDF5
    from velostudio.project.exporting import save_result
    from velostudio.project.loading import read_result

    output: Path = args.output
    if output.suffix.lower() not in HDF5:
        raise InputError(f"{output}: a result's name must end in .h5; `velostudio export` writes other formats")
    check_writable(output)
    folder = output.with_name(f"{output.name}.members")
    resources = replace(resources_from(args), folder=folder)
    if args.estimate:
        with closing(steps(resources)) as work:
            print(f"{next(event.estimate for event in work if event.estimate)}.")
        return
    with suppress(InputError):
        resources = replace(resources, earlier=read_result(output))
    try:
        ensemble = with_progress(steps(resources))
    except BaseException:
        if any(file.stat().st_size for file in folder.glob("members-*.bin")):
            tell([f"The finished members are in {folder}; run the same command to go on from them."])
        else:
            _remove(folder)
        raise
    # Windows can neither replace nor remove a file that is still mapped.
    del resources
    with_progress(save_result(ensemble, output))
    error, notes = ensemble.mean_absolute_error, ensemble.notes
    del ensemble
    _remove(folder)
    tell([*notes, *([] if error is None else [f"Mean absolute error below the prior: {error:.1f} m/s"])])


def _remove(folder: Path) -> None:
    with suppress(OSError):
        for file in folder.glob("members-*.bin"):
            file.unlink()
        folder.rmdir()
