"""A horizontal colour bar with its unit. A double click sets the range."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from velostudio.ui import theme, units
from velostudio.ui.colours import Scale, colour_table, ticks


class ColourBar(QWidget):
    range_wanted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.scale: Scale | None = None
        self.setFixedHeight(self.fontMetrics().height() + 12)
        self.setMinimumWidth(170)
        self.setToolTip("Double-click to set the colour range")

    def show_scale(self, scale: Scale | None) -> None:
        if scale != self.scale:
            self.scale = scale
            self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.scale:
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
