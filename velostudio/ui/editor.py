"""The selection, and the edits that are made to it. The volume being edited is the one on the slices."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from velostudio.engine.editing import regions
from velostudio.engine.editing.regions import NOTHING, Region
from velostudio.project.editing import resampling_only, with_edited
from velostudio.project.items import Item, measure
from velostudio.project.study import Index, Study
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Floats, Grid
from velostudio.survey.volume import Volume
from velostudio.ui.layers import Layer, Layers
from velostudio.ui.tasks import Tasks, single_step

Change = Callable[[Volume, Region], Volume]


class Editor(QObject):
    changed = Signal()
    stroke_finished = Signal(object)

    def __init__(self, study: Study, layers: Layers, tasks: Tasks) -> None:
        super().__init__(tasks)
        self.study, self.layers, self.tasks = study, layers, tasks
        self.brush_radius, self.brush_is_ball, self.flood_tolerance = 5, True, 150.0
        self.stroke = NOTHING
        self.corners: list[Floats] = []
        """Of the polygon being drawn."""
        self._selection, self._grid = NOTHING, Grid.regular((1, 1, 1), (1, 1, 1))
        self._outlines: dict[int, Floats] = {}
        self._outline_axis, self._before_outlines = 0, NOTHING
        self._waiting: list[tuple[Change, Region]] = []

    def selection_on(self, grid: Grid) -> Region:
        same = grid.shape == self._grid.shape and grid.z_step == self._grid.z_step and grid.same_traces(self._grid)
        return self._selection if same else NOTHING

    def select(self, grid: Grid, region: Region) -> None:
        self._selection, self._grid, self._outlines = region, grid, {}
        self.changed.emit()

    def clear(self) -> None:
        self.corners = []
        self.select(self._grid, NOTHING)

    def select_in_background(self, grid: Grid, find: Callable[[], Region]) -> None:
        already = self.selection_on(grid)
        self.tasks.start(single_step("Selecting", lambda: already | find()), lambda region: self.select(grid, region))

    def target(self) -> Layer:
        key = self.layers.shown_key()
        layer = self.layers.get(key) if key else None
        if layer is None or not layer.is_velocity or layer.volume.grid.domain != "depth":
            raise InputError("Show a velocity volume in depth on the slices to edit it.")
        return layer

    def dab(self, grid: Grid, axis: int, start: Floats, end: Floats) -> None:
        radii = [self.brush_radius if self.brush_is_ball or each != axis else 0 for each in range(3)]
        self.stroke |= regions.brush(grid.shape, start, end, radii)
        self.changed.emit()

    def take_stroke(self) -> Region:
        stroke, self.stroke = self.stroke, NOTHING
        self.changed.emit()
        return stroke

    def flood(self, volume: Volume, seed: Index) -> None:
        self.select_in_background(volume.grid, partial(regions.flood, volume, seed, self.flood_tolerance))

    def add_corner(self, axis: int, position: Floats) -> None:
        same_slice = [corner for corner in self.corners if corner[axis] == position[axis]]
        self.corners = [*same_slice, position]
        self.changed.emit()

    def close_polygon(self, grid: Grid, axis: int) -> None:
        """Polygons on parallel slices, one after another, are joined into a body."""
        corners, self.corners = np.array(self.corners), []
        if axis != self._outline_axis or not self._outlines or self.selection_on(grid).is_empty:
            self._outlines, self._outline_axis, self._before_outlines = {}, axis, self.selection_on(grid)
        outlines, before = (
            {**self._outlines, round(corners[0, axis]): np.delete(corners, axis, 1)},
            self._before_outlines,
        )

        def show(region: Region) -> None:
            self.select(grid, region)
            self._outlines = outlines

        self.tasks.start(single_step("Selecting", lambda: before | regions.polygons(grid.shape, axis, outlines)), show)

    def selected(self) -> Region:
        region = self.selection_on(self.target().volume.grid)
        if region.is_empty:
            raise InputError("Select some cells first, with the brush, polygon or flood tool, or with Select.")
        return region

    def apply(self, change: Change, region: Region) -> None:
        """One step of undo. Edits run in the background, in the order that they were made."""
        self.target()
        self._waiting.append((change, region))
        if len(self._waiting) == 1:
            self._start()

    def _start(self) -> None:
        change, region = self._waiting[0]
        try:
            layer = self.target()
        except InputError as error:
            self._fail(error)
            return

        def keep(volume: Volume) -> None:
            # If the volume was removed or an edit undone meanwhile, this edit is of something that is gone.
            if volume is not layer.volume and (layer.item is None or layer.item in self.study.state.items):
                state, item = with_edited(self.study.state, layer.item, volume)
                self.study.apply(state)
                self.study.select(item.id)
            self._waiting.pop(0)
            if self._waiting:
                self._start()

        def work() -> Volume:
            measure(Item("", volume := change(layer.volume, region), revision=0))
            return volume

        self.tasks.start(single_step("Editing", work), keep, self._fail)

    def _fail(self, error: InputError) -> None:
        self._waiting.clear()
        self.tasks.failed.emit(error)

    def resample_selection(self) -> None:
        self.study.apply(resampling_only(self.study.state, self.target().volume, self.selected()))
