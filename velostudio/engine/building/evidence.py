"""What is known of one volume, in array indices."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


@dataclass(frozen=True)
class Log:
    """The cells that one well passes through and has a velocity for."""

    cells: Tensor
    """(count, 3) indices of z, inline and crossline."""
    velocity: Tensor
    error: float = 0.0
    """Standard error as a fraction of velocity. A log with none holds exactly."""
    name: str = ""

    @classmethod
    def vertical(cls, velocity: Tensor, inline: int, crossline: int, error: float = 0.0) -> "Log":
        """From one value a row, with NaN in the gaps."""
        rows = velocity.isfinite().nonzero()[:, 0]
        cells = torch.stack([rows, torch.full_like(rows, inline), torch.full_like(rows, crossline)], dim=1)
        return cls(cells, velocity[rows], error)

    @property
    def index(self) -> tuple[Tensor, ...]:
        return self.cells.unbind(1)

    def by_row(self, values: Tensor, rows: int) -> Tensor:
        """The mean in each row of `values`, which has one entry a cell; NaN where the log has none."""
        row = self.cells[:, 0]
        return values.new_zeros(rows).index_add_(0, row, values) / torch.bincount(row, minlength=rows)


@dataclass(frozen=True)
class Evidence:
    """Tensors are on one device, with axes (z, inline, crossline) and velocities in m/s."""

    known: Tensor
    """The trusted top rows."""
    rows: int
    dz: float
    """Metres between rows."""
    image: Tensor | None = None
    """Zero on dead traces."""
    background: Tensor | None = None
    logs: tuple[Log, ...] = ()
    locked: Tensor | None = None
    """Velocities that must hold below the known rows too, and NaN where cells are free."""

    @property
    def shape(self) -> tuple[int, int, int]:
        return (self.rows, self.known.shape[1], self.known.shape[2])

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The slowest and fastest velocities that a model may have, wide of all that has been measured."""
        measured = [
            self.known,
            *(log.velocity for log in self.logs),
            *([] if self.background is None else [self.background]),
        ]
        return min(1200, 0.7 * min(float(v.min()) for v in measured)), max(
            7500, 1.1 * max(float(v.max()) for v in measured)
        )

    @cached_property
    def known_depth(self) -> Tensor:
        """(inline, crossline) count of rows that are known or locked, unbroken from the top."""
        top = torch.full(self.shape[1:], len(self.known), device=self.known.device)
        return top if self.locked is None else top + self.locked[len(self.known) :].isfinite().cumprod(0).sum(0)

    def honour(self, velocity: Tensor) -> Tensor:
        """Write the exact logs, then the locked cells, then the known rows into `velocity`."""
        for log in self.logs:
            if log.error == 0:
                velocity[log.index] = log.velocity
        if self.locked is not None:
            torch.where(self.locked.isnan(), velocity, self.locked, out=velocity)
        velocity[: len(self.known)] = self.known
        return velocity
