"""The wavelet, each well's synthetic against the image, and what the result leaves of the image."""

from functools import partial
from typing import TYPE_CHECKING

from velostudio.survey.ensemble import Ensemble
from velostudio.survey.request import BuildRequest
from velostudio.ui import theme, units
from velostudio.ui.colours import Scale
from velostudio.ui.dialogs import choice_box, refill
from velostudio.ui.layers import Layer, Layers
from velostudio.ui.section import CROSSLINE, INLINE, Section
from velostudio.ui.tabs.page import Page, add_legend, start_drawing
from velostudio.ui.tasks import Tasks, single_step

if TYPE_CHECKING:
    from velostudio.engine.analysis.tie_check import TieCheck


def _check(request: BuildRequest, ensemble: Ensemble | None) -> "TieCheck":
    from velostudio.engine.analysis.tie_check import check_tie

    return check_tie(request, ensemble)


class TiePage(Page):
    def __init__(self, layers: Layers, tasks: Tasks) -> None:
        super().__init__(layers, tasks)
        self.well, self.wavelet, self.traces = choice_box([]), theme.plot("", ""), theme.plot("", "")
        self.residuals = [Section(INLINE), Section(CROSSLINE)]
        self.well.activated.connect(self.refresh)
        self.add_control("Well", self.well)
        for widget, width in zip((self.wavelet, self.traces, *self.residuals), (2, 4, 3, 3), strict=True):
            self.body.addWidget(widget, width)

    def update_page(self) -> None:
        state = self.study.state
        scenario, ensemble = state.scenario, state.result(state.scenario)
        check: TieCheck = self.computed(
            (state.signature(scenario), ensemble),
            lambda: single_step("Tying", partial(_check, state.request(scenario), ensemble)),
        )
        style, scale = theme.current(), units.factor("m")
        refill(self.well, {str(n): f"{tie.name}: {tie.correlation:.2f}" for n, tie in enumerate(check.wells)})
        self.summary.setText(f"The number is the correlation. Noise is {min(check.noise, 1):.0%} of the image.")
        start_drawing(self.wavelet, "Lag ({m})", f"Wavelet at {units.text(3000, 'm/s')}")
        self.wavelet.plot(check.lags * scale, check.wavelet / abs(check.wavelet).max(), pen=style.accent)
        start_drawing(self.traces, "Depth ({m})", "Amplitude")
        add_legend(self.traces)
        if check.wells:
            tie = check.wells[self.well.currentIndex()]
            self.traces.plot(tie.z * scale, tie.image, pen=style.text, name="Image")
            self.traces.plot(tie.z * scale, tie.synthetic, pen=theme.WELL_COLOUR, name="Synthetic")
        for section in self.residuals:
            residual = check.residual
            section.setVisible(residual is not None and (section.axis == CROSSLINE) == (residual.grid.shape[2] == 1))
            if residual and not section.isHidden():
                section.setTitle("Image residual, ±3 deviations", color=style.muted, size="9pt")
                section.show_layer(
                    Layer("", residual, Scale("", "grayC", -3, 3, "")), self.study.cursor.on(residual.grid)
                )
                section.show_prior_depth(None)
