"""The layer on the slices, along a line from well to well."""

from functools import partial

import pyqtgraph as pg
from PySide6.QtCore import QRectF

from velostudio.engine.analysis.traverse import shortest_order, traverse
from velostudio.survey.errors import InputError
from velostudio.ui import theme, units
from velostudio.ui.layers import Layers
from velostudio.ui.section import Z, axis_name, axis_values
from velostudio.ui.tabs.page import Page, add_picture, depth_plot, start_drawing
from velostudio.ui.tasks import Tasks, single_step


class LinePage(Page):
    def __init__(self, layers: Layers, tasks: Tasks) -> None:
        super().__init__(layers, tasks)
        self.plot = depth_plot()
        self.body.addWidget(self.plot)

    def update_page(self) -> None:
        state, key = self.study.state, self.layers.shown_key()
        if key is None or len(state.scenario.wells) < 2:
            raise InputError("Tick two or more wells to draw a line through them.")
        layer = self.layers.get(key)
        grid, wells = layer.volume.grid, [state.well(state.item(well)) for well in state.scenario.wells]
        wells = [wells[n] for n in shortest_order([well.head_on(grid) for well in wells])]
        heads = [well.head_on(grid) for well in wells]
        values, distances = self.computed(
            (layer.title, self.study.ensemble, layer.item, heads),
            lambda: single_step("Reading", partial(traverse, layer.volume, heads)),
        )
        (first, step), distances = axis_values(grid, Z), distances * units.factor("m")
        start_drawing(self.plot, "Distance ({m})", axis_name(grid, Z))
        add_picture(
            self.plot, layer.scale.paint(values), QRectF(0, first - step / 2, max(distances[-1], 1), step * grid.rows)
        )
        for number, (well, distance) in enumerate(zip(wells, distances, strict=True)):
            name = pg.TextItem(well.name, "white", anchor=(number == len(wells) - 1, 0), fill=(0, 0, 0, 140))
            name.setPos(distance, first)
            for mark in (pg.InfiniteLine(distance, pen=pg.mkPen(theme.WELL_COLOUR, width=2)), name):
                self.plot.addItem(mark, ignoreBounds=True)
        self.summary.setText(f"{layer.title}, through the heads of the ticked wells")
