"""One orthogonal slice, drawn in line numbers and depths. The left button is reported; the others zoom and pan."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent

from velostudio.engine.editing.regions import Region
from velostudio.project.items import Item
from velostudio.project.overlays import WellTrack
from velostudio.project.study import Index
from velostudio.survey.grid import Floats, Grid
from velostudio.survey.volume import Cube
from velostudio.ui import theme, units
from velostudio.ui.feed import SliceFeed
from velostudio.ui.layers import Layer

Z, INLINE, CROSSLINE = range(3)
_NEAR_TRACES = 2.5
_DIMMED, _MILLISECONDS_TO_DIM = 0.5, 150
_SELECTED = "#ffe14d"
_TINTS = np.array([[0, 0, 0, 0], [255, 225, 77, 120], [20, 20, 30, 110]], np.uint8)
_STEP_KEYS = {
    Qt.Key.Key_Right: 1,
    Qt.Key.Key_PageUp: 1,
    Qt.Key.Key_X: 1,
    Qt.Key.Key_Left: -1,
    Qt.Key.Key_PageDown: -1,
    Qt.Key.Key_Z: -1,
}


def z_unit_name(grid: Grid) -> str:
    return {"depth": "m", "time": "ms", None: ""}[grid.domain]


def axis_values(grid: Grid, axis: int) -> tuple[float, float]:
    """The first value and the step that people read along an axis."""
    if axis == Z:
        scale = grid.z_display_scale * units.factor(z_unit_name(grid))
        return grid.z_start * scale, grid.z_step * scale
    lines = grid.inlines if axis == INLINE else grid.crosslines
    return float(lines[0]), float(lines[1] - lines[0]) if len(lines) > 1 else 1.0


def axis_name(grid: Grid, axis: int) -> str:
    return [
        {"depth": f"Depth ({units.name('m')})", "time": "Time (ms)", None: "Sample axis"}[grid.domain],
        "Inline",
        "Crossline",
    ][axis]


def slice_key(axis: int, position: int) -> tuple[slice | int, ...]:
    return tuple(position if each == axis else slice(None) for each in range(3))


@dataclass(frozen=True)
class Pointer:
    section: "Section"
    pixel: QPointF
    position: Floats
    """Fractional row, inline and crossline; it may lie outside the grid."""
    modifiers: Qt.KeyboardModifier

    @property
    def index(self) -> Index:
        row, y, x = np.clip(np.rint(self.position), 0, np.array(self.section.grid.shape) - 1).astype(int).tolist()
        return row, y, x

    @property
    def erases(self) -> bool:
        return bool(self.modifiers & Qt.KeyboardModifier.ControlModifier)

    @property
    def is_inside(self) -> bool:
        return bool(np.abs(self.position - self.index).max() <= 0.5)


class Section(pg.PlotWidget):
    """The slice across `axis`."""

    pressed = Signal(object)
    moved = Signal(object)
    released = Signal(object)
    stepped = Signal(int)

    def __init__(self, axis: int) -> None:
        super().__init__(enableMenu=False)
        self.axis = axis
        self.down, self.across = (each for each in range(3) if each != axis)
        self.grid, self.index = Grid.regular((1, 1, 1), (1, 1, 1)), (0, 0, 0)
        self._drawn: object = None
        self.feed = SliceFeed(self, axis, self._paint)
        self._framed, self._panning = QRectF(), False
        self.tint, self.outline = (
            pg.ImageItem(axisOrder="row-major"),
            pg.PlotDataItem(pen=pg.mkPen(_SELECTED, width=2), symbol="o", symbolSize=7, symbolBrush=_SELECTED),
        )
        self._marks: list[pg.GraphicsObject] = []
        self.picture = pg.ImageItem(axisOrder="row-major")
        # The last slice stays while the next is read, and is dimmed if that takes long enough to mislead.
        self._dimming = QTimer(self, singleShot=True, interval=_MILLISECONDS_TO_DIM)
        self._dimming.timeout.connect(partial(self.picture.setOpacity, _DIMMED))
        self.crosshair = [pg.InfiniteLine(angle=angle, pen=pg.mkPen(theme.CURSOR_COLOUR + "b0")) for angle in (0, 90)]
        self.prior_line = pg.InfiniteLine(
            angle=0,
            pen=pg.mkPen(theme.PRIOR_COLOUR, width=2),
            label="Prior",
            labelOpts={"position": 0.99, "color": "black", "fill": theme.PRIOR_COLOUR, "anchors": [(1, 0), (1, 0)]},
        )
        self.prior_line.label.textItem.document().setDocumentMargin(1)
        for item in (self.picture, self.tint, self.outline, *self.crosshair, self.prior_line):
            self.addItem(item, ignoreBounds=True)
        self.invertY(axis != Z)
        theme.style_plot(self)

    def plot_points(self, positions: Floats) -> tuple[Floats, Floats]:
        """From fractional (row, inline, crossline) to what the two axes read."""
        (x0, dx), (y0, dy) = axis_values(self.grid, self.across), axis_values(self.grid, self.down)
        return x0 + dx * positions[..., self.across], y0 + dy * positions[..., self.down]

    def pixel_of(self, position: Sequence[float] | Floats) -> QPointF:
        x, y = self.plot_points(np.asarray(position, float))
        return self.viewportTransform().map(self.getViewBox().mapViewToScene(QPointF(float(x), float(y))))

    def show_layer(self, layer: Layer, index: Index) -> None:
        grid, self.index = layer.volume.grid, index
        self.grid, self._layer = grid, layer
        self._paint()
        if self._framed != self._extent():
            self._framed = self._extent()
            self.setLabel("left", axis_name(grid, self.down))
            self.setLabel("bottom", axis_name(grid, self.across))
            self.reset_view()
        x, y = self.plot_points(np.array(index))
        self.crosshair[0].setValue(y)
        self.crosshair[1].setValue(x)

    def _paint(self) -> None:
        layer, position = self._layer, self.index[self.axis]
        if self._drawn != (drawn := (layer.appearance, position)):
            colours = self.feed.picture(layer, position)
            self._drawn = None if colours is None else drawn
            if colours is not None:
                self._dimming.stop()
                self.picture.setImage(colours, levels=None, opacity=1)
            elif not self._dimming.isActive():
                self._dimming.start()
        if self.picture.image is not None:
            self.picture.setRect(self._extent())

    def _extent(self) -> QRectF:
        (left, right), (top, bottom) = self.plot_points(np.array([[0, 0, 0], self.grid.shape]) - 0.5)
        return QRectF(left, top, right - left, bottom - top)

    def reset_view(self) -> None:
        if self.axis == Z:
            metres_a_line = [size / axis_values(self.grid, axis)[1] for axis, size in enumerate(self.grid.bins, 1)]
            self.setAspectLocked(True, metres_a_line[1] / metres_a_line[0])
        self.setRange(self._extent(), padding=0)

    def show_prior_depth(self, depth: float | None) -> None:
        self.prior_line.setVisible(depth is not None and self.axis != Z and self.grid.domain == "depth")
        self.prior_line.setValue((depth or 0) * units.factor("m"))
        self.prior_line.label.setFormat(f"Prior {units.text(depth or 0, 'm')}")

    def show_selection(self, regions: Sequence[Region], locks: Cube | None, corners: Sequence[Floats]) -> None:
        """Selected cells are tinted and locked ones hatched. `corners` are of an unfinished polygon."""
        position, shape = self.index[self.axis], self.grid.shape
        here = np.array([corner for corner in corners if corner[self.axis] == position]).reshape(-1, 3)
        self.outline.setData(*self.plot_points(here))
        regions = [region for region in regions if not region.is_empty]
        self.tint.setVisible(bool(regions) or locks is not None)
        if self.tint.isVisible():
            box = tuple(
                slice(position, position + 1) if axis == self.axis else slice(0, n) for axis, n in enumerate(shape)
            )
            code = np.zeros((shape[self.down], shape[self.across]), np.uint8)
            for region in regions:
                code |= region.within(box).squeeze(self.axis)
            if locks is not None:
                stripes = np.add.outer(*map(np.arange, code.shape)) // (1 + max(code.shape) // 160) % 4 == 0
                code[locks[slice_key(self.axis, position)] & stripes] = 2
            self.tint.setImage(_TINTS.take(code, axis=0), levels=None)
            self.tint.setRect(self._extent())

    def near_parts(self, track: WellTrack) -> np.ndarray:
        """Which points of a well's path lie close enough to this slice to be drawn on it."""
        return (np.abs(track.path[:, self.axis] - self.index[self.axis]) <= _NEAR_TRACES) | (self.axis == Z)

    def show_marks(
        self, tracks: Sequence[WellTrack], horizons: Sequence[tuple[Item, Floats]], selected: str | None
    ) -> None:
        for mark in self._marks:
            self.removeItem(mark)
        self._marks = []
        for item, rows in horizons:
            self._draw_horizon(item.name, rows)
        for track in tracks:
            self._draw_well(track, _SELECTED if track.item.id == selected else theme.WELL_COLOUR)
        for mark in self._marks:
            self.addItem(mark, ignoreBounds=True)

    def _draw_horizon(self, name: str, rows: Floats) -> None:
        if self.axis == Z:
            return
        profile = rows[slice_key(self.axis, self.index[self.axis])[1:]]
        points = np.zeros((len(profile), 3))
        points[:, Z], points[:, self.across] = profile, np.arange(len(profile))
        if (present := np.flatnonzero(np.isfinite(profile))).size:
            self._marks.append(
                pg.PlotCurveItem(
                    *self.plot_points(points), connect="finite", pen=pg.mkPen(theme.HORIZON_COLOUR, width=1.5)
                )
            )
            self._draw_text(name, points[present[0]], theme.HORIZON_COLOUR, (0, 1))

    def _draw_well(self, track: WellTrack, colour: str) -> None:
        near = self.near_parts(track)
        if not near.any():
            return
        x, y = self.plot_points(track.path)
        for shown, width in ((near, 1), (near & track.logged, 3)):
            self._marks.append(
                pg.PlotCurveItem(x, np.where(shown, y, np.nan), connect="finite", pen=pg.mkPen(colour, width=width))
            )
        first = track.path[near.argmax()].copy()
        first[Z] = max(first[Z], -0.5)
        if self.axis == Z:
            self._marks.append(
                pg.ScatterPlotItem(x[:1], y[:1], size=11, brush=colour, pen=pg.mkPen("white", width=1.5))
            )
        self._draw_text(track.item.name, first, "white", (0.5, -0.3) if self.axis == Z else (-0.08, 0))
        for name, top in track.tops.items():
            if self.axis != Z and abs(top[self.axis] - self.index[self.axis]) <= _NEAR_TRACES:
                self._marks.append(
                    pg.ScatterPlotItem(*self.plot_points(top[None]), symbol="_", size=14, pen=pg.mkPen("white"))
                )
                self._marks[-1].setToolTip(f"<p>{html.escape(name)}</p>")

    def _draw_text(self, text: str, position: Floats, colour: str, anchor: tuple[float, float]) -> None:
        mark = pg.TextItem(text, colour, anchor=anchor, fill=QColor(0, 0, 0, 140))
        mark.textItem.document().setDocumentMargin(1)
        mark.setPos(*self.plot_points(position))
        self._marks.append(mark)

    def _pointer(self, event: QMouseEvent) -> Pointer:
        point = self.getViewBox().mapSceneToView(self.viewportTransform().inverted()[0].map(event.position()))
        position = np.array(self.index, float)
        for axis, value in ((self.across, point.x()), (self.down, point.y())):
            first, step = axis_values(self.grid, axis)
            position[axis] = (value - first) / step
        return Pointer(self, event.position(), position, event.modifiers())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and not self._panning:
            self.pressed.emit(self._pointer(event))
        else:
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.moved.emit(self._pointer(event))
        if self._panning or not event.buttons() & Qt.MouseButton.LeftButton:
            super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and not self._panning:
            self.released.emit(self._pointer(event))
        else:
            super().mouseReleaseEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _STEP_KEYS:
            self.stepped.emit(_STEP_KEYS[Qt.Key(event.key())])
        elif event.key() == Qt.Key.Key_Space:
            self._panning = True
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        self._panning &= event.key() != Qt.Key.Key_Space or event.isAutoRepeat()
