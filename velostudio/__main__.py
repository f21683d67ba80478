"""The `velostudio` command, which joins the command line to the window."""

import sys
from collections.abc import Sequence
from pathlib import Path

from velostudio.cli.main import run
from velostudio.formats.options import ReadOptions


def _open_window(files: Sequence[tuple[Path, ReadOptions]], demo: str | None, screenshot: Path | None) -> int:
    from velostudio.ui.application import run_application

    return run_application(files, demo, screenshot)


def main() -> None:
    if getattr(sys, "frozen", False):
        import multiprocessing

        multiprocessing.freeze_support()
    sys.exit(run(sys.argv[1:], _open_window))


if __name__ == "__main__":
    main()
