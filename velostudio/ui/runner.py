"""Sample a scenario in the background."""

import time

from PySide6.QtCore import QObject, Signal

from velostudio.engine.progress import Progress
from velostudio.project.api import build_steps
from velostudio.project.study import Study
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.errors import InputError
from velostudio.ui.tasks import Task, Tasks


class Runner(QObject):
    changed = Signal()
    ended = Signal()
    progressed = Signal(float, str)
    failed = Signal(object)

    def __init__(self, study: Study, tasks: Tasks) -> None:
        super().__init__(tasks)
        self.study, self.tasks = study, tasks
        self._task: Task | None = None
        self._stage, self._stage_began = "", (0.0, 0.0)

    @property
    def is_running(self) -> bool:
        return self._task is not None

    def run(self) -> None:
        if self.is_running:
            return
        state = self.study.state
        try:
            request = state.request(state.scenario)
        except InputError as error:
            self.failed.emit(error)
            return
        self._name, self._signature = state.scenario.name, state.signature(state.scenario)
        self._stage = ""
        self._task = self.tasks.start(build_steps(request), self._end, self._fail, self._progress)
        self.progressed.emit(0, "Starting")
        self.changed.emit()

    def cancel(self) -> None:
        """Takes effect at once; the thread winds down by itself."""
        if self._task:
            self._task.cancel()
            self._end(self.study.preview)

    def _progress(self, event: Progress) -> None:
        if event.ensemble is not None:
            self.study.show_preview(event.ensemble)
        if event.stage != self._stage:
            self._stage, self._stage_began = event.stage, (time.monotonic(), event.share)
        elapsed, gained = time.monotonic() - self._stage_began[0], event.share - self._stage_began[1]
        text = event.detail or event.stage
        if event.stage == "Sampling" and elapsed > 1 and gained > 0:
            left = elapsed / gained * (1 - event.share)
            text += f", {left:.0f} s left" if left < 100 else f", {left / 60:.0f} min left"
        self.progressed.emit(event.share, text)

    def _fail(self, error: InputError) -> None:
        self.failed.emit(error)
        self._end(self.study.preview)

    def _end(self, ensemble: Ensemble | None) -> None:
        self._task = None
        if ensemble is not None and len(ensemble):
            self.study.keep_result(self._name, ensemble, self._signature)
        else:
            self.study.show_preview(None)
        self.changed.emit()
        self.ended.emit()
