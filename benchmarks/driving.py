"""How a benchmark opens the window, waits for it, and sees it stall."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtWidgets import QApplication

from velostudio.ui.feed import SliceFeed
from velostudio.ui.window import Window


@contextmanager
def application() -> Iterator[Path]:
    """With its settings and autosaves in a scratch folder, which it gives."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = scratch
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, scratch)
        _ = QApplication([])
        yield Path(scratch)


def pause(milliseconds: int) -> None:
    """QTest.qWait would keep Python's lock, and starve the worker threads."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait(condition) -> float:
    began = time.perf_counter()
    while not condition():
        pause(5)
    return time.perf_counter() - began


def settle(window: Window) -> float:
    feeds = window.findChildren(SliceFeed)

    def is_busy() -> bool:
        working = window.tasks.running or window.opener.is_busy or window.runner.is_running
        return working or any(feed.is_waiting for feed in feeds)

    return wait(lambda: not is_busy())


def new_window() -> Window:
    window = Window()
    window.resize(1366, 768)
    window.show()
    window.load_in_background()
    wait(lambda: window.cubes)
    settle(window)
    return window


def watched(window: Window, act) -> tuple[float, float]:
    """The seconds until `act` and all that it starts are done, and the event loop's longest wait in milliseconds."""
    beats, timer = [began := time.perf_counter()], QTimer(interval=5)
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start()
    act()
    pause(1)
    settle(window)
    seconds = time.perf_counter() - began
    pause(300)
    timer.stop()
    assert not window.banner.isVisible(), window.banner.text.text()
    return seconds, 1000 * np.diff(beats).max()


def with_stall(window: Window, act) -> str:
    return "{:.1f} s, longest stall {:.0f} ms".format(*watched(window, act))


def show_page(window: Window, title: str) -> None:
    window.tabs.setCurrentIndex([window.tabs.tabText(n) for n in range(window.tabs.count())].index(title))
