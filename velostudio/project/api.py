"""The names that `import velostudio` offers."""

from collections.abc import Generator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from velostudio.engine.analysis.blind import BlindScore, blind_steps
from velostudio.engine.analysis.depth_conversion import convert_domain, interval_velocity
from velostudio.engine.analysis.elastic import chance_within, synthetic
from velostudio.engine.analysis.horizon_depths import HorizonDepths, depth_steps
from velostudio.engine.analysis.scores import exceedance, score
from velostudio.engine.editing import operations, regions
from velostudio.engine.progress import Progress, finish
from velostudio.formats import horizons, wells
from velostudio.formats.arrays import volume_from_array
from velostudio.formats.options import ReadOptions
from velostudio.formats.units import looks_like_velocity
from velostudio.project import exporting, loading
from velostudio.survey.elastic import ElasticEnsemble, InvertRequest, Stack
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Grid
from velostudio.survey.horizon import Horizon
from velostudio.survey.request import BuildRequest
from velostudio.survey.resources import Resources
from velostudio.survey.settings import Inversion, Sampling
from velostudio.survey.volume import Volume
from velostudio.survey.well import Well

__all__ = [
    "BuildRequest",
    "ElasticEnsemble",
    "Ensemble",
    "Grid",
    "Horizon",
    "InputError",
    "Inversion",
    "InvertRequest",
    "Progress",
    "Resources",
    "Sampling",
    "Stack",
    "Volume",
    "Well",
    "blind",
    "build",
    "build_steps",
    "chance_within",
    "convert_domain",
    "exceedance",
    "export",
    "from_array",
    "horizon_depths",
    "interval_velocity",
    "invert",
    "invert_steps",
    "operations",
    "read_density",
    "read_horizon",
    "read_image",
    "read_result",
    "read_velocity",
    "read_well",
    "regions",
    "save_result",
    "score",
    "synthetic",
    "write_volume",
]

File = str | PathLike[str]


def _options(given: dict[str, Any]) -> ReadOptions:
    return ReadOptions.parse(
        {
            name: ",".join(map(str, v)) if isinstance(v, tuple | list) else str(v)
            for name, v in given.items()
            if v is not None
        }
    )


def read_velocity(path: File, **options: Any) -> Volume:
    """Interval velocities in m/s. `options` are the command line's reading options, such as `domain="depth"`."""
    return loading.read_velocity(Path(path), _options(options))


def read_image(path: File, **options: Any) -> Volume:
    """Any volume, with its values as stored."""
    return loading.read_image(Path(path), _options(options))


def read_density(path: File, **options: Any) -> Volume:
    """In kg/m3."""
    return loading.read_density(Path(path), _options(options))


def read_well(path: File, **options: Any) -> Well:
    return wells.read_well(Path(path), _options(options))


def read_horizon(path: File, **options: Any) -> Horizon:
    return horizons.read_horizon(Path(path), _options(options))


def read_result(path: File) -> Ensemble:
    return loading.read_result(Path(path))


def from_array(values: Any, spacing: tuple[float, ...], name: str = "array") -> Volume:
    """A depth volume from (z, inline, crossline) or (z, trace) values, with `spacing` in metres in that order."""
    return volume_from_array(name, np.asarray(values), _options({"spacing": spacing}))


def build_steps(request: BuildRequest, resources: Resources | None = None) -> Generator[Progress, None, Ensemble]:
    """`build`, as a generator of progress. To cancel, stop iterating and keep the last `ensemble`."""
    yield Progress("Reading", 0)
    from velostudio.engine.building import job  # Brings in torch, which takes a second.

    return (yield from job.build_steps(request, resources))


def build(request: BuildRequest, resources: Resources | None = None) -> Ensemble:
    return finish(build_steps(request, resources))


def blind(request: BuildRequest, resources: Resources | None = None) -> list[BlindScore]:
    return finish(blind_steps(request, resources))


def invert_steps(
    request: InvertRequest, resources: Resources | None = None
) -> Generator[Progress, None, ElasticEnsemble]:
    """`invert`, as a generator of progress."""
    yield Progress("Reading", 0)
    from velostudio.engine.elastic import job

    return (yield from job.invert_steps(request, resources))


def invert(request: InvertRequest, resources: Resources | None = None) -> ElasticEnsemble:
    return finish(invert_steps(request, resources))


def horizon_depths(horizon: Horizon, ensemble: Ensemble) -> HorizonDepths:
    return finish(depth_steps(horizon, ensemble))


def save_result(ensemble: Ensemble, path: File) -> None:
    finish(exporting.save_result(ensemble, Path(path)))


def export(ensemble: Ensemble, cube: str, path: File, **reshaping: Any) -> None:
    """`reshaping` may give `inlines`, `crosslines` and `z` ranges, a new `step`, and a domain to convert `to`."""
    finish(exporting.export_cube(ensemble, cube, Path(path), exporting.Reshaping(**reshaping)))


def write_volume(volume: Volume, path: File, **reshaping: Any) -> None:
    """As `export`; an image also needs a `velocity` to be converted through."""
    finish(exporting.export_volume(volume, Path(path), exporting.Reshaping(**reshaping), looks_like_velocity(volume)))
