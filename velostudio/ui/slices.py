"""The inline, crossline and depth slices, with their shared crosshair."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QDoubleSpinBox, QHBoxLayout, QSlider, QVBoxLayout, QWidget

from velostudio.project.overlays import WellTrack, horizon_rows, well_tracks
from velostudio.project.study import Index
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Grid
from velostudio.ui import gestures, theme, units
from velostudio.ui.editor import Editor
from velostudio.ui.layer_bar import LayerBar
from velostudio.ui.layers import Layer
from velostudio.ui.section import CROSSLINE, INLINE, Pointer, Section, Z, axis_name, axis_values, z_unit_name


class _Pane(QWidget):
    """A section under the controls that choose its position."""

    chosen = Signal(int, int)

    def __init__(self, axis: int) -> None:
        super().__init__()
        self.section, self.name = Section(axis), theme.label(kind="heading")
        self.slider, self.number = QSlider(Qt.Orientation.Horizontal), QDoubleSpinBox()
        self.number.setKeyboardTracking(False)
        self.slider.valueChanged.connect(self._choose)
        self.number.valueChanged.connect(self._choose_number)
        self.section.stepped.connect(self._step)
        controls = QHBoxLayout()
        controls.setContentsMargins(8, 0, 8, 2)
        controls.setSpacing(6)
        for widget in (self.name, self.number, self.slider):
            controls.addWidget(widget, widget is self.slider)
        controls.addStretch(0)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(controls)
        layout.addWidget(self.section)

    def _choose(self, position: int) -> None:
        self.chosen.emit(self.section.axis, position)

    def _choose_number(self, value: float) -> None:
        self._choose(round((value - self.number.minimum()) / self.number.singleStep()))

    def _step(self, by: int) -> None:
        self._choose(self.slider.value() + by)

    def show_position(self, grid: Grid, index: Index) -> None:
        axis = self.section.axis
        (first, step), last = axis_values(grid, axis), grid.shape[axis] - 1
        self.name.setText(axis_name(grid, axis))
        with QSignalBlocker(self.slider), QSignalBlocker(self.number):
            self.number.setDecimals(0 if round(first, 6) % 1 == round(step, 6) % 1 == 0 else 2)
            self.number.setRange(first, first + step * last)
            self.number.setSingleStep(step)
            self.number.setValue(first + step * index[axis])
            self.slider.setRange(0, last)
            self.slider.setValue(index[axis])
        self.slider.setVisible(last > 0)


class SlicePanel(QWidget):
    readout = Signal(str)
    failed = Signal(object)

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        study, layers = editor.study, editor.layers
        self.study, self.layers, self.editor = study, layers, editor
        self.tool = "browse"
        self.layer: Layer | None = None
        self.tracks: list[WellTrack] = []
        self._gesture: Any = None
        self.bar = LayerBar(layers)
        self.panes = [_Pane(axis) for axis in (INLINE, CROSSLINE, Z)]
        self.sections = [pane.section for pane in self.panes]
        row = QHBoxLayout()
        row.setSpacing(2)
        for pane in self.panes:
            row.addWidget(pane, 1)
            pane.chosen.connect(self._move_slice)
            pane.section.pressed.connect(self._press)
            pane.section.moved.connect(self._move)
            pane.section.released.connect(self._release)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.bar)
        layout.addLayout(row, 1)
        study.changed.connect(self.refresh)
        study.view_changed.connect(self.refresh)
        study.cursor_moved.connect(self._draw)
        editor.changed.connect(self._show_selection)

    def refresh(self) -> None:
        key = self.layers.shown_key()
        self.layer = self.layers.get(key) if key else None
        self.bar.refresh()
        for pane in self.panes:
            shape = self.layer.volume.grid.shape if self.layer else (0, 0, 0)
            is_single_trace = shape[1:] == (1, 1) and pane.section.axis == INLINE
            pane.setVisible(min(shape[pane.section.down], shape[pane.section.across]) > 1 or is_single_trace)
        self._draw()

    def _draw(self) -> None:
        if self.layer is None:
            return
        grid, state = self.layer.volume.grid, self.study.state
        index = self.study.cursor.on(grid)
        self.tracks = well_tracks(state, grid)
        for pane in self.panes:
            if not pane.isHidden():
                pane.show_position(grid, index)
                pane.section.show_layer(self.layer, index)
                pane.section.show_prior_depth(state.scenario.prior_depth)
        self.show_marks(self.tracks)
        self._show_selection()
        self._report(index)

    def _show_selection(self) -> None:
        for pane in self.panes:
            if self.layer and not pane.isHidden():
                regions = [self.editor.selection_on(pane.section.grid), self.editor.stroke]
                pane.section.show_selection(regions, self.layer.volume.locks, self.editor.corners)

    def show_marks(self, tracks: Sequence[WellTrack]) -> None:
        for pane in self.panes:
            if not pane.isHidden():
                pane.section.show_marks(
                    tracks,
                    horizon_rows(self.study.state, pane.section.grid, self.study.view.get("hidden", ())),
                    self.study.selected,
                )

    def _move_slice(self, axis: int, position: int) -> None:
        if self.layer:
            self.study.move_slice(self.layer.volume.grid, axis, position)

    def _report(self, index: Index) -> None:
        assert self.layer
        grid, (row, y, x) = self.layer.volume.grid, index
        z = units.text(grid.z[row] * grid.z_display_scale, z_unit_name(grid))
        world = [f"X {grid.x[y, x]:.0f}  Y {grid.y[y, x]:.0f}"] if grid.located else []
        value = self.layer.scale.text(float(self.layer.volume.read(index)))
        self.readout.emit(
            "     ".join(
                [
                    f"Inline {grid.inlines[y]}",
                    f"Crossline {grid.crosslines[x]}",
                    z,
                    *world,
                    f"{self.layer.title}: {value}",
                ]
            )
        )

    def _press(self, pointer: Pointer) -> None:
        if self.layer:
            self._gesture = gestures.choose_gesture(self, pointer)
            self._advance(None)

    def _move(self, pointer: Pointer) -> None:
        if self._gesture:
            self._advance(pointer)
        elif self.layer:
            pointer.section.viewport().setCursor(gestures.cursor_for(self, pointer))
            if pointer.is_inside:
                self._report(pointer.index)

    def _release(self, pointer: Pointer) -> None:
        if self._gesture:
            self._advance(None)
        self._gesture = None

    def _advance(self, pointer: Pointer | None) -> None:
        try:
            self._gesture.send(pointer)
        except StopIteration:
            self._gesture = None
        except InputError as error:
            self._gesture = None
            self.failed.emit(error)
