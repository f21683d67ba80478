"""The scenario's settings, the Run button and what the last run had to say."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from velostudio.project.scenarios import quick_look
from velostudio.project.study import Study
from velostudio.survey.horizon import Horizon
from velostudio.survey.request import MOST_MEMBERS
from velostudio.survey.settings import METHODS_OF_OPTION
from velostudio.ui import theme, units
from velostudio.ui.dialogs import choice_box, refill
from velostudio.ui.network_bar import NetworkBar
from velostudio.ui.runner import Runner
from velostudio.ui.scenario_bar import ScenarioBar

_METHODS = {
    "diffusion": "Diffusion",
    "bayes": "Gaussian posterior",
    "lsqr": "Least squares",
    "tv": "Total variation",
    "dps": "The paper's DPS",
    "prior": "Samples of the prior alone",
}


class RunPanel(QWidget):
    def __init__(self, study: Study, runner: Runner) -> None:
        super().__init__()
        self.study, self.runner = study, runner
        self.scenarios, self.prior_horizon = ScenarioBar(runner), choice_box([])
        self.prior_horizon.activated.connect(self._choose_horizon)
        self.prior_depth = units.MeasureBox(0, "m", -1e4, 1e5)
        self.members = QSpinBox(minimum=1, maximum=MOST_MEMBERS)
        self.seed = QSpinBox(maximum=2**31 - 1)
        self.prior_depth.setToolTip("The deepest trusted sample of the prior. Or drag the orange line.")
        self.members.setToolTip("How many equally likely models to sample")
        self.seed.setToolTip("The same seed gives the same members")
        self.run_button, self.cancel_button = QPushButton("Run"), QPushButton("Cancel")
        self.run_button.setProperty("primary", True)
        self.cancel_button.setToolTip("Stop, and keep the finished members")
        self.progress, self.status = QProgressBar(maximum=1000, textVisible=False), theme.label(wrap=True)
        self.progress.setFixedHeight(6)
        self.notes = QPlainTextEdit(readOnly=True)
        self.notes.setFrameShape(QFrame.Shape.NoFrame)
        self.notes.viewport().setAutoFillBackground(False)
        self.notes.setMinimumHeight(40)
        self.notes.document().setDocumentMargin(0)
        self.notes.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.network, self.quick_button = NetworkBar(study, runner.tasks), QPushButton("Quick look")
        self.method = choice_box([(title, name) for name, title in _METHODS.items()])
        self.quick_button.setToolTip("A few members of the traces around the crosshair, as a scenario of its own")
        self.method.activated.connect(self._choose_method)
        self.quick_button.clicked.connect(lambda: runner.tasks.attempt(self._quick_look))
        self.form, buttons, counts = QFormLayout(), QHBoxLayout(), QHBoxLayout()
        for box in (self.prior_depth, self.members, self.seed):
            box.setKeyboardTracking(False)
            box.valueChanged.connect(self._configure)
        self.seed.setMinimumWidth(1)
        widget: QWidget
        for widget in (self.members, theme.label("Seed"), self.seed):
            counts.addWidget(widget, widget is self.seed)
        rows = {"Scenario": self.scenarios, "Prior depth": self.prior_depth, "Or down to": self.prior_horizon}
        for title, widget in (rows | {"Method": self.method, "Network": self.network}).items():
            self.form.addRow(title, widget)
        self.form.addRow("Members", counts)
        for button in (self.run_button, self.quick_button, self.cancel_button):
            buttons.addWidget(button, button is self.run_button)
        layout = QVBoxLayout(self)
        layout.addLayout(self.form)
        layout.addLayout(buttons)
        for widget in (self.progress, self.status, self.notes):
            layout.addWidget(widget)
        self.run_button.clicked.connect(self._run)
        self.cancel_button.clicked.connect(runner.cancel)
        runner.progressed.connect(self._show_progress)
        runner.changed.connect(self.refresh)
        study.changed.connect(self.refresh)
        study.view_changed.connect(self._show_notes)
        self.refresh()

    def _run(self) -> None:
        # The shortcut leaves the focus where it is, so a number may be typed and not yet entered.
        for box in (self.prior_depth, self.members, self.seed):
            box.interpretText()
        self.runner.run()

    def _configure(self, value: float) -> None:
        name = next(name for name in ("prior_depth", "members", "seed") if getattr(self, name) is self.sender())
        self.study.configure(**{name: self._prior_row_depth() if name == "prior_depth" else value})

    def _prior_row_depth(self) -> float:
        """A depth typed in feet is rounded, and would otherwise fall just short of the row that is meant."""
        depth, prior = self.prior_depth.amount, self.study.state.volume(self.study.state.scenario.roles.get("prior"))
        nearest = float(prior.grid.z[abs(prior.grid.z - depth).argmin()]) if prior else depth
        return nearest if abs(nearest - depth) < 0.2 else depth

    def _choose_method(self) -> None:
        method, options = self.method.currentData(), self.study.state.scenario.options
        kept = {name: value for name, value in options.items() if method in METHODS_OF_OPTION.get(name, [method])}
        self.study.configure(options={**kept, "method": method})

    def _quick_look(self) -> None:
        _, inline, crossline = self.study.cursor.on(grid) if (grid := self.study.state.grid) else (0, 0, 0)
        state, names = quick_look(self.study.state, inline, crossline)
        self.study.apply(state)
        self.runner.enqueue(names)

    def _choose_horizon(self) -> None:
        self.study.configure(prior_horizon=self.prior_horizon.currentData() or None)

    def refresh(self) -> None:
        state, running = self.study.state, self.runner.is_running
        scenario, ensemble = state.scenario, self.study.ensemble
        with QSignalBlocker(self.members), QSignalBlocker(self.seed):
            self.members.setValue(scenario.members)
            self.seed.setValue(scenario.seed)
        self.prior_depth.show_amount(scenario.prior_depth or 0)
        horizons = {item.id: item.name for item, horizon in state.of_type(Horizon) if horizon.domain == "depth"}
        refill(self.prior_horizon, {"": "No horizon"} | horizons)
        self.prior_horizon.setCurrentIndex(max(self.prior_horizon.findData(scenario.prior_horizon), 0))
        self.form.setRowVisible(self.prior_horizon, bool(horizons) and not scenario.stacks)
        self.form.setRowVisible(self.prior_depth, not scenario.stacks)
        self.form.setRowVisible(self.method, bool(scenario.stacks))
        self.method.setCurrentIndex(max(self.method.findData(scenario.options.get("method")), 0))
        prior = state.volume(scenario.roles.get("prior"))
        self.prior_depth.setSingleStep(prior.grid.z_step * units.factor("m") if prior else 10)
        self.prior_depth.setEnabled(scenario.prior_depth is not None)
        ready = prior is not None or bool(scenario.stacks)
        self.run_button.setEnabled(ready and not self.runner.has(scenario.name))
        self.quick_button.setEnabled(ready and not running)
        self.run_button.setText("Queue" if running and self.run_button.isEnabled() else "Run")
        self.cancel_button.setEnabled(running)
        self.progress.setVisible(running)
        if not running:
            if ensemble is None:
                self.status.setText(
                    "Ready."
                    if ready
                    else "Open a velocity volume to serve as the prior, or choose More, Invert angle stacks."
                )
            else:
                error = (
                    ""
                    if ensemble.mean_absolute_error is None
                    else f" Mean error {units.text(ensemble.mean_absolute_error, 'm/s')}."
                )
                stale = " Stale: an input has changed." if state.is_stale(scenario) else ""
                self.status.setText(f"{len(ensemble)} member{'s' * (len(ensemble) != 1)}.{error}{stale}")
        self._show_notes()

    def _show_notes(self) -> None:
        estimate = [f"{self.runner.estimate}."] if self.runner.estimate else []
        text = "\n\n".join([*estimate, *(() if self.study.ensemble is None else self.study.ensemble.notes)])
        if text != self.notes.toPlainText():
            self.notes.setPlainText(text)

    def _show_progress(self, share: float, text: str) -> None:
        self.progress.setValue(round(1000 * share))
        self.status.setText(text)
