"""A horizontal colour bar with its unit. A double click sets the range."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from velostudio.project.study import Study
from velostudio.survey.errors import InputError
from velostudio.ui import theme, units
from velostudio.ui.colours import Scale, colour_table, ticks
from velostudio.ui.dialogs import FormDialog


class ColourBar(QWidget):
    range_wanted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.scale: Scale | None = None
        self.setFixedHeight(self.fontMetrics().height() + 12)
        self.setMinimumWidth(170)

    def show_scale(self, scale: Scale | None) -> None:
        if scale != self.scale:
            self.scale = scale
            self.setToolTip("Double-click to set the colour range" if scale and scale.family else "")
            self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.scale and self.scale.family:
            self.range_wanted.emit(self.scale)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.scale is None:
            return
        scale, metrics, unit = self.scale, self.fontMetrics(), units.name(self.scale.unit) or "amplitude"
        low, high = (limit * units.factor(scale.unit) for limit in (scale.low, scale.high))
        margin = metrics.horizontalAdvance("000")
        bar = QRectF(margin, 2, self.width() - 2 * margin - 6 - metrics.horizontalAdvance(unit), 8)
        with QPainter(self) as painter:
            painter.drawImage(bar, QImage(colour_table(scale.colours).data, 256, 1, QImage.Format.Format_RGBA8888))
            painter.setPen(QColor(theme.current().muted))
            painter.drawText(
                self.rect().adjusted(round(bar.right()) + 8, -2, 0, 0),
                Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop,
                unit,
            )
            for value in ticks(low, high, bar.width() / (2.1 * margin)):
                x = bar.left() + bar.width() * (value - low) / (high - low)
                painter.drawLine(round(x), 10, round(x), 12)
                painter.drawText(
                    QRectF(x - 50, 12, 100, metrics.height()), Qt.AlignmentFlag.AlignCenter, f"{value:.5g}"
                )


def range_dialog(parent: QWidget, study: Study, scale: Scale) -> FormDialog:
    low, high = (
        units.MeasureBox(limit, scale.unit, decimals=0 if scale.unit else 4) for limit in (scale.low, scale.high)
    )
    automatic = QCheckBox("Choose the range from the data")

    def choose() -> None:
        if low.amount >= high.amount:
            raise InputError("The lowest value must be below the highest.")
        chosen = None if automatic.isChecked() else [low.amount, high.amount]
        study.set_view(ranges={**study.view.get("ranges", {}), scale.family: chosen})

    return FormDialog(parent, "Colour range", {"Lowest": low, "Highest": high, "": automatic}, choose)
