"""Keep the study on disk: save it after every change, and open saved ones."""

from collections.abc import Callable
from copy import deepcopy
from pathlib import Path

from PySide6.QtCore import QCoreApplication, QEventLoop, QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from velostudio.formats.kinds import PROJECT_SUFFIX
from velostudio.project import autosave
from velostudio.project.storage import MissingFileError, Project, open_project, save_project
from velostudio.project.study import Study
from velostudio.survey.errors import InputError
from velostudio.ui.tasks import Task, Tasks

_QUIET_MILLISECONDS = 2000


class Keeper(QObject):
    path_changed = Signal()

    def __init__(self, window: QWidget, study: Study, tasks: Tasks) -> None:
        super().__init__(window)
        self.window, self.study, self.tasks = window, study, tasks
        self._saved: Project | None = None
        self._task: Task | None = None
        self._quiet = QTimer(self, singleShot=True, interval=_QUIET_MILLISECONDS)
        self._quiet.timeout.connect(self._autosave)
        study.changed.connect(self._note_change)

    @property
    def is_named(self) -> bool:
        return self.study.path is not None and not autosave.is_autosave(self.study.path)

    @property
    def is_saving(self) -> bool:
        return self._task in self.tasks.running

    def _note_change(self) -> None:
        self._quiet.start()

    def _project(self) -> Project:
        return Project(self.study.state, self.study.cursor, deepcopy(self.study.view))

    def _needs_saving(self) -> bool:
        return autosave.path_for(self.study) is not None and self._project() != self._saved

    def _autosave(self) -> None:
        if self.is_saving:
            self._quiet.start()
        elif self._needs_saving() and self.study.path:
            self.save(self.study.path)

    def save(self, path: Path, on_failure: Callable[[InputError], object] | None = None) -> None:
        self._wait_for_saving()
        project = self._project()

        def saved(written: Path) -> None:
            if (earlier := self.study.path) and earlier != written and autosave.is_autosave(earlier):
                autosave.discard(earlier)
            self._saved, self.study.path = project, written
            self.path_changed.emit()

        self._task = self.tasks.start(save_project(project, path), saved, on_failure)

    def save_as(self) -> None:
        name = QFileDialog.getSaveFileName(
            self.window, "Save project", f"study{PROJECT_SUFFIX}", f"Projects (*{PROJECT_SUFFIX})"
        )[0]
        if name:
            self.save(Path(name if name.endswith(PROJECT_SUFFIX) else name + PROJECT_SUFFIX))

    def save_or_ask(self) -> None:
        if self.is_named and self.study.path:
            self.save(self.study.path)
        else:
            self.save_as()

    def _wait_for_saving(self) -> None:
        """Two saves must never run at once: each clears away data files that it does not know."""
        flags = QEventLoop.ProcessEventsFlag
        while self.is_saving:
            # The window goes on drawing and shows the progress, but takes no input that would change the study.
            QCoreApplication.processEvents(flags.ExcludeUserInputEvents | flags.WaitForMoreEvents)

    def flush(self) -> None:
        """Save now, before the study is closed. Raises `InputError` if it cannot."""
        failures: list[InputError] = []
        self._wait_for_saving()
        while not failures and self._needs_saving() and self.study.path:
            self.save(self.study.path, failures.append)
            self._wait_for_saving()
        self._quiet.stop()
        if failures:
            raise failures[0]

    def open(self, path: Path, may_leave: Callable[[], bool], found: dict[Path, Path] | None = None) -> None:
        def show(project: Project) -> None:
            if may_leave():
                self._saved = None if found else project
                self.study.reset(project.state, project.cursor, deepcopy(project.view), path.absolute())
                self.path_changed.emit()

        def failed(error: InputError) -> None:
            if isinstance(error, MissingFileError):
                title = f"{error.path.name} is missing. Where is it now?"
                if name := QFileDialog.getOpenFileName(self.window, title, str(path.parent))[0]:
                    self.open(path, may_leave, {**(found or {}), error.path: Path(name)})
                    return
            self.tasks.failed.emit(error)

        self.tasks.start(open_project(path, found), show, failed)
