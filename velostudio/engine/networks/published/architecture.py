"""Which of the published networks, and how wide."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from torch import Tensor

_VELOCITY_RANGES = {"3d": (1000, 5000), "3d-conv": (1000, 5000), "2d": (1400, 5000), "2d-background": (1500, 4500)}


@dataclass(frozen=True)
class Architecture:
    kind: str
    """3d has depth as channels; 3d-conv is its benchmark; 2d is Part I; 2d-background is Part II."""
    width: int = 64
    multipliers: tuple[int, ...] = (1, 2, 4, 8, 16)
    own_range: tuple[float, float] | None = None
    """The velocities that -1 and 1 stand for, where they are not the paper's."""

    @classmethod
    def of_checkpoint(cls, tensors: Mapping[str, Tensor]) -> "Architecture":
        first = tensors["inp.weight"]
        if "db_embed.1.weight" in tensors:
            kind = "3d-conv" if first.ndim == 5 else "3d"
        else:
            kind = "2d-background" if "inivp_embed.0.weight" in tensors else "2d"
        widths = [len(tensors[f"downs.{3 * level}.0.in_layers.2.weight"]) for level in range(5)]
        return cls(kind, len(first), tuple(width // len(first) for width in widths))

    @property
    def is_2d(self) -> bool:
        return self.kind.startswith("2d")

    @property
    def window(self) -> int:
        return 32 if self.is_2d else 16

    @property
    def groups(self) -> int:
        """A checkpoint does not record them. The authors use 32, which a narrow network cannot."""
        return 32 if self.width % 32 == 0 else math.gcd(32, self.width // 2)

    @property
    def velocity_range(self) -> tuple[float, float]:
        return self.own_range or _VELOCITY_RANGES[self.kind]

    def normalised(self, velocity: Tensor) -> Tensor:
        slowest, fastest = self.velocity_range
        return 2 * (velocity - slowest) / (fastest - slowest) - 1

    def velocity(self, normalised: Tensor) -> Tensor:
        slowest, fastest = self.velocity_range
        return (normalised + 1) * ((fastest - slowest) / 2) + slowest

    def laid_out(self, windows: Tensor) -> Tensor:
        """From (batch, row, inline, crossline) to the network's channels and spatial axes."""
        return windows[:, None, :, 0] if self.is_2d else windows[:, None] if self.kind == "3d-conv" else windows

    def as_windows(self, output: Tensor) -> Tensor:
        return output[:, 0, :, None] if self.is_2d else output[:, 0] if self.kind == "3d-conv" else output
