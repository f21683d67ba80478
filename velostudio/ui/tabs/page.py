"""What the pages share: they work only while they are on show, and in the background."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QHeaderView, QTableWidget, QTableWidgetItem, QVBoxLayout, QWidget

from velostudio.project.importing import without_flags
from velostudio.survey.elastic import ElasticEnsemble
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.errors import InputError
from velostudio.ui import theme, units
from velostudio.ui.layers import Layers
from velostudio.ui.tasks import Task, Tasks, Work


class Page(QWidget):
    """A row of `controls` over a `body`. When `update_page` raises `InputError`, its message replaces the body."""

    def __init__(self, layers: Layers, tasks: Tasks) -> None:
        super().__init__()
        self.layers, self.study, self.tasks = layers, layers.study, tasks
        self.controls, self.summary = QHBoxLayout(), theme.label(kind="muted")
        self.message, self._content = theme.label(kind="muted", wrap=True), QWidget()
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.summary.setMinimumWidth(1)
        self.body = QHBoxLayout(self._content)
        self.body.setContentsMargins(0, 0, 0, 0)
        self.body.setSpacing(2)
        self._key: object = None
        self._outcome: Any = None
        self._task: Task | None = None
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._update)
        top = QHBoxLayout()
        top.setContentsMargins(8, 4, 8, 2)
        top.setSpacing(8)
        top.addLayout(self.controls)
        top.addWidget(self.summary, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(top)
        layout.addWidget(self._content, 1)
        layout.addWidget(self.message, 1)
        for signal in (self.study.changed, self.study.view_changed, self.study.cursor_moved):
            signal.connect(self.refresh)

    def update_page(self) -> None:
        raise NotImplementedError

    def add_control(self, title: str, widget: QWidget) -> None:
        if title:
            self.controls.addWidget(theme.label(title))
        self.controls.addWidget(widget)

    def refresh(self) -> None:
        self._soon.start()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _update(self) -> None:
        if not self.study.state.items:
            self.forget()
        if not self.isVisible():
            return
        for plot in self.findChildren(pg.PlotWidget):
            theme.style_plot(plot)
        try:
            self.update_page()
        except InputError as error:
            self._show_message(without_flags(str(error)))
        else:
            self._show_message("")

    def _show_message(self, text: str) -> None:
        self.message.setText(text[:1].upper() + text[1:])
        self.message.setVisible(bool(text))
        self._content.setVisible(not text)
        if text:
            self.summary.clear()

    def finished_result(self) -> Ensemble:
        ensemble = self.study.state.result(self.study.state.scenario)
        if ensemble is None:
            raise InputError("Run the scenario to see this.")
        return ensemble

    def finished_inversion(self) -> ElasticEnsemble:
        if not isinstance(result := self.finished_result(), ElasticEnsemble):
            raise InputError("Run the inversion to see this.")
        return result

    @property
    def is_working(self) -> bool:
        return self._task is not None

    def forget(self) -> None:
        if self._task:
            self._task.cancel()
        self._key = self._outcome = self._task = None

    def computed(self, key: object, work: Callable[[], Work]) -> Any:
        """What `work` gave for `key`. Until that is ready this raises, and the page is updated again when it is."""

        def settle(outcome: object) -> None:
            self._outcome, self._task = outcome, None
            self.refresh()

        if key != self._key:
            self.forget()
            generator = work()
            self._key, self._outcome = key, InputError("Working…")
            self._task = self.tasks.start(generator, settle, settle)
        if isinstance(self._outcome, InputError):
            raise InputError(str(self._outcome))
        return self._outcome


def depth_plot(across: str = "") -> pg.PlotWidget:
    plot = theme.plot(across, "")
    plot.invertY(True)
    return plot


def start_drawing(plot: pg.PlotWidget, across: str, up: str) -> None:
    """Axis titles may hold {m} and {v}, for the units of length and velocity on show."""
    plot.clear()
    across, up = (title.format(m=units.name("m"), v=units.name("m/s")) for title in (across, up))
    plot.setLabels(bottom=across, left=up)
    plot.enableAutoRange()


def add_legend(plot: pg.PlotWidget, left: bool = False) -> None:
    plot.addLegend(offset=(8 if left else -8, 4), verSpacing=-6).setLabelTextColor(theme.current().text)


def add_picture(plot: pg.PlotWidget, colours: np.ndarray, extent: QRectF) -> None:
    picture = pg.ImageItem(colours, axisOrder="row-major", levels=None)
    picture.setRect(extent)
    plot.addItem(picture)
    plot.setRange(extent, padding=0)


def histogram(plot: pg.PlotWidget, values: np.ndarray, colour: str, name: str | None = None, bins: int = 50) -> None:
    counts, edges = np.histogram(values[np.isfinite(values)], bins)
    plot.plot(
        edges,
        100 * counts / max(counts.sum(), 1),
        stepMode="center",
        fillLevel=0,
        pen=colour,
        brush=colour + "60",
        name=name,
    )


class Table(QTableWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setFrameShape(QTableWidget.Shape.NoFrame)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)

    def show_rows(self, rows: Sequence[Sequence[object]]) -> None:
        """The first row is the header. A column whose title ends in (m) or (m/s) is shown in the display's unit."""
        self.setColumnCount(len(rows[0]))
        self.setRowCount(len(rows) - 1)
        titles = []
        for column, (title, *cells) in enumerate(zip(*rows, strict=True)):
            unit = str(title).rpartition("(")[2].removesuffix(")")
            titles.append(str(title).replace(f"({unit})", f"({units.name(unit)})"))
            for row, cell in enumerate(cells):
                text = (
                    f"{cell * units.factor(unit):,.0f}"
                    if isinstance(cell, float)
                    else ""
                    if cell is None
                    else str(cell)
                )
                self.setItem(row, column, QTableWidgetItem(text))
        self.setHorizontalHeaderLabels(titles)
