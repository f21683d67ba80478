"""Carry what wells measure along the layering."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor

from velostudio.engine.building.evidence import Log
from velostudio.engine.building.structure import Layering
from velostudio.engine.filters import fill_gaps, sample_rows, smooth

_FIELD_DEVIATION = 0.08
"""The assumed spread of log velocity, against which a log's own error is weighed."""
_ABSENT = 1e6


def misfits_of(logs: Sequence[Log], log_velocity: Tensor) -> Tensor:
    """(row, log): what must be added to meet each, and NaN where it has no value."""
    columns = [log.by_row(log.velocity.log() - log_velocity[log.index], len(log_velocity)) for log in logs]
    return torch.stack(columns, dim=1) if columns else log_velocity.new_zeros(len(log_velocity), 0)


class Kriging:
    """Simple kriging on each level, with an exponential covariance that falls over `reach` traces."""

    def __init__(self, logs: Sequence[Log], layering: Layering, reach: float, stride: int = 1) -> None:
        """`layering` is of every `stride`-th trace; use it `on` a finer one."""
        self.logs, self.layering, self.reach = logs, layering, reach
        self.rows = len(layering.row_of_level)
        paths = [[fill_gaps(log.by_row(log.cells[:, axis].float(), self.rows)) for log in logs] for axis in (1, 2)]
        inline, crossline = (torch.stack(path, dim=1) for path in paths)
        levels = torch.arange(self.rows, device=inline.device)[:, None]
        places = zip((inline, crossline), layering.row_of_level.shape[1:], strict=True)
        self.crossings = layering.row_of_level[
            levels, *((x / stride).round().long().clamp(max=n - 1) for x, n in places)
        ]
        self.inline, self.crossline = sample_rows(inline, self.crossings), sample_rows(crossline, self.crossings)
        logged = torch.stack([log.by_row(log.velocity, self.rows).isfinite() for log in logs], dim=1)
        # A well fades out over a few rows, or the end of its log would print a step across the volume.
        logged = torch.maximum(logged.float(), smooth(logged.float(), [3]))
        presence = sample_rows(logged, self.crossings).clamp(1 / _ABSENT, 1)
        errors = torch.tensor([log.error for log in logs], device=inline.device)
        nugget = (errors / _FIELD_DEVIATION) ** 2 + 1e-4 + (1 / presence - 1)
        self.trust = 1 / (1 + nugget)
        apart = torch.hypot(*(place[:, :, None] - place[:, None] for place in (self.inline, self.crossline)))
        self.precision = torch.linalg.inv(torch.exp(-apart / reach) + torch.diag_embed(nugget))

    def on(self, layering: Layering, origin: tuple[int, int]) -> "Kriging":
        """The same wells, seen from a tile."""
        moved = copy.copy(self)
        moved.layering, moved.inline, moved.crossline = layering, self.inline - origin[0], self.crossline - origin[1]
        return moved

    def departure_from(self, log_velocity: Tensor) -> Tensor:
        """What to add to `log_velocity` for it to meet the logs."""
        return self.departure(misfits_of(self.logs, log_velocity))

    def departure(self, misfits: Tensor) -> Tensor:
        return self._spread(sample_rows(torch.stack([fill_gaps(m) for m in misfits.T], dim=1), self.crossings))

    def _spread(self, values: Tensor) -> Tensor:
        weights = (self.precision @ values[..., None])[..., 0]
        field = torch.zeros(self.layering.row_of_level.shape, device=values.device)
        for well in range(len(self.logs)):
            field.addcmul_(self._correlation(well), weights[:, well, None, None])
        return sample_rows(field, self.layering.level_of_row)

    def nearness(self) -> Tensor:
        """Each cell's correlation with the well that says most about it: 1 at an exact log, 0 far from any."""
        near = torch.zeros(self.layering.row_of_level.shape, device=self.inline.device)
        for well, trust in enumerate(self.trust.T):
            near = torch.maximum(near, self._correlation(well) * trust[:, None, None])
        return sample_rows(near, self.layering.level_of_row)

    def _correlation(self, well: int) -> Tensor:
        _, ny, nx = self.layering.row_of_level.shape
        dy = torch.arange(ny, device=self.inline.device)[:, None] - self.inline[:, well, None, None]
        dx = torch.arange(nx, device=self.inline.device) - self.crossline[:, well, None, None]
        return (dy * dy + dx * dx).sqrt_().div_(-self.reach).exp_()
