"""A strip that tells the user of a problem without stopping them."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QToolButton

from velostudio.project.importing import without_flags
from velostudio.ui import theme

_MOST_MESSAGES = 4


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.text = theme.label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        dismiss = QToolButton(autoRaise=True)
        dismiss.setText("Dismiss")
        dismiss.clicked.connect(self.dismiss)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(12, 4, 6, 4)
        layout.addWidget(self.text, 1)
        layout.addWidget(dismiss)
        self.hide()

    def tell(self, problem: object) -> None:
        """Earlier messages stay, since several dropped files may each fail."""
        messages = dict.fromkeys([*self.text.text().splitlines(), without_flags(str(problem))])
        self.text.setText("\n".join(list(messages)[-_MOST_MESSAGES:]))
        self.show()

    def dismiss(self) -> None:
        self.text.clear()
        self.hide()
