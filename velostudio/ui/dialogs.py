"""Small forms."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QDoubleSpinBox, QFormLayout, QWidget

from velostudio.survey.errors import InputError
from velostudio.ui import theme


class FormDialog(QDialog):
    """Calls `act` on OK, and stays open with the message if that refuses."""

    def __init__(
        self, parent: QWidget, title: str, rows: Mapping[str, QWidget], act: Callable[[], object], intro: str = ""
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(420)
        self.rows, self._act, self.message = rows, act, theme.label(kind="warning", wrap=True)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        self.buttons.accepted.connect(self._try)
        self.buttons.rejected.connect(self.reject)
        self.form = QFormLayout(self)
        if intro:
            self.form.addRow(theme.label(intro, "muted", wrap=True))
        for name, widget in rows.items():
            self.form.addRow(name, widget)
        self.form.addRow(self.message)
        self.form.addRow(self.buttons)

    def _try(self) -> None:
        try:
            self._act()
        except InputError as error:
            self.message.setText(str(error))
        else:
            self.accept()


def number_box(
    value: float, suffix: str = "", low: float = -1e9, high: float = 1e9, decimals: int = 1
) -> QDoubleSpinBox:
    box = QDoubleSpinBox(decimals=decimals, minimum=low, maximum=high, suffix=f" {suffix}".rstrip())
    box.setValue(value)
    return box


def choice_box(choices: Sequence[tuple[str, object]]) -> QComboBox:
    box = QComboBox()
    for title, value in choices:
        box.addItem(title, value)
    return box
