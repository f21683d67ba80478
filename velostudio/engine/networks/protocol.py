"""What the window stepper asks of a network."""

from collections.abc import Generator
from typing import Protocol

from torch import Tensor

from velostudio.engine.diffusion.ddim import Noise


class WindowSampler(Protocol):
    """A network bound to one volume. Windows are (member, row, inline, crossline), in its own normalisation."""

    length: int
    """Rows in a window."""

    def known_window(self) -> Tensor:
        """The last `length` known rows, without the member axis."""

    def sample(self, top: int, above: Tensor, noise: Noise) -> Generator[float, None, Tensor]:
        """The window that starts at row `top`, given the one half a window higher, which members may share."""
