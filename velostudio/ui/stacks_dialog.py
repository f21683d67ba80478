"""Choose the angle stacks, their wavelets and the initial model of an inversion."""

from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QFileDialog, QHBoxLayout, QPushButton, QWidget

from velostudio.formats.wavelets import read_wavelet
from velostudio.project.items import Item
from velostudio.project.scenarios import guessed_angle, with_stacks
from velostudio.project.state import ELASTIC_ROLES
from velostudio.project.study import Study
from velostudio.survey.elastic import WIDEST_ANGLE
from velostudio.survey.errors import InputError
from velostudio.survey.volume import Volume
from velostudio.ui.dialogs import FormDialog, choice_box

_HINTS = {"initial_vp": ("vp",), "initial_vs": ("vs",), "initial_rho": ("rho", "den")}


class _StackRow(QWidget):
    def __init__(self, item: Item, dt: float, angle: float | None, wavelet: list[float] | None, used: bool) -> None:
        super().__init__()
        self.dt, self.wavelet = dt, wavelet
        self.used, self.button = QCheckBox(item.name.replace("&", "&&")), QPushButton(autoDefault=False)
        self.angle = QDoubleSpinBox(maximum=WIDEST_ANGLE, decimals=1, suffix="°")
        self.used.setChecked(used)
        self.angle.setValue(angle or 0)
        self.angle.setToolTip("The stack's mean angle of incidence")
        self.button.setMinimumWidth(150)
        self._show_wavelet()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.used, self.angle, self.button):
            layout.addWidget(widget, widget is self.used)

    def choose_wavelet(self) -> None:
        """Or go back to the statistical one."""
        name = "" if self.wavelet else QFileDialog.getOpenFileName(self, "Open a wavelet")[0]
        self.wavelet = read_wavelet(Path(name), self.dt).tolist() if name else None
        self._show_wavelet()

    def _show_wavelet(self) -> None:
        self.button.setText("Drop own wavelet" if self.wavelet else "Statistical wavelet…")


class StacksDialog(FormDialog):
    def __init__(self, parent: QWidget, study: Study) -> None:
        self.study, scenario = study, study.state.scenario
        in_time = [(item, volume) for item, volume in study.state.of_type(Volume) if volume.grid.domain == "time"]
        self.stacks = {
            item.id: _StackRow(
                item,
                volume.grid.z_step,
                scenario.stacks.get(item.id, guessed_angle(item.name)),
                scenario.wavelets.get(item.id),
                item.id in scenario.stacks or not scenario.stacks,
            )
            for item, volume in in_time
            if not item.is_velocity
        }
        if not self.stacks:
            raise InputError("Open the angle stacks first. They must be in time.")
        models = [(item.name, item.id) for item, _ in in_time if item.is_velocity]
        self.initial = {role: choice_box([("From the wells", None), *models]) for role in ELASTIC_ROLES}
        for role, box in self.initial.items():
            hinted = next((key for name, key in models if any(hint in name.lower() for hint in _HINTS[role])), None)
            box.setCurrentIndex(max(box.findData(scenario.roles.get(role) if scenario.stacks else hinted), 0))
        rows = {ELASTIC_ROLES[role]: box for role, box in self.initial.items()}
        super().__init__(
            parent, "Invert angle stacks", rows, self._keep, "Tick the stacks, and check each one's mean angle."
        )
        self.setMinimumWidth(520)
        for number, row in enumerate(self.stacks.values(), 1):
            self.form.insertRow(number, row)
            row.button.clicked.connect(lambda _=False, row=row: self.attempt(row.choose_wavelet))

    def _keep(self) -> None:
        used = {key: row for key, row in self.stacks.items() if row.used.isChecked()}
        if not used:
            raise InputError("Tick at least one stack.")
        angles, wavelets = (
            {k: row.angle.value() for k, row in used.items()},
            {k: row.wavelet for k, row in used.items() if row.wavelet},
        )
        roles = {role: box.currentData() for role, box in self.initial.items() if box.currentData()}
        self.study.apply(with_stacks(self.study.state, angles, wavelets, roles))
