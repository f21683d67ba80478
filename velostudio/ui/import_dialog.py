"""Show how a file was read, and let the user overrule it."""

from dataclasses import fields
from pathlib import Path

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QGridLayout,
    QLineEdit,
    QPlainTextEdit,
    QTabWidget,
    QWidget,
)

from velostudio.formats.options import FILE_OPTIONS, ReadOptions
from velostudio.project.importing import Reading, read_for_import
from velostudio.project.study import Study
from velostudio.survey.errors import InputError
from velostudio.survey.horizon import Horizon
from velostudio.survey.volume import Volume
from velostudio.survey.well import Well
from velostudio.ui import theme
from velostudio.ui.layers import Layers
from velostudio.ui.section import CROSSLINE, INLINE, Section
from velostudio.ui.tasks import Task, Tasks, single_step

_MAP_POINTS = 4000


class ImportDialog(QDialog):
    imported = Signal(object)

    def __init__(self, parent: QWidget, tasks: Tasks, path: Path, options: ReadOptions, reading: Reading) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Import {path.name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.tasks, self.path, self.reading = tasks, path, reading
        self._task: Task | None = None
        self._typing = QTimer(self, singleShot=True, interval=300)
        self._typing.timeout.connect(self._reread)
        self.editors: dict[str, QComboBox | QLineEdit] = {}
        form = QFormLayout()
        form.setVerticalSpacing(4)
        for option in fields(ReadOptions):
            if reading.kind in option.metadata["kinds"]:
                self.editors[option.name] = self._editor(
                    option.name, option.metadata["choices"], options.texts().get(option.name, "")
                )
                form.addRow(option.metadata["label"], self.editors[option.name])
        self.summary, self.message = theme.label(wrap=True), theme.label(kind="warning", wrap=True)
        self.previews = QTabWidget()
        self.previews.setMinimumSize(560, 400)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        self.import_button = self.buttons.button(QDialogButtonBox.StandardButton.Ok)
        self.import_button.setText("Import")
        self.buttons.accepted.connect(self._import)
        self.buttons.rejected.connect(self.reject)
        layout = QGridLayout(self)
        layout.addLayout(form, 0, 0, 2, 1)
        layout.addWidget(self.summary, 0, 1)
        layout.addWidget(self.previews, 1, 1)
        layout.addWidget(self.message, 2, 0, 1, 2)
        layout.addWidget(self.buttons, 3, 0, 1, 2)
        layout.setColumnStretch(1, 1)
        layout.setRowStretch(1, 1)
        self._show(reading)

    def _editor(self, name: str, choices: tuple[str, ...], text: str) -> QComboBox | QLineEdit:
        if choices:
            box = QComboBox()
            box.addItem("", "")
            for choice in choices:
                box.addItem(choice, choice)
            box.setCurrentIndex(box.findData(text))
            box.currentIndexChanged.connect(self._changed)
            return box
        line = QLineEdit(text)
        line.setMinimumWidth(150)
        line.textChanged.connect(self._changed)
        if name in FILE_OPTIONS:
            browse = line.addAction(theme.icon("folder-open-outline"), QLineEdit.ActionPosition.TrailingPosition)
            browse.triggered.connect(
                lambda: line.setText(
                    QFileDialog.getOpenFileName(self, "Choose a table", str(self.path.parent))[0] or line.text()
                )
            )
        return line

    def _changed(self) -> None:
        self.import_button.setEnabled(False)
        if self._task:
            self._task.cancel()
        self._typing.start()

    def _reread(self) -> None:
        try:
            options = ReadOptions.parse(
                {n: e.text() if isinstance(e, QLineEdit) else e.currentData() for n, e in self.editors.items()}
            )
        except InputError as error:
            self._show_error(error)
            return
        path = self.path
        self._task = self.tasks.start(
            single_step("Reading", lambda: read_for_import(path, options)), self._show, self._show_error
        )

    def _show_error(self, error: InputError) -> None:
        self.message.setText(str(error))

    def _show(self, reading: Reading) -> None:
        self.reading = reading
        self.import_button.setEnabled(reading.is_usable)
        self.message.setText(reading.question)
        self.summary.setText(reading.summary)
        for name, editor in self.editors.items():
            found = reading.inferred.get(name)
            if isinstance(editor, QLineEdit):
                editor.setPlaceholderText(found or "")
            else:
                editor.setItemText(0, f"{found} (found)" if found and not editor.currentData() else "not set")
        tab = self.previews.currentIndex()
        while old := self.previews.widget(0):
            self.previews.removeTab(0)
            old.deleteLater()
        for title, page in _previews(reading).items():
            self.previews.addTab(page, title)
        self.previews.setCurrentIndex(tab)

    def _import(self) -> None:
        self.imported.emit(self.reading.items)
        self.accept()

    def done(self, result: int) -> None:
        self._typing.stop()
        if self._task:
            self._task.cancel()
        super().done(result)


def _previews(reading: Reading) -> dict[str, QWidget]:
    pages: dict[str, QWidget] = {}
    match reading.items[0].data if reading.items else None:
        case Volume(grid=grid):
            study = Study()
            study.add(reading.items[0])
            section = Section(CROSSLINE if grid.shape[2] == 1 else INLINE)
            section.show_layer(Layers(study).get(reading.items[0].id), study.cursor.on(grid))
            section.show_prior_depth(None)
            pages = {
                "Section": section,
                "Outline": _map(np.stack([grid.x[grid.live], grid.y[grid.live]], axis=1), "X (m)", "Y (m)"),
            }
        case Well() as well:
            pages["Log"] = log = theme.plot("Velocity (m/s)", "Measured depth (m)")
            log.invertY(True)
            log.plot(well.vp, well.md, connect="finite", pen=theme.current().accent)
        case Horizon(xy=xy, lines=lines):
            if (points := xy if xy is not None else lines) is not None:
                pages["Outline"] = _map(points, *(("X (m)", "Y (m)") if xy is not None else ("Inline", "Crossline")))
    if reading.header:
        pages["Text header"] = text = QPlainTextEdit(reading.header, readOnly=True)
        text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        text.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
    return pages


def _map(points: np.ndarray, across: str, up: str) -> QWidget:
    plot = theme.plot(across, up)
    plot.setAspectLocked(True)
    shown = points[np.random.default_rng(0).permutation(len(points))[:_MAP_POINTS]]
    plot.addItem(pg.ScatterPlotItem(*shown.T, size=4, pen=None, brush=theme.current().accent))
    return plot
