"""Light and dark appearance."""

from dataclasses import dataclass

import pyqtgraph as pg
import qtawesome
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication, QLabel

PRIOR_COLOUR, WELL_COLOUR, CURSOR_COLOUR, HORIZON_COLOUR = "#ff9d2e", "#ff3d71", "#39d0ff", "#7dff8a"


@dataclass(frozen=True)
class Theme:
    window: str
    canvas: str
    raised: str
    border: str
    text: str
    muted: str
    accent: str
    warning: str


THEMES = {
    "dark": Theme("#23272e", "#191c21", "#30353e", "#3d434d", "#e3e6ea", "#9aa3af", "#3584e4", "#f0b24a"),
    "light": Theme("#f1f2f4", "#ffffff", "#fbfbfc", "#cfd3d9", "#1e2228", "#5f6874", "#1c6bd0", "#9a5b00"),
}


def current() -> Theme:
    return THEMES["dark" if QApplication.palette().window().color().lightness() < 128 else "light"]


def system_theme() -> str:
    return "light" if QApplication.styleHints().colorScheme() == Qt.ColorScheme.Light else "dark"


def apply_theme(name: str) -> None:
    theme, role = THEMES[name], QPalette.ColorRole
    palette = QPalette(QColor(theme.raised), QColor(theme.window))
    for colour, roles in (
        (theme.canvas, [role.Base]),
        (theme.raised, [role.ToolTipBase, role.AlternateBase]),
        (theme.text, [role.Text, role.WindowText, role.ButtonText, role.ToolTipText]),
        (theme.muted, [role.PlaceholderText]),
        (theme.accent, [role.Highlight, role.Accent, role.Link]),
        ("#ffffff", [role.HighlightedText]),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(theme.muted).darker(125 if name == "dark" else 70))
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    application.setStyle("Fusion")
    application.setPalette(palette)
    application.setStyleSheet(f"""
        QToolBar {{ border: none; border-bottom: 1px solid {theme.border}; padding: 2px; spacing: 2px; }}
        QStatusBar {{ border-top: 1px solid {theme.border}; }}
        QStatusBar::item {{ border: none; }}
        QSplitter::handle {{ background: {theme.border}; }}
        QTreeWidget {{ border: none; }}
        QTreeWidget::item {{ padding: 2px 0; }}
        QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
        QCheckBox::indicator:unchecked, QTreeWidget::indicator:unchecked, QMenu::indicator:unchecked {{
            border: 1px solid {theme.muted}; background: {theme.canvas}; width: 11px; height: 11px;
        }}
        QLabel[kind="heading"] {{ font-weight: 600; }}
        QLabel[kind="title"] {{ font-size: 22pt; font-weight: 600; }}
        QLabel[kind="muted"] {{ color: {theme.muted}; }}
        QLabel[kind="warning"] {{ color: {theme.warning}; }}
        QPushButton[primary="true"] {{
            background: {theme.accent}; color: white; border: none;
            border-radius: 4px; padding: 6px 16px; font-weight: 600;
        }}
        QPushButton[primary="true"]:disabled {{ background: {theme.border}; color: {theme.muted}; }}
        QFrame#banner {{ background: {theme.raised}; border-left: 4px solid {theme.warning}; }}
    """)


def icon(name: str) -> QIcon:
    return qtawesome.icon(f"mdi6.{name}", color=current().text, color_disabled=current().border)


def label(text: str = "", kind: str = "", wrap: bool = False) -> QLabel:
    """Plain text always, since names come from users' files."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(wrap)
    widget.setProperty("kind", kind)
    return widget


def plot(across: str, up: str) -> pg.PlotWidget:
    widget = pg.PlotWidget(enableMenu=False)
    widget.setLabels(bottom=across, left=up)
    style_plot(widget)
    return widget


def style_plot(widget: pg.PlotWidget) -> None:
    widget.setBackground(current().canvas)
    widget.hideButtons()
    widget.getPlotItem().layout.setContentsMargins(3, 8, 10, 4)
    for axis in map(widget.getAxis, ("left", "bottom")):
        axis.enableAutoSIPrefix(False)
        axis.setPen(current().border)
        axis.setTextPen(current().muted)
        axis.tickStrings = lambda values, scale, spacing: [f"{value:.9g}" for value in values]
