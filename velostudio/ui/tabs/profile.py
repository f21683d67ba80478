"""Velocity against depth at the crosshair or along a well."""

from collections.abc import Callable

import numpy as np
import pyqtgraph as pg

from velostudio.engine.analysis.scores import Profile, profile
from velostudio.survey.errors import InputError
from velostudio.ui import theme, units
from velostudio.ui.dialogs import choice_box, refill
from velostudio.ui.layers import Layers
from velostudio.ui.tabs.page import Page, add_legend, start_drawing
from velostudio.ui.tasks import Tasks


def draw_profile(plot: pg.PlotWidget, column: Profile, z_scale: float, scale: float) -> Callable[..., pg.PlotDataItem]:
    """The band, the starting model and the mean. Gives the function that draws a further curve."""

    def curve(values: np.ndarray, pen: object, name: str | None = None) -> pg.PlotDataItem:
        return plot.plot(column.z * z_scale, values * scale, pen=pen, name=name, connect="finite")

    style = theme.current()
    edge = pg.mkPen(style.accent + "70")
    plot.addItem(
        pg.FillBetweenItem(curve(column.low, edge, "P10 to P90"), curve(column.high, edge), style.accent + "50")
    )
    curve(column.start, pg.mkPen(style.muted, dash=[4, 3]), "Starting model")
    curve(column.mean, pg.mkPen(style.accent, width=2), "Mean")
    return curve


class ProfilePage(Page):
    def __init__(self, layers: Layers, tasks: Tasks) -> None:
        super().__init__(layers, tasks)
        self.place, self.plot = choice_box([]), theme.plot("", "")
        self.place.activated.connect(self.refresh)
        self.add_control("At", self.place)
        self.body.addWidget(self.plot)

    def update_page(self) -> None:
        state, ensemble = self.study.state, self.study.ensemble
        refill(self.place, {"": "The crosshair"} | {item.id: item.name for item in state.wells})
        if ensemble is None:
            raise InputError("Run the scenario to see this.")
        grid, log = ensemble.grid, None
        if well_id := self.place.currentData():
            log = state.well(state.item(well_id)).upscaled(grid)
            cells, used = log.cells, state.item(well_id).name in ensemble.request.get("wells", [])
            self.summary.setText(
                "This well was used, so its fit proves nothing: see Blind wells." if used else "This well was not used."
            )
        else:
            _, y, x = self.study.cursor.on(grid)
            cells = np.array([(row, y, x) for row in range(grid.rows)])
            self.summary.setText(f"Inline {grid.inlines[y]}, crossline {grid.crosslines[x]}")
        column, scale = profile(ensemble, cells), units.factor("m")
        # Depth runs across, since the page is wide and low.
        start_drawing(self.plot, "Depth ({m})", "Velocity ({v})")
        add_legend(self.plot, left=True)
        curve = draw_profile(self.plot, column, scale, scale)
        reference = state.volume(state.scenario.roles.get("reference"))
        if log:
            curve(log.velocity, theme.WELL_COLOUR, "Log")
        elif reference and reference.grid.domain == "depth":
            trace = reference.read(np.s_[:, *self.study.cursor.on(reference.grid)[1:]])
            curve(np.interp(column.z, reference.grid.z, trace, np.nan, np.nan), theme.PRIOR_COLOUR, "Reference")
