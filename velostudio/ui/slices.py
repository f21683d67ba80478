"""The inline, crossline and depth slices, with their shared crosshair."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QHBoxLayout, QSlider, QVBoxLayout, QWidget

from velostudio.project.overlays import WellTrack, horizon_rows, well_tracks
from velostudio.project.study import Index, Study
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Grid
from velostudio.ui import gestures, theme
from velostudio.ui.colour_bar import ColourBar
from velostudio.ui.layers import Layer, Layers
from velostudio.ui.section import CROSSLINE, INLINE, Pointer, Section, Z, axis_name, axis_values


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
        for widget in (self.name, self.number, self.slider):
            controls.addWidget(widget)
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

    def __init__(self, study: Study, layers: Layers) -> None:
        super().__init__()
        self.study, self.layers = study, layers
        self.tool = "browse"
        self.layer: Layer | None = None
        self.tracks: list[WellTrack] = []
        self._gesture: Any = None
        self.chooser, self.colour_bar = QComboBox(), ColourBar()
        self.chooser.setMinimumContentsLength(22)
        self.chooser.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.chooser.activated.connect(self._show_chosen)
        self.panes = [_Pane(axis) for axis in (INLINE, CROSSLINE, Z)]
        self.sections = [pane.section for pane in self.panes]
        self.header = QHBoxLayout()
        self.header.setContentsMargins(8, 4, 8, 0)
        self.header.addWidget(theme.label("Show", "heading"))
        self.header.addWidget(self.chooser)
        self.header.addStretch(1)
        self.header.addWidget(self.colour_bar, 2)
        self.colour_bar.setMaximumWidth(460)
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
        layout.addLayout(self.header)
        layout.addLayout(row, 1)
        study.changed.connect(self.refresh)
        study.view_changed.connect(self.refresh)
        study.cursor_moved.connect(self._draw)

    def _show_chosen(self) -> None:
        self.study.set_view(layer=self.chooser.currentData())

    def refresh(self) -> None:
        titles, key = self.layers.titles(), self.layers.shown_key()
        if titles != {self.chooser.itemData(n): self.chooser.itemText(n) for n in range(self.chooser.count())}:
            self.chooser.clear()
            for each, title in titles.items():
                self.chooser.addItem(title, each)
        self.chooser.setCurrentIndex(self.chooser.findData(key))
        self.layer = self.layers.get(key) if key else None
        self.colour_bar.show_scale(self.layer.scale if self.layer else None)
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
        self._report(index)

    def show_marks(self, tracks: Sequence[WellTrack]) -> None:
        for pane in self.panes:
            if not pane.isHidden():
                pane.section.show_marks(tracks, horizon_rows(self.study.state, pane.section.grid), self.study.selected)

    def _move_slice(self, axis: int, position: int) -> None:
        if self.layer:
            self.study.move_slice(self.layer.volume.grid, axis, position)

    def _report(self, index: Index) -> None:
        assert self.layer
        grid, (row, y, x) = self.layer.volume.grid, index
        z = f"{grid.z[row] * grid.z_display_scale:g} { {'depth': 'm', 'time': 'ms', None: ''}[grid.domain] }"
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
            track, shapes = gestures.well_under(self, pointer), Qt.CursorShape
            idle = (
                shapes.OpenHandCursor
                if track and track.is_movable
                else shapes.ArrowCursor
                if self.tool == "browse"
                else shapes.CrossCursor
            )
            pointer.section.viewport().setCursor(shapes.SizeVerCursor if gestures.is_on_prior_line(pointer) else idle)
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
