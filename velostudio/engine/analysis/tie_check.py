"""Set the synthetic of the logs, and of a result, beside the image."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from velostudio.engine.building.inputs import gather_inputs
from velostudio.engine.building.start import depth_trend, join_to_known
from velostudio.engine.building.structure import structure_of
from velostudio.engine.building.tie import STRETCH_SMOOTHING, tie_image
from velostudio.engine.building.wavelet import HALF_LENGTH, LAGS, Convolution, reflectivity
from velostudio.engine.building.wide import sampled_line
from velostudio.engine.building.working_step import WorkingStep
from velostudio.engine.device import best_device
from velostudio.engine.filters import smooth
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Floats
from velostudio.survey.request import BuildRequest
from velostudio.survey.resampling import fill_dead_traces
from velostudio.survey.resources import Resources
from velostudio.survey.volume import Volume


@dataclass(frozen=True)
class WellTie:
    name: str
    z: Floats
    image: np.ndarray
    synthetic: np.ndarray

    @property
    def correlation(self) -> float:
        return float(
            self.image @ self.synthetic / max(np.linalg.norm(self.image) * np.linalg.norm(self.synthetic), 1e-20)
        )


@dataclass(frozen=True)
class TieCheck:
    """Amplitudes are in units of the image's deviation."""

    lags: Floats
    """Metres below a reflector, at 3000 m/s."""
    wavelet: Floats
    noise: float
    wells: list[WellTie]
    residual: Volume | None
    """The image less the synthetic of the ensemble's mean, on the working depth step. None for a tiled survey."""


def check_tie(request: BuildRequest, ensemble: Ensemble | None = None) -> TieCheck:
    inputs = gather_inputs(request, best_device(), Resources())
    is_whole = len(inputs.tiles) == 1
    step = WorkingStep(inputs.evidence(inputs.tiles[0]) if is_whole else sampled_line(inputs))
    evidence = step.coarse()
    if evidence.image is None or not evidence.image.any():
        raise InputError("there is no image to tie")
    image, start = structure_of(evidence.image).image, join_to_known(depth_trend(evidence), evidence)
    tie = tie_image(image, evidence, start)
    grid = replace(inputs.grid, rows=evidence.rows, z_step=evidence.dz, z_start=float(inputs.grid.z[int(step.kept[0])]))

    def synthetic(log_velocity: torch.Tensor, spikes: torch.Tensor) -> torch.Tensor:
        return Convolution(tie.wavelet, smooth(log_velocity, [STRETCH_SMOOTHING]))(spikes)

    wells = []
    for log in evidence.logs:
        column = log.by_row(log.velocity.log(), evidence.rows)
        logged = column.isfinite()
        trace = synthetic(torch.where(logged, column, start.mean(dim=(1, 2))), reflectivity(column).nan_to_num())
        observed = log.by_row(image[log.index], evidence.rows)
        wells.append(
            WellTie(log.name, grid.z[logged.cpu().numpy()], observed[logged].cpu().numpy(), trace[logged].cpu().numpy())
        )
    residual = None
    if is_whole and ensemble is not None and ensemble.grid.shape == inputs.grid.shape:
        mean = step.to_coarse(torch.tensor(fill_dead_traces(ensemble.cube("mean").read()), device=image.device)).log()
        misfit = (image - synthetic(mean, reflectivity(mean))).cpu().numpy()
        residual = Volume("Image residual", grid, np.where(grid.live, misfit, np.float32(np.nan)))
    shown = np.abs(LAGS) <= HALF_LENGTH * 0.7
    return TieCheck(LAGS[shown] * evidence.dz, tie.wavelet.amplitude[shown], tie.noise, wells, residual)
