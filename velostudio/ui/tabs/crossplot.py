"""One quantity against another. A loop drawn round some rock shows its probability on the sections."""

from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent

from velostudio.engine.analysis.elastic import crossplot_points
from velostudio.survey.elastic import DERIVED, PROPERTIES, ElasticEnsemble
from velostudio.survey.ensemble import QUANTITIES
from velostudio.survey.errors import InputError
from velostudio.ui import theme, units
from velostudio.ui.colours import Scale
from velostudio.ui.dialogs import choice_box
from velostudio.ui.layers import SELECTION_KEY, Layers
from velostudio.ui.tabs.page import Page, add_picture, start_drawing
from velostudio.ui.tasks import Tasks, single_step

_BINS = (90, 160)


class _Lasso(pg.PlotWidget):
    looped = Signal(object)

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.loop = pg.PlotCurveItem(pen=pg.mkPen(theme.PRIOR_COLOUR, width=2))
        self._corners: list[tuple[float, float]] = []

    def show_loop(self, corners: np.ndarray) -> None:
        self.loop.setData(*np.r_[corners, corners[:1]].T)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return super().mousePressEvent(event)
        self._corners = []
        return self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not event.buttons() & Qt.MouseButton.LeftButton:
            return super().mouseMoveEvent(event)
        point = self.getViewBox().mapSceneToView(self.mapToScene(event.position().toPoint()))
        self._corners.append((point.x(), point.y()))
        return self.show_loop(np.array(self._corners))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return super().mouseReleaseEvent(event)
        return self.looped.emit(np.array(self._corners).reshape(-1, 2))


def _density(result: ElasticEnsemble, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Counts by (up, across) bin, and the two ranges."""
    points = crossplot_points(result, *names)
    limits = np.quantile(points, [0.001, 0.999], axis=1).T
    limits += np.maximum(0.08 * np.diff(limits), 1e-3) * [-1, 1]
    return np.histogram2d(points[1], points[0], _BINS, limits[::-1])[0], limits


class CrossplotPage(Page):
    def __init__(self, layers: Layers, tasks: Tasks) -> None:
        super().__init__(layers, tasks)
        self.axes = [choice_box([(title, name) for name, (title, _) in QUANTITIES.items()]) for _ in range(2)]
        for box, title, first in zip(self.axes, ("Across", "Up"), ("impedance", "vpvs"), strict=True):
            box.setCurrentIndex(box.findData(first))
            box.activated.connect(self.refresh)
            self.add_control(title, box)
        self.plot = _Lasso()
        self.plot.looped.connect(self._select)
        self.body.addWidget(self.plot)

    def _names(self) -> list[str]:
        return [box.currentData() for box in self.axes]

    def _factors(self) -> np.ndarray:
        return np.array([units.factor(QUANTITIES[name][1]) for name in self._names()])

    def _select(self, corners: np.ndarray) -> None:
        if len(corners) < 3:
            self.study.set_view(selection=None, layer="result:mean")
        else:
            kept = corners[:: 1 + len(corners) // 60] / self._factors()
            self.study.set_view(selection=[*self._names(), kept.tolist()], layer=SELECTION_KEY)

    def update_page(self) -> None:
        result, names, factors = self.finished_inversion(), self._names(), self._factors()
        if names[0] == names[1]:
            raise InputError("Choose two different quantities.")
        counts, limits = self.computed(
            (result, names), lambda: single_step("Crossplotting", partial(_density, result, names))
        )
        titles = [
            f"{title} ({units.name(unit)})" if unit else title for title, unit in map(QUANTITIES.__getitem__, names)
        ]
        start_drawing(self.plot, *titles)
        (left, right), (bottom, top) = limits * factors[:, None]
        colours = Scale("", "davos", -1.5, np.log(counts.max() + 1), "").paint(np.log(np.where(counts, counts, np.nan)))
        add_picture(self.plot, colours, QRectF(left, bottom, right - left, top - bottom))
        for well in result.wells:
            logs = dict(zip(PROPERTIES, np.array(well.logs), strict=True))
            logs |= {name: combine(logs["vp"], logs[other]) for name, (combine, other) in DERIVED.items()}
            x, y = (logs[name] * factor for name, factor in zip(names, factors, strict=True))
            self.plot.addItem(pg.ScatterPlotItem(x, y, size=4, pen=None, brush=theme.WELL_COLOUR), ignoreBounds=True)
        selection = self.study.view.get("selection")
        self.plot.show_loop(
            np.array(selection[2]) * factors if selection and selection[:2] == names else np.zeros((0, 2))
        )
        self.plot.addItem(self.plot.loop, ignoreBounds=True)
        dots = " The dots are the wells." * bool(result.wells)
        self.summary.setText(f"Drag a loop round some rock to see its chance on the slices; click to clear it.{dots}")
