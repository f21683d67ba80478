"""Perceptually uniform colour scales (Crameri's scientific colour maps)."""

import functools
import importlib.util
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from velostudio.ui import units


@functools.cache
def colour_table(name: str) -> NDArray[np.uint8]:
    """256 RGBA colours, then a clear one for NaN. A name that ends in _r is reversed."""
    # Importing cmcrameri would load Matplotlib and every map.
    package = importlib.util.find_spec("cmcrameri")
    assert package and package.origin
    rgb = np.loadtxt(Path(package.origin).parent / "cmaps" / f"{name.removesuffix('_r')}.txt")[
        :: -1 if name.endswith("_r") else 1
    ]
    return np.vstack([np.c_[np.rint(255 * rgb), np.full(256, 255)], np.zeros(4)]).astype(np.uint8)


@dataclass(frozen=True)
class Scale:
    family: str
    """Layers of one family share a range, which the user may set. Empty where the range is not theirs to set."""
    colours: str
    low: float
    high: float
    unit: str

    def paint(self, values: np.ndarray) -> NDArray[np.uint8]:
        level = (values - np.float32(self.low)) * np.float32(255.99 / (self.high - self.low))
        index = np.nan_to_num(level.clip(0, 255), nan=256).astype(np.intp)
        return colour_table(self.colours).view(np.uint32).take(index)[..., None].view(np.uint8)

    def text(self, value: float) -> str:
        if math.isnan(value):
            return "no data"
        if self.unit == "chance":
            return f"{value:.0%}"
        return (
            units.text(value, self.unit)
            if self.high - self.low > 50
            else f"{value * units.factor(self.unit):.3g} {units.name(self.unit)}"
        )


def round_step(span: float, count: float) -> float:
    """A step of 1, 2 or 5 times a power of ten that gives at most `count` intervals."""
    rough = max(span, 1e-30) / max(count, 1)
    power = 10.0 ** math.floor(math.log10(rough))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * (1 - 1e-9))


def round_range(low: float, high: float) -> tuple[float, float]:
    step = round_step(high - low or abs(high) or 1, 20)
    return math.floor(low / step) * step, max(math.ceil(high / step), math.floor(low / step) + 1) * step


def ticks(low: float, high: float, count: float) -> list[float]:
    step = round_step(high - low, count)
    return [step * n for n in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]
