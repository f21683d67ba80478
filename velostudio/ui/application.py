"""Start Qt and show the window."""

import os
import signal
import sys
from collections.abc import Sequence
from importlib.resources import files as package_files
from pathlib import Path

from PySide6.QtCore import QBuffer, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from velostudio.formats.files import atomic_write, check_writable
from velostudio.formats.options import ReadOptions
from velostudio.survey.errors import InputError


def run_application(files: Sequence[tuple[Path, ReadOptions]], demo: str | None, screenshot: Path | None) -> int:
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise InputError("there is no display to open the window on; run it on a desktop, or under xvfb-run")
    for path, _ in files:
        path.stat()
    if screenshot:
        check_writable(screenshot)
    application = QApplication(["velostudio"])
    application.setWindowIcon(QIcon(str(package_files("velostudio.resources") / "icon.svg")))
    # Imported once Qt is loaded, so that pyqtgraph and qtpy bind to PySide6 and not to some other Qt that is installed.
    from velostudio.ui.window import Window

    window = Window()
    window.show()
    window.load_in_background()
    signal.signal(signal.SIGINT, lambda *_: window.close())
    problems: list[InputError] = []
    picture = QBuffer()

    def photograph() -> None:
        window.grab().save(picture, "PNG")
        window.close()

    if screenshot:
        window.runner.ended.connect(lambda: QTimer.singleShot(500, photograph))
        for source in (window.tasks, window.runner):
            source.failed.connect(problems.append)
        window.tasks.failed.connect(window.close)
    if demo:
        window.open_demo(elastic=demo == "elastic")
    window.open_files(files)
    status = application.exec()
    if problems:
        raise problems[0]
    if screenshot and picture.size():
        with atomic_write(screenshot) as partial:
            partial.write_bytes(picture.data().data())
    return status
