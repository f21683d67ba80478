"""Metres or feet on screen. Everything behind the screen stays in metres."""

from typing import ClassVar

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QDoubleSpinBox

from velostudio.survey.units import FOOT


class Display:
    feet: ClassVar[bool] = False


def factor(unit: str) -> float:
    """From `unit` to what is shown."""
    return 1 / FOOT if Display.feet and unit in ("m", "m/s") else 1.0


def name(unit: str) -> str:
    return unit if factor(unit) == 1 else unit.replace("m", "ft")


def text(value: float, unit: str) -> str:
    return f"{value * factor(unit):,.0f} {name(unit)}"


class MeasureBox(QDoubleSpinBox):
    """Holds an `amount` of `unit`, and shows it in the display's unit."""

    def __init__(self, amount: float, unit: str, low: float = -1e9, high: float = 1e9, decimals: int = 1) -> None:
        super().__init__(decimals=decimals)
        self.unit, self._limits, self._factor = unit, (low, high), 1.0
        self.show_amount(amount)

    @property
    def amount(self) -> float:
        """The amount that was set, exactly, unless the user has changed it."""
        return self._amount if self.value() == self._shown else self.value() / self._factor

    def show_amount(self, amount: float) -> None:
        self._factor = factor(self.unit)
        with QSignalBlocker(self):
            self.setSuffix(f" {name(self.unit)}".rstrip())
            self.setRange(*(limit * self._factor for limit in self._limits))
            self.setValue(amount * self._factor)
        self._amount, self._shown = amount, self.value()
