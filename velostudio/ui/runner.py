"""Sample a scenario in the background."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from velostudio.engine.progress import Progress, relay
from velostudio.formats.files import check_writable
from velostudio.project.api import build_steps, invert_steps
from velostudio.project.autosave import path_for
from velostudio.project.items import Item, measure
from velostudio.project.state import Scenario, State
from velostudio.project.storage import data_folder
from velostudio.project.study import Study
from velostudio.project.unfinished import members_folder
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.errors import InputError
from velostudio.survey.resources import Estimate, Resources
from velostudio.ui.preferences import Preferences
from velostudio.ui.tasks import Task, Tasks, Work


def _steps(state: State, scenario: Scenario, resources: Resources) -> Work:
    """The request is made on the worker too, since locking a large prior above a horizon takes a while."""
    if scenario.stacks:
        return (yield from invert_steps(state.inversion(scenario), resources))
    return (yield from build_steps(state.request(scenario), resources))


def _measured(event: Progress) -> Progress:
    if event.ensemble is not None:
        measure(Item("", event.ensemble))
    return event


class Runner(QObject):
    changed = Signal()
    ended = Signal()
    progressed = Signal(float, str)
    failed = Signal(object)

    def __init__(self, study: Study, tasks: Tasks) -> None:
        super().__init__(tasks)
        self.study, self.tasks = study, tasks
        self.queue: list[str] = []
        self._task: Task | None = None
        self.estimate: Estimate | None = None
        """Of the run in progress."""
        self._stage, self._stage_began = "", (0.0, 0.0)

    def has(self, name: str) -> bool:
        """Whether that scenario is running or queued."""
        return name in self.queue or (self.is_running and name == self._name)

    @property
    def is_running(self) -> bool:
        return self._task is not None

    def run(self) -> None:
        self.enqueue([self.study.state.scenario.name])

    def enqueue(self, names: Sequence[str]) -> None:
        self.queue += [name for name in names if name not in self.queue]
        self._start_next()
        self.changed.emit()

    def _start_next(self) -> None:
        state = self.study.state
        while self.queue and not self.is_running:
            self._name = self.queue.pop(0)
            for scenario in (each for each in state.scenarios if each.name == self._name):
                resources = replace(
                    Preferences().resources(), earlier=state.result(scenario), folder=self._folder(scenario)
                )
                work = relay(_steps(state, scenario, resources), _measured)
                self._signature, self._stage = state.signature(scenario), ""
                self._task = self.tasks.start(work, self._end, self._fail, self._progress)
                self.progressed.emit(0, "Starting")

    def _folder(self, scenario: Scenario) -> Path | None:
        """A project that cannot be written to can still be run."""
        with suppress(OSError, InputError):
            if path := path_for(self.study):
                check_writable(path)
                data_folder(path).mkdir(exist_ok=True)
                return members_folder(data_folder(path), scenario)
        return None

    def cancel(self) -> None:
        """Takes effect at once, on the queue too; the thread winds down by itself."""
        self.queue.clear()
        if self._task:
            self._task.cancel()
            self._end(self.study.preview)

    def _progress(self, event: Progress) -> None:
        if event.estimate:
            self.estimate = event.estimate
            self.changed.emit()
        if event.ensemble is not None:
            self.study.show_preview(self._name, event.ensemble)
        if event.stage != self._stage:
            self._stage, self._stage_began = event.stage, (time.monotonic(), event.share)
        elapsed, gained = time.monotonic() - self._stage_began[0], event.share - self._stage_began[1]
        text = event.detail or event.stage
        if event.stage == "Sampling" and elapsed > 1 and gained > 0:
            left = elapsed / gained * (1 - event.share)
            text += f", {left:.0f} s left" if left < 100 else f", {left / 60:.0f} min left"
        self.progressed.emit(
            event.share, text if self._name == self.study.state.scenario.name else f"{self._name}: {text}"
        )

    def _fail(self, error: InputError) -> None:
        self.failed.emit(error)
        self._end(self.study.preview)

    def _end(self, ensemble: Ensemble | None) -> None:
        self._task = self.estimate = None
        if ensemble is not None and len(ensemble):
            self.study.keep_result(self._name, ensemble, self._signature)
        else:
            self.study.show_preview(self._name, None)
        self._start_next()
        self.changed.emit()
        self.ended.emit()
