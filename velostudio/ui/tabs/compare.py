"""Two scenarios side by side and as a difference, and the scores of all."""

import html
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtWidgets import QGridLayout, QWidget

from velostudio.project.handover import score_table
from velostudio.survey.elastic import Combined
from velostudio.survey.errors import InputError
from velostudio.survey.volume import Volume
from velostudio.ui import theme
from velostudio.ui.colour_bar import ColourBar
from velostudio.ui.colours import Scale, round_range
from velostudio.ui.dialogs import choice_box, refill
from velostudio.ui.layers import CUBE_TITLES, Layer, Layers
from velostudio.ui.section import CROSSLINE, INLINE, Pointer, Section, Z
from velostudio.ui.tabs.page import Page, Table
from velostudio.ui.tasks import Tasks, single_step


class ComparePage(Page):
    def __init__(self, layers: Layers, tasks: Tasks) -> None:
        super().__init__(layers, tasks)
        self.first, self.second = choice_box([]), choice_box([])
        self.cube = choice_box([(CUBE_TITLES[name], name) for name in ("mean", "std", "p10", "p90", "guide")])
        self.direction = choice_box([("Inline", INLINE), ("Crossline", CROSSLINE), ("Depth slice", Z)], characters=9)
        for title, box in (("A", self.first), ("B", self.second), ("", self.cube), ("", self.direction)):
            self.add_control(title, box)
            box.activated.connect(self.refresh)
        self.sections = {axis: [Section(axis) for _ in range(3)] for axis in (INLINE, CROSSLINE, Z)}
        self.bars = [ColourBar(), ColourBar()]
        self.body.addWidget(holder := QWidget())
        grid = QGridLayout(holder)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(2)
        for sections in self.sections.values():
            for column, section in enumerate(sections):
                grid.addWidget(section, 0, column)
                section.pressed.connect(self._move_cursor)
        grid.addWidget(self.bars[0], 1, 0, 1, 2)
        grid.addWidget(self.bars[1], 1, 2)
        self._difference: tuple[object, Layer] | None = None

    def _move_cursor(self, pointer: Pointer) -> None:
        self.study.move_cursor(pointer.section.grid, pointer.index)

    def update_page(self) -> None:
        state = self.study.state
        alike = [s for s in state.scenarios if bool(s.stacks) == bool(state.scenario.stacks)]
        results = {s.name: ensemble for s in alike if (ensemble := self.study.on_show(state.result(s))) is not None}
        for box in (self.first, self.second):
            refill(box, {name: name for name in results})
        if len(results) < 2:
            self._difference = None
            raise InputError("Run two scenarios to compare them. Duplicate one from More, beside its name.")
        if self.first.currentIndex() == self.second.currentIndex():
            self.second.setCurrentIndex((self.first.currentIndex() + 1) % len(results))
        pair, cube = tuple(results[box.currentData()] for box in (self.first, self.second)), self.cube.currentData()
        layers = [self.layers.of_result(ensemble, cube, among=pair) for ensemble in pair]
        a, b = (layer.volume for layer in layers)
        if a.grid.shape == b.grid.shape and np.allclose(a.grid.z, b.grid.z) and a.grid.same_traces(b.grid):
            if self._difference is None or self._difference[0] != (pair, cube):
                difference = Volume("A − B", a.grid, Combined(np.subtract, (a.values, b.values), a.grid.shape))
                limit = round_range(0, float(np.quantile(np.abs(np.r_[difference.sample(400), 0]), 0.999)) or 1)[1]
                self._difference = (
                    (pair, cube),
                    Layer("A − B", difference, Scale("", "vik", -limit, limit, layers[0].scale.unit)),
                )
            layers.append(self._difference[1])
        self.summary.setText("" if len(layers) == 3 else "Their grids differ, so there is no difference.")
        if a.grid.is_line:
            self.direction.setCurrentIndex(int(a.grid.shape[2] == 1))
        for axis, sections in self.sections.items():
            for number, (section, title) in enumerate(
                zip(
                    sections,
                    (
                        *(f"{k}: {box.currentText()}" for k, box in zip("AB", (self.first, self.second), strict=True)),
                        "A − B",
                    ),
                    strict=True,
                )
            ):
                section.setVisible(axis == self.direction.currentData() and number < len(layers))
                if not section.isHidden():
                    section.setTitle(html.escape(title), color=theme.current().text, size="9pt")
                    section.show_layer(
                        replace(layers[number], shading=None), self.study.cursor.on(layers[number].volume.grid)
                    )
                    section.show_prior_depth(None)
        self.bars[0].show_scale(layers[0].scale)
        self.bars[1].show_scale(layers[2].scale if len(layers) == 3 else None)


class ScoresPage(Page):
    def __init__(self, layers: Layers, tasks: Tasks) -> None:
        super().__init__(layers, tasks)
        self.table = Table()
        self.body.addWidget(self.table)

    def update_page(self) -> None:
        state = self.study.state
        if not any(scenario.result for scenario in state.scenarios):
            raise InputError("Run a scenario to see this.")
        key = [(scenario, state.signature(scenario)) for scenario in state.scenarios]
        self.table.show_rows(self.computed(key, lambda: single_step("Scoring", partial(score_table, state))))
        self.summary.setText("Errors are below the prior, and need a reference. In P10–P90 should be near 80%.")
