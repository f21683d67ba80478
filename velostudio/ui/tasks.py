"""Run generators of progress off the GUI thread."""

import logging
import os
import sys
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

from PySide6.QtCore import QObject, QThread, Signal

from velostudio.engine.progress import Progress, finish
from velostudio.survey.errors import InputError

Work = Generator[Progress, None, Any]
_NICENESS = 5
_SECONDS_BETWEEN_UPDATES, _SECONDS_A_TURN = 0.1, 0.0005


def single_step(stage: str, function: Callable[[], Any]) -> Work:
    yield Progress(stage, 0)
    return function()


class _Cancelled(Exception):
    pass


class Task(QThread):
    """Its callbacks run on the GUI thread, and none of them runs once it is cancelled."""

    progressed = Signal(object)
    succeeded = Signal(object)
    failed = Signal(object)
    _happened = Signal(str, object)

    def __init__(self, work: Work, parent: QObject) -> None:
        super().__init__(parent)
        self._work, self._reported, self.cancelled = work, 0.0, False
        self._happened.connect(self._deliver)

    def cancel(self) -> None:
        self.cancelled = True

    def run(self) -> None:
        if sys.platform == "linux":
            # There Qt's low priority does nothing, and niceness is each thread's own.
            os.nice(_NICENESS)
        try:
            with closing(self._work):
                self._happened.emit("succeeded", finish(self._work, self._report))
        except _Cancelled:
            pass
        except InputError as error:
            self._happened.emit("failed", error.with_traceback(None))
        except OSError as error:
            self._happened.emit("failed", InputError(f"{error.filename or 'The disk'}: {error.strerror}"))
        except Exception as error:  # A fault of ours must not take the window down.
            logging.getLogger(__name__).exception("A background task failed")
            self._happened.emit("failed", InputError(f"Something went wrong: {error!r}"))

    def _report(self, event: Progress) -> None:
        if self.cancelled:
            raise _Cancelled
        if (
            event.ensemble is not None
            or event.report
            or event.estimate
            or time.monotonic() - self._reported > _SECONDS_BETWEEN_UPDATES
        ):
            self._reported = time.monotonic()
            self._happened.emit("progressed", event)

    def _deliver(self, signal: str, value: object) -> None:
        if not self.cancelled:
            getattr(self, signal).emit(value)


class Tasks(QObject):
    """Owns the running tasks, so that none outlives the window."""

    progressed = Signal(object)
    failed = Signal(object)
    idle = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.running: list[Task] = []
        # One repaint asks for Python's lock dozens of times, and waits this long each time that a task has it.
        sys.setswitchinterval(_SECONDS_A_TURN)

    def start(
        self,
        work: Work,
        on_success: Callable[[Any], object] | None = None,
        on_failure: Callable[[InputError], object] | None = None,
        on_progress: Callable[[Progress], object] | None = None,
    ) -> Task:
        task = Task(work, self)
        task.progressed.connect(on_progress or self.progressed)
        task.failed.connect(on_failure or self.failed)
        if on_success:
            task.succeeded.connect(on_success)
        task.finished.connect(self._forget_sender)
        self.running.append(task)
        task.start(QThread.Priority.LowPriority)
        return task

    def attempt(self, act: Callable[[], object], *_: object) -> None:
        """Call `act` here and now, reporting a refusal as a task's would be."""
        try:
            act()
        except InputError as error:
            self.failed.emit(error)

    def _forget_sender(self) -> None:
        task = self.sender()
        if isinstance(task, Task) and task in self.running:
            self.running.remove(task)
            task.wait()
            task.deleteLater()
            self.idle.emit()

    def stop(self) -> None:
        for task in self.running:
            task.cancel()
        for task in self.running:
            task.wait()
