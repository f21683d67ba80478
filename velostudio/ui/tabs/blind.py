"""Leave each well out in turn."""

from PySide6.QtWidgets import QPushButton

from velostudio.engine.analysis.blind import BlindScore, blind_steps
from velostudio.survey.errors import InputError
from velostudio.ui.layers import Layers
from velostudio.ui.preferences import Preferences
from velostudio.ui.tabs.page import Page, Table
from velostudio.ui.tasks import Tasks


class BlindPage(Page):
    def __init__(self, layers: Layers, tasks: Tasks) -> None:
        super().__init__(layers, tasks)
        self.button, self.table = QPushButton("Run the blind test"), Table()
        self._asked_for: str | None = None
        self.button.clicked.connect(self._start_or_stop)
        self.add_control("", self.button)
        self.body.addWidget(self.table)

    def _start_or_stop(self) -> None:
        state = self.study.state
        self._asked_for = None if self.is_working else state.signature(state.scenario)
        self.forget()
        self.refresh()

    def update_page(self) -> None:
        state, asked_for = self.study.state, self._asked_for
        try:
            if asked_for != state.signature(state.scenario):
                self._asked_for = None
                self.forget()
                raise InputError(
                    "Each well is left out in turn, and the result is scored against it. That is one run a well."
                )
            scores: list[BlindScore] = self.computed(
                asked_for, lambda: blind_steps(state.request(state.scenario), Preferences().resources())
            )
        finally:
            self.button.setText("Cancel" if self.is_working else "Run the blind test")
        rows = [
            [s.well, s.mae, s.start_mae, "No log below the prior" if s.cover80 is None else f"{s.cover80:.0%}"]
            for s in scores
        ]
        self.table.show_rows([["Well left out", "MAE (m/s)", "Starting model's MAE (m/s)", "In P10–P90"], *rows])
        self.summary.setText("The result should beat the starting model, and hold about 80% of each log.")
