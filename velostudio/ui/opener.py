"""Open data files one after another, asking about those that leave a question."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from velostudio.formats.options import ReadOptions
from velostudio.project.importing import Reading, read_for_import
from velostudio.project.items import Item, measure
from velostudio.project.study import Study
from velostudio.survey.errors import InputError
from velostudio.survey.horizon import Horizon
from velostudio.ui.import_dialog import ImportDialog
from velostudio.ui.tasks import Tasks, single_step

_MILLISECONDS_BETWEEN_FILES = 80


@dataclass(frozen=True)
class _Wanted:
    path: Path
    options: ReadOptions
    ask: bool
    replaces: Item | None = None


class Opener(QObject):
    def __init__(self, window: QWidget, study: Study, tasks: Tasks) -> None:
        super().__init__(window)
        self.window, self.study, self.tasks = window, study, tasks
        self._queue: deque[_Wanted] = deque()

    @property
    def is_busy(self) -> bool:
        return bool(self._queue)

    def open(self, files: Iterable[tuple[Path, ReadOptions]], ask: bool = False) -> None:
        for path, options in files:
            self._enqueue(_Wanted(path, options, ask))

    def change_settings(self, item: Item) -> None:
        assert item.source
        self._enqueue(_Wanted(item.source.path, item.source.options, True, item))

    def _enqueue(self, wanted: _Wanted) -> None:
        self._queue.append(wanted)
        if len(self._queue) == 1:
            self._read()

    def _read(self) -> None:
        wanted = self._queue[0]
        work = single_step(f"Reading {wanted.path.name}", lambda: read_for_import(wanted.path, wanted.options))
        self.tasks.start(work, self._consider, self._fail)

    def _consider(self, reading: Reading) -> None:
        wanted = self._queue[0]
        if reading.kind != "result" and (wanted.ask or reading.question):
            dialog = ImportDialog(self.window, self.tasks, wanted.path, wanted.options, reading)
            dialog.imported.connect(self._keep)
            dialog.finished.connect(self._next)
            dialog.open()
        else:
            self._keep(reading.items)
            self._next()

    def _keep(self, items: list[Item]) -> None:
        old, grid = self._queue[0].replaces, self.study.state.grid

        def add(_: object = None) -> None:
            if old:
                self.study.update_item(replace(items[0], id=old.id))
            else:
                self.study.add(*items)
                self.study.select(items[0].id)

        if isinstance(items[0].data, Horizon):
            self.tasks.start(
                single_step("Placing the horizon", lambda: list(map(partial(measure, grid=grid), items))), add
            )
        else:
            add()

    def _fail(self, error: InputError) -> None:
        self.tasks.failed.emit(error)
        self._next()

    def _next(self) -> None:
        self._queue.popleft()
        if self._queue:
            # The window draws one file before the next arrives, or the two together would stall it.
            QTimer.singleShot(_MILLISECONDS_BETWEEN_FILES, self, self._read)
