"""Choose, make and queue scenarios."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QApplication, QHBoxLayout, QLineEdit, QMenu, QSpinBox, QToolButton, QWidget

from velostudio.project import scenarios
from velostudio.project.autosave import command_folder
from velostudio.project.command import as_command
from velostudio.project.state import State
from velostudio.ui.dialogs import FormDialog, choice_box, refill
from velostudio.ui.runner import Runner
from velostudio.ui.stacks_dialog import StacksDialog
from velostudio.ui.tasks import single_step
from velostudio.ui.units import MeasureBox


class ScenarioBar(QWidget):
    def __init__(self, runner: Runner) -> None:
        super().__init__()
        self.runner, self.study = runner, runner.study
        self.chooser, self.button, menu = choice_box([]), QToolButton(), QMenu(self)
        entries = {
            "Duplicate": lambda: self.study.apply(
                self.study.state.duplicated(self.study.state.unused_name("Scenario"))
            ),
            "Rename…": self._rename,
            "Remove": lambda: self.study.apply(self.study.state.without_scenario()),
            "Run all that are stale or not run": self._run_outstanding,
            "Run the four conditionings": lambda: self._run_new(*scenarios.four_conditionings(self.study.state)),
            "Sweep the prior depth…": self._sweep,
            "Run all five methods": lambda: self._run_new(*scenarios.every_method(self.study.state)),
            "Invert angle stacks…": lambda: StacksDialog(self, self.study).open(),
            "Copy as a command": self._copy_command,
        }
        for title, act in entries.items():
            menu.addAction(title).triggered.connect(partial(runner.tasks.attempt, act))
        self._for_builds, self._for_inversions = menu.actions()[4:6], menu.actions()[6]
        menu.insertSeparator(menu.actions()[3])
        self.button.setText("More")
        self.button.setMenu(menu)
        self.button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.chooser, 1)
        layout.addWidget(self.button)
        self.chooser.activated.connect(self._switch)
        self.study.changed.connect(self.refresh)
        runner.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        state, queue = self.study.state, self.runner.queue
        marks = [" (queued)" if s.name in queue else " (stale)" if state.is_stale(s) else "" for s in state.scenarios]
        refill(self.chooser, {s.name: s.name + mark for s, mark in zip(state.scenarios, marks, strict=True)})
        self.chooser.setCurrentIndex(state.current)
        for action in (*self._for_builds, self._for_inversions):
            action.setVisible(bool(state.scenario.stacks) == (action is self._for_inversions))

    def _switch(self, index: int) -> None:
        self.study.apply(replace(self.study.state, current=index))

    def _rename(self) -> None:
        name = QLineEdit(self.study.state.scenario.name)
        FormDialog(
            self, "Rename the scenario", {"Name": name}, lambda: self.study.apply(self.study.state.renamed(name.text()))
        ).open()

    def _run_outstanding(self) -> None:
        state = self.study.state
        self.runner.enqueue([s.name for s in state.scenarios if s.result is None or state.is_stale(s)])

    def _run_new(self, state: State, names: list[str]) -> None:
        self.study.apply(state)
        self.runner.enqueue(names)

    def _sweep(self) -> None:
        depth = self.study.state.request(self.study.state.scenario).prior_depth
        first, last, count = (
            MeasureBox(depth / 2, "m"),
            MeasureBox(2 * depth, "m"),
            QSpinBox(minimum=2, maximum=20, value=4),
        )

        def sweep() -> None:
            self._run_new(*scenarios.prior_depth_sweep(self.study.state, first.amount, last.amount, count.value()))

        FormDialog(self, "Sweep the prior depth", {"From": first, "To": last, "Scenarios": count}, sweep).open()

    def _copy_command(self) -> None:
        state = self.study.state
        work = partial(as_command, state, state.scenario, command_folder(self.study.path))
        self.runner.tasks.start(
            single_step("Writing the command's inputs", work), lambda text: QApplication.clipboard().setText(text)
        )
