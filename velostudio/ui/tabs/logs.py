"""Vp, Vs and density against time, at the crosshair or beside a well's logs."""

import numpy as np

from velostudio.engine.analysis.scores import profile
from velostudio.survey.elastic import PROPERTIES
from velostudio.survey.ensemble import QUANTITIES
from velostudio.ui import theme, units
from velostudio.ui.dialogs import choice_box, refill
from velostudio.ui.layers import Layers
from velostudio.ui.tabs.page import Page, start_drawing
from velostudio.ui.tabs.profile import draw_profile
from velostudio.ui.tasks import Tasks

_KEY = "dashed, the initial model; shaded, P10 to P90."


class LogsPage(Page):
    def __init__(self, layers: Layers, tasks: Tasks) -> None:
        super().__init__(layers, tasks)
        self.place, self.plots = choice_box([]), [theme.plot("", "") for _ in PROPERTIES]
        self.place.activated.connect(self.refresh)
        self.add_control("At", self.place)
        for plot in self.plots:
            self.body.addWidget(plot)

    def update_page(self) -> None:
        result = self.finished_inversion()
        refill(self.place, {str(n): well.name for n, well in enumerate(result.wells)} | {"": "The crosshair"})
        well = result.wells[int(self.place.currentData())] if self.place.currentData() else None
        if well:
            cells, figures = np.array(well.cells), ", ".join(f"{value:.2f}" for value in well.correlations)
            self.summary.setText(
                f"Shifted by {1000 * well.shift:+.0f} ms, it ties at {figures}. Red is its log; {_KEY}"
            )
        else:
            _, y, x = self.study.cursor.on(result.grid)
            cells = np.array([(row, y, x) for row in range(result.grid.rows)])
            self.summary.setText(f"Inline {result.grid.inlines[y]}, crossline {result.grid.crosslines[x]}; {_KEY}")
        for number, (plot, name) in enumerate(zip(self.plots, PROPERTIES, strict=True)):
            (title, unit), column = QUANTITIES[name], profile(result.quantities[name], cells)
            start_drawing(plot, "Time (ms)", f"{title} ({units.name(unit)})")
            curve = draw_profile(plot, column, 1000, units.factor(unit))
            if well:
                curve(np.array(well.logs[number]), theme.WELL_COLOUR, "Log")
