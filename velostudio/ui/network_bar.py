"""Choose the scenario's network, fine-tune it, and set its options."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QHBoxLayout, QToolButton, QWidget

from velostudio.project.study import Study
from velostudio.survey.settings import Inversion, Sampling
from velostudio.ui.dialogs import choice_box, refill
from velostudio.ui.option_fields import options_dialog
from velostudio.ui.preferences import Preferences
from velostudio.ui.tasks import Tasks
from velostudio.ui.training_dialog import fine_tuning_dialog

_ACTIONS = {"open": "From a file…", "tune": "Fine-tune…"}


class NetworkBar(QWidget):
    def __init__(self, study: Study, tasks: Tasks) -> None:
        super().__init__()
        self.study, self.tasks = study, tasks
        self.chooser, self.button = choice_box([], characters=8), QToolButton()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.chooser, 1)
        layout.addWidget(self.button)
        self.chooser.activated.connect(lambda: tasks.attempt(self._choose))
        self.button.clicked.connect(self._set_options)
        study.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        state = self.study.state
        known = {
            s.model: Path(s.model).name
            for s in state.scenarios
            if s.model and bool(s.stacks) == bool(state.scenario.stacks)
        }
        refill(self.chooser, {"": "Shipped", **known, **_ACTIONS})
        self.chooser.setCurrentIndex(self.chooser.findData(state.scenario.model or ""))
        count = len(set(state.scenario.options) - {"method"})
        self.button.setText(f"Options ({count})" if count else "Options")

    def _choose(self) -> None:
        choice, folder = self.chooser.currentData(), Preferences().folder()
        self.refresh()
        if choice == "tune":
            fine_tuning_dialog(self.window(), self.study, self.tasks, folder).open()
        elif choice != "open":
            self.study.configure(model=choice or None)
        elif name := QFileDialog.getOpenFileName(
            self, "Open weights", str(folder), "Weights (*.safetensors *.pt *.pth)"
        )[0]:
            self.study.configure(model=name)

    def _set_options(self) -> None:
        scenario = self.study.state.scenario
        kind = Inversion if scenario.stacks else Sampling
        options_dialog(
            self, "Options", kind, scenario.options, lambda values: self.study.configure(options=values)
        ).open()
