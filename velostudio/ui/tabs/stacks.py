"""An angle stack beside the result's synthetic, and what is left."""

from functools import partial

import numpy as np

from velostudio.engine.analysis.elastic import synthetic
from velostudio.survey.errors import InputError
from velostudio.survey.volume import Samples, Volume
from velostudio.ui import theme
from velostudio.ui.colours import Scale
from velostudio.ui.dialogs import choice_box, refill
from velostudio.ui.layers import Layer, Layers
from velostudio.ui.section import CROSSLINE, INLINE, Pointer, Section, slice_key
from velostudio.ui.tabs.page import Page, start_drawing
from velostudio.ui.tasks import Tasks, single_step

_TITLES = ("Observed", "Synthetic", "Residual")


def _sections(observed: Volume, modelled: Volume, key: tuple[slice | int, ...]) -> list[Samples]:
    first, second = observed.read(key), modelled.read(key)
    return [first, second, first - second]


class StacksPage(Page):
    def __init__(self, layers: Layers, tasks: Tasks) -> None:
        super().__init__(layers, tasks)
        self.stack, self.direction = choice_box([], 20), choice_box([("Inline", INLINE), ("Crossline", CROSSLINE)], 9)
        for title, box in (("Stack", self.stack), ("", self.direction)):
            self.add_control(title, box)
            box.activated.connect(self.refresh)
        self.wavelet = theme.plot("", "")
        self.sections = {axis: [Section(axis) for _ in _TITLES] for axis in (INLINE, CROSSLINE)}
        for section in (*self.sections[INLINE], *self.sections[CROSSLINE]):
            self.body.addWidget(section, 5)
            section.pressed.connect(self._move_cursor)
        self.body.addWidget(self.wavelet, 3)

    def _move_cursor(self, pointer: Pointer) -> None:
        self.study.move_cursor(pointer.section.grid, pointer.index)

    def update_page(self) -> None:
        state, result = self.study.state, self.finished_inversion()
        stacks = {key: angle for key, angle in state.scenario.stacks.items() if angle in result.angles}
        refill(self.stack, {key: f"{angle:g}°: {state.item(key).name}" for key, angle in stacks.items()})
        observed, grid = state.volume(self.stack.currentData()), result.grid
        if observed is None or observed.grid.shape != grid.shape:
            raise InputError("The stacks of this result are not in the scenario.")
        if grid.is_line:
            self.direction.setCurrentIndex(int(grid.shape[2] == 1))
        self.direction.setVisible(not grid.is_line)
        number, axis, index = (
            result.angles.index(stacks[self.stack.currentData()]),
            self.direction.currentData(),
            self.study.cursor.on(grid),
        )
        work = partial(_sections, observed, synthetic(result, number), slice_key(axis, index[axis]))
        pictures = self.computed((result, observed, axis, index[axis]), lambda: single_step("Modelling", work))
        first, second, left = (np.nan_to_num(picture).astype(float) for picture in pictures)
        strongest = float(np.quantile(np.abs(first), 0.99)) or 1.0
        for each, sections in self.sections.items():
            for section, title, picture in zip(sections, _TITLES, pictures, strict=True):
                section.setVisible(each == axis)
                if each == axis:
                    volume = Volume(title, grid, np.broadcast_to(np.expand_dims(picture, axis), grid.shape))
                    section.setTitle(title, color=theme.current().text, size="9pt")
                    section.show_layer(Layer(title, volume, Scale("", "vik", -strongest, strongest, "")), index)
                    section.show_prior_depth(None)
        energy = [max(float(np.linalg.norm(x)), 1e-30) for x in (first, second, left)]
        self.summary.setText(
            f"On this section the correlation is {np.vdot(first, second) / energy[0] / energy[1]:.2f}, "
            f"and the residual is {energy[2] / energy[0]:.0%} of the stack."
        )
        wavelet = result.wavelets[number]
        start_drawing(self.wavelet, "Lag (ms)", "Wavelet")
        lags = 1000 * grid.z_step * (np.arange(len(wavelet)) - len(wavelet) // 2)
        self.wavelet.plot(lags, wavelet / abs(wavelet).max(), pen=theme.current().accent)
