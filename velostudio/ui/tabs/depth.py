"""A time horizon's depth, mis-ties and rock volume, member by member."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtWidgets import QVBoxLayout

from velostudio.engine.analysis.horizon_depths import HorizonDepths, depth_steps
from velostudio.engine.progress import Progress
from velostudio.survey.ensemble import PERCENTILES, Ensemble, quantile
from velostudio.survey.errors import InputError
from velostudio.survey.horizon import Horizon
from velostudio.survey.well import Well
from velostudio.ui import theme, units
from velostudio.ui.colour_bar import ColourBar
from velostudio.ui.colours import Scale, round_range
from velostudio.ui.dialogs import choice_box, refill
from velostudio.ui.layers import Layers
from velostudio.ui.section import CROSSLINE, INLINE, axis_values
from velostudio.ui.tabs.page import Page, Table, add_picture, histogram, start_drawing
from velostudio.ui.tasks import Tasks, Work

_MAPS = [("P50", "p50"), ("P10 (shallow)", "p10"), ("P90 (deep)", "p90"), ("P90 − P10", "range")]


def _convert(horizon: Horizon, ensemble: Ensemble) -> Work:
    depths = yield from depth_steps(horizon, ensemble)
    yield Progress("Looking for the next well", 0)
    return depths, {name: depths.percentile(share) for name, share in PERCENTILES.items()}, depths.best_next_well()


class DepthPage(Page):
    def __init__(self, layers: Layers, tasks: Tasks) -> None:
        super().__init__(layers, tasks)
        self.horizon, self.which, self.top = choice_box([]), choice_box(_MAPS), choice_box([])
        self.contact = units.MeasureBox(0, "m", decimals=0)
        self.contact.setKeyboardTracking(False)
        self.contact.setSingleStep(10)
        self.contact.valueChanged.connect(self.refresh)
        for title, box in (("Horizon", self.horizon), ("", self.which), ("Well top", self.top)):
            self.add_control(title, box)
            box.activated.connect(self.refresh)
        self.add_control("Contact", self.contact)
        self.map, self.volumes, self.bar, self.table = theme.plot("", ""), theme.plot("", ""), ColourBar(), Table()
        left = QVBoxLayout()
        left.addWidget(self.map)
        left.addWidget(self.bar)
        self.body.addLayout(left, 1)
        self.body.addWidget(self.volumes, 1)
        self.body.addWidget(self.table, 1)
        self._contact_for: str | None = None

    def update_page(self) -> None:
        state = self.study.state
        horizons = {item.id: horizon for item, horizon in state.of_type(Horizon) if horizon.domain == "time"}
        wells = [well for _, well in state.of_type(Well)]
        refill(self.horizon, {key: state.item(key).name for key in horizons})
        refill(self.top, {name: name for well in wells for name in well.tops})
        self.top.setEnabled(self.top.count() > 0)
        if not horizons:
            raise InputError("Open a horizon in two-way time to convert it through every member.")
        horizon, ensemble = horizons[self.horizon.currentData()], self.finished_result()
        depths, maps, (next_well, share) = self.computed((horizon, ensemble), lambda: _convert(horizon, ensemble))
        fresh, self._contact_for = self._contact_for != self.horizon.currentData(), self.horizon.currentData()
        self.contact.show_amount(round(float(np.nanmedian(maps["p50"]))) if fresh else self.contact.amount)
        self._draw_map(depths, maps, next_well, share)
        volumes, style = depths.rock_volumes(self.contact.amount) * units.factor("m") ** 3 / 1e6, theme.current()
        start_drawing(self.volumes, "Rock above the contact (million {m}³)", "Members (%)")
        histogram(self.volumes, volumes, style.accent, bins=max(len(volumes) // 3, 3))
        low, middle, high = (float(quantile(volumes, share)) for share in PERCENTILES.values())
        self.volumes.setTitle(
            f"P10 (small) {low:,.3g} · P50 {middle:,.3g} · P90 {high:,.3g}", color=style.text, size="9pt"
        )
        ties = depths.mis_ties(wells, self.top.currentData())
        self.table.setVisible(bool(ties))
        self.table.show_rows(
            [["Mis-tie", "P10 (m)", "P50 (m)", "P90 (m)"], *([t.well, t.p10, t.p50, t.p90] for t in ties)]
        )
        self.table.setToolTip("Converted depth less the well's")

    def _draw_map(
        self, depths: HorizonDepths, maps: dict[str, np.ndarray], next_well: tuple[int, int], share: float
    ) -> None:
        grid, name, (inline, crossline) = depths.grid, self.which.currentData(), next_well
        (y0, dy), (x0, dx) = axis_values(grid, INLINE), axis_values(grid, CROSSLINE)
        spread = maps["p90"] - maps["p10"]
        if name == "range":
            values, scale = spread, Scale("", "lajolla_r", *round_range(0, np.nanmax(spread)), "m")
        else:
            values, scale = (
                maps[name],
                Scale("", "lapaz_r", *round_range(np.nanmin(maps["p10"]), np.nanmax(maps["p90"])), "m"),
            )
        start_drawing(self.map, "Crossline", "Inline")
        add_picture(
            self.map, scale.paint(values), QRectF(x0 - dx / 2, y0 - dy / 2, dx * grid.shape[2], dy * grid.shape[1])
        )
        self.bar.show_scale(scale)
        star = pg.ScatterPlotItem(
            [x0 + dx * crossline], [y0 + dy * inline], symbol="star", size=18, brush=theme.WELL_COLOUR, pen="w"
        )
        self.map.addItem(star, ignoreBounds=True)
        where = f"★ Next well {grid.inlines[inline]}/{grid.crosslines[crossline]}: {share:.0%} less variance"
        self.map.setTitle(where, color=theme.current().text, size="9pt")
