"""Fine-tune the scenario's network on what is open, in the background."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QCheckBox, QDialog, QLabel, QLineEdit, QProgressBar, QPushButton, QVBoxLayout, QWidget

from velostudio.engine.progress import Progress
from velostudio.engine.training.settings import TrainingRequest, TrainingSettings
from velostudio.formats.files import check_writable
from velostudio.project import training
from velostudio.project.study import Study
from velostudio.survey.errors import InputError
from velostudio.ui import theme
from velostudio.ui.dialogs import FormDialog
from velostudio.ui.option_fields import OptionFields
from velostudio.ui.tasks import Tasks


class TrainingWindow(QDialog):
    """Closing it leaves the training running, and the status bar then shows how far it is."""

    def __init__(self, parent: QWidget, study: Study, tasks: Tasks, request: TrainingRequest, output: Path) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Fine-tuning {output.name}")
        self.study, self.tasks, self.output, self._scenario = study, tasks, output, study.state.scenario.name
        self.status, self.bar, self.picture = theme.label(wrap=True), QProgressBar(maximum=1000), QLabel()
        self.button = QPushButton("Stop")
        self.picture.setText("The losses and a held-out section appear here, once a minute.")
        self.picture.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.picture.setMinimumSize(900, 280)
        layout = QVBoxLayout(self)
        for widget in (self.status, self.bar, self.picture):
            layout.addWidget(widget)
        layout.addWidget(self.button, alignment=Qt.AlignmentFlag.AlignRight)
        self.button.clicked.connect(self._stop)
        self.task = tasks.start(training.training_steps(request, output), self._done, self._failed, self._progress)

    def _progress(self, event: Progress) -> None:
        self.tasks.progressed.emit(event)
        self.status.setText(f"{event.stage}… {event.detail}")
        self.bar.setValue(round(1000 * event.share))
        if event.report:
            picture = QPixmap()
            picture.loadFromData((training.work_folder(self.output) / training.PICTURE).read_bytes())
            self.picture.setPixmap(picture)

    def _done(self, path: Path) -> None:
        state = self.study.state
        chosen = tuple(replace(s, model=str(path)) if s.name == self._scenario else s for s in state.scenarios)
        self.study.apply(replace(state, scenarios=chosen))
        self._end(f"Wrote {path}. The scenario {self._scenario} now uses it.")

    def _failed(self, error: InputError) -> None:
        self._end(str(error))

    def _end(self, text: str) -> None:
        self.status.setText(text)
        self.bar.hide()
        self.button.setText("Close")
        self.show()

    def _stop(self) -> None:
        self.task.cancel()
        self.close()


def fine_tuning_dialog(parent: QWidget, study: Study, tasks: Tasks, folder: Path) -> FormDialog:
    scenario, sources = study.state.scenario, training.sources_of_study(study.state)
    if not sources:
        wanted = "a well with Vs and density" if scenario.stacks else "a velocity volume in depth"
        raise InputError(f"Open {wanted} to learn from.")
    ticks = [QCheckBox(source.name.replace("&", "&&")) for source, _ in sources]
    for tick, (_, suits) in zip(ticks, sources, strict=True):
        tick.setChecked(suits)
    options = OptionFields(TrainingSettings, {}, without=("network", "width", "widest", "size", "seed", "rate"))
    target = QLineEdit(str(folder / "my_basin.safetensors"))

    def start() -> None:
        output = Path(target.text()).expanduser().absolute().with_suffix(".safetensors")
        chosen = [source for tick, (source, _) in zip(ticks, sources, strict=True) if tick.isChecked()]
        check_writable(output)
        if output.exists() or not chosen:
            raise InputError(
                f"{output.name} exists; choose another name." if chosen else "Tick something to learn from."
            )
        network = "elastic" if scenario.stacks else None
        request = TrainingRequest(
            TrainingSettings(network, **options.values()), chosen, Path(scenario.model) if scenario.model else None
        )
        TrainingWindow(parent, study, tasks, request, output).show()

    intro = (
        "Teaches the scenario's network the models that you tick. If it is stopped, the same settings go on from there."
    )
    dialog = FormDialog(parent, "Fine-tune the network", options.rows | {"Weights": target}, start, intro)
    dialog.setMinimumWidth(560)
    for number, tick in enumerate(ticks, 1):
        dialog.form.insertRow(number, "Learn from" if number == 1 else "", tick)
    return dialog
