"""Work at a depth step that suits the image's wavelength, whatever the data's own sampling."""

import torch
from torch import Tensor

from velostudio.engine.building.evidence import Evidence, Log
from velostudio.engine.building.start import depth_trend
from velostudio.engine.building.tie import dominant_frequency
from velostudio.engine.filters import along

_SHORTEST_PERIOD = 6.0
"""In working rows at 3000 m/s. The network was trained on periods from 4 to 12."""
_FINEST_STEP_WITHOUT_IMAGE = 16.0
_MOST_ROWS = 1024
_FEWEST_ROWS = 32


def _factor_for(fine: Evidence) -> int:
    if fine.image is not None and fine.image.any():
        wanted = 1 / dominant_frequency(fine.image / fine.image.abs().max(), depth_trend(fine)) / _SHORTEST_PERIOD
    else:
        wanted = _FINEST_STEP_WITHOUT_IMAGE / fine.dz
    return max(1, min(int(wanted), fine.rows // _FEWEST_ROWS), -(-fine.rows // _MOST_ROWS))


class WorkingStep:
    """Every `factor`-th row of `fine`, counted so that the last known row is one of them."""

    def __init__(self, fine: Evidence, factor: int | None = None) -> None:
        self.fine, self.factor = fine, factor or _factor_for(fine)
        self.rows = torch.arange(fine.rows, device=fine.known.device)
        self.kept = torch.arange((len(fine.known) - 1) % self.factor, fine.rows + self.factor - 1, self.factor).to(
            self.rows
        )

    def coarse(self) -> Evidence:
        fine, factor = self.fine, self.factor
        if factor == 1:
            return fine
        # A reflector is recorded at the row above it, which is half a working row away and not half a fine one.
        lag = self._distance() - (factor - 1) / (2 * factor)
        lanczos = torch.sinc(lag) * torch.sinc(lag / 4) * (lag.abs() < 4)
        return Evidence(
            self.to_coarse(fine.known)[: int((self.kept < len(fine.known)).sum())],
            len(self.kept),
            fine.dz * factor,
            None if fine.image is None else along(lanczos / factor, fine.image, 0),
            None if fine.background is None else self.to_coarse(fine.background),
            tuple(self.coarse_log(log) for log in fine.logs),
            None if fine.locked is None else fine.locked[self.kept.clamp(max=fine.rows - 1)],
        )

    def _distance(self) -> Tensor:
        """(working row, fine row) distances in working rows."""
        return (self.rows - self.kept[:, None].clamp(max=self.fine.rows - 1)) / self.factor

    def to_coarse(self, velocity: Tensor) -> Tensor:
        """Mean slowness around each working row that `velocity`, which may stop short of the base, reaches."""
        box = (0.5 + (0.5 - self._distance().abs()) * self.factor).clamp(0, 1)[:, : len(velocity)]
        box = box[box.any(dim=1)]
        return 1 / along(box / box.sum(dim=1, keepdim=True), 1 / velocity, 0)

    def coarse_log(self, log: Log) -> Log:
        cells = log.cells.clone()
        cells[:, 0] = ((cells[:, 0] - self.kept[0]) / self.factor + 0.5).floor().clamp(0, len(self.kept) - 1)
        cells, cell = cells.unique(dim=0, return_inverse=True)
        return Log(cells, torch.bincount(cell) / torch.bincount(cell, 1 / log.velocity), log.error, log.name)

    def delivered(self, log_velocity: Tensor) -> Tensor:
        """From the working rows to velocities on the fine ones that honour the data."""
        return self.fine.honour(self.to_fine(log_velocity).exp().clamp_(*self.fine.limits))

    def to_fine(self, cube: Tensor) -> Tensor:
        if self.factor == 1:
            return cube
        position = ((self.rows - self.kept[0]) / self.factor).clamp(min=0)
        above = position.long()
        return torch.lerp(cube[above], cube[(above + 1).clamp(max=len(cube) - 1)], (position - above)[:, None, None])
