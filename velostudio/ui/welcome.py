"""What the empty window shows."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from velostudio.project.autosave import autosaves
from velostudio.ui import theme

_STEPS = (
    "1.  Drop files here: a velocity volume and, if you have them, an image and wells.\n"
    "2.  Drag the orange line to the depth that you trust the velocities to.\n"
    "3.  Press Run, judge the mean and its spread, and export SEG-Y."
)


class Welcome(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.open_button, self.demo_button = QPushButton("Open files…"), QPushButton("Try the demo")
        self.restore_button = QPushButton("Restore the last unsaved study")
        self.open_button.setProperty("primary", True)
        self.setAutoFillBackground(True)
        logo = QLabel()
        logo.setPixmap(QApplication.windowIcon().pixmap(72, 72))
        buttons = QHBoxLayout()
        buttons.addStretch()
        for button in (self.open_button, self.demo_button, self.restore_button):
            button.setMinimumSize(140, 34)
            buttons.addWidget(button)
        buttons.addStretch()
        layout = QVBoxLayout(self)
        layout.setSpacing(14)
        layout.addStretch(2)
        for widget in (
            logo,
            theme.label("velostudio", "title"),
            theme.label("Velocity models, with their uncertainty", "muted"),
            theme.label(_STEPS),
        ):
            layout.addWidget(widget, alignment=Qt.AlignmentFlag.AlignHCenter)
        layout.addSpacing(8)
        layout.addLayout(buttons)
        formats = theme.label("SEG-Y · HDF5 · NumPy · MATLAB · RSF · raw binary · LAS · horizons · projects", "muted")
        layout.addWidget(formats, alignment=Qt.AlignmentFlag.AlignHCenter)
        layout.addStretch(3)
        self.restore_button.setVisible(bool(autosaves()))
