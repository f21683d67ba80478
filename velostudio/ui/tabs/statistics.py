"""Histograms, and whether the spread is honest."""

from functools import partial

import numpy as np
import pyqtgraph as pg

from velostudio.engine.analysis.scores import Scores, score
from velostudio.ui import theme, units
from velostudio.ui.layers import Layers
from velostudio.ui.tabs.page import Page, add_legend, depth_plot, histogram, start_drawing
from velostudio.ui.tasks import Tasks, single_step

_GROUPS, _MOST_SORTED = 12, 200_000


class StatisticsPage(Page):
    def __init__(self, layers: Layers, tasks: Tasks) -> None:
        super().__init__(layers, tasks)
        self.velocities, self.spread, self.coverage = theme.plot("", ""), theme.plot("", ""), depth_plot()
        for plot in (self.velocities, self.spread, self.coverage):
            self.body.addWidget(plot, 1)

    def update_page(self) -> None:
        ensemble, state = self.finished_result(), self.study.state
        reference = state.volume(state.scenario.roles.get("reference"))
        scores: Scores = self.computed(
            (ensemble, reference), lambda: single_step("Scoring", partial(score, ensemble, reference))
        )
        style, scale = theme.current(), units.factor("m")
        start_drawing(self.velocities, "Velocity ({v})", "Cells (%)")
        add_legend(self.velocities)
        histogram(self.velocities, scores.mean * scale, style.accent, "Mean")
        text = f"Below the prior: mean deviation {units.text(scores.mean_std, 'm/s')}"
        if scores.reference is None or scores.cover_by_row is None or scores.mae is None:
            self.summary.setText(f"{text}. Give a volume the role Reference to see errors and coverage.")
            start_drawing(self.spread, "Standard deviation ({v})", "Cells (%)")
            histogram(self.spread, scores.std * scale, style.accent)
            start_drawing(self.coverage, "Mean standard deviation ({v})", "Depth ({m})")
            self.coverage.plot(np.nanmean(scores.std, axis=(1, 2)) * scale, scores.z * scale, pen=style.accent)
            return
        ssim = "" if scores.ssim is None else f", SSIM {scores.ssim:.3f}"
        self.summary.setText(
            f"{text}, MAE {units.text(scores.mae, 'm/s')}{ssim}, {scores.cover80:.0%} within P10 to P90"
        )
        histogram(self.velocities, scores.reference * scale, theme.PRIOR_COLOUR, "Reference")
        ideal = pg.mkPen(style.muted, dash=[4, 3])
        start_drawing(self.spread, "Standard deviation ({v})", "RMS error ({v})")
        pairs = np.stack([scores.std.ravel(), (scores.mean - scores.reference).ravel()]) * scale
        pairs = pairs[:, np.flatnonzero(np.isfinite(pairs).all(axis=0))[:: 1 + pairs.shape[1] // _MOST_SORTED]]
        groups = np.array_split(pairs[:, pairs[0].argsort()], max(min(_GROUPS, pairs.shape[1]), 1), axis=1)
        deviation, error = np.sqrt([np.mean(group**2, axis=1) for group in groups]).T
        self.spread.plot([0, deviation[-1]], [0, deviation[-1]], pen=ideal)
        self.spread.plot(
            deviation, error, pen=style.accent, symbol="o", symbolSize=6, symbolBrush=style.accent, symbolPen=None
        )
        start_drawing(self.coverage, "Within P10 to P90 (%)", "Depth ({m})")
        self.coverage.addItem(pg.InfiniteLine(80, pen=ideal))
        self.coverage.plot(100 * scores.cover_by_row, scores.z * scale, pen=style.accent, connect="finite")
        self.coverage.setXRange(0, 100)
