"""Small forms."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QWidget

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

    def attempt(self, act: Callable[[], object]) -> bool:
        try:
            act()
        except InputError as error:
            self.message.setText(str(error))
            return False
        return True

    def _try(self) -> None:
        if self.attempt(self._act):
            self.accept()


def choice_box(choices: Sequence[tuple[str, object]], characters: int = 12) -> QComboBox:
    """Its width does not follow the users' names that go in it."""
    box = QComboBox(minimumContentsLength=characters)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    for title, value in choices:
        box.addItem(title, value)
    return box


def refill(box: QComboBox, titles: Mapping[str, str]) -> None:
    """Keep the current choice if it is still on offer."""
    if list(titles.items()) != [(box.itemData(n), box.itemText(n)) for n in range(box.count())]:
        chosen = box.currentData()
        box.clear()
        for key, title in titles.items():
            box.addItem(title, key)
        box.setCurrentIndex(max(box.findData(chosen), 0))
