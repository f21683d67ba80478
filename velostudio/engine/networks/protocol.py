"""What the window stepper asks of a network."""

from typing import Protocol

import torch
from torch import Tensor


class WindowSampler(Protocol):
    """A network bound to one volume. Windows are (member, row, inline, crossline), in its own normalisation."""

    length: int
    """Rows in a window."""

    def known_window(self) -> Tensor:
        """The last `length` known rows, without the member axis."""

    def noise(self, generator: torch.Generator) -> Tensor:
        """One member's starting noise for one window."""

    def sample(self, top: int, above: Tensor, noise: Tensor) -> Tensor:
        """The window that starts at row `top`, given the one that starts half a window higher."""

    def velocity(self, member: Tensor) -> Tensor:
        """A whole blended member in m/s."""
