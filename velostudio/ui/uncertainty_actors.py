"""The isosurface of a probability, and a cloud of high uncertainty, for the 3D views."""

from dataclasses import dataclass

import numpy as np
import pyvista as pv
from vtkmodules.vtkCommonDataModel import vtkPiecewiseFunction
from vtkmodules.vtkRenderingCore import vtkColorTransferFunction, vtkProp3D, vtkVolume
from vtkmodules.vtkRenderingVolumeOpenGL2 import vtkOpenGLGPUVolumeRayCastMapper

from velostudio.engine.analysis.scores import exceedance
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.volume import Volume
from velostudio.ui.colours import Scale, colour_table
from velostudio.ui.scene import Frame

_CELLS_A_SIDE = 96


@dataclass(frozen=True)
class Uncertainty:
    """Coarse copies in (crossline, inline, row) index space, made off the GUI thread."""

    surface: pv.PolyData | None
    cloud: pv.ImageData | None


def _coarse(volume: Volume) -> pv.ImageData:
    strides = [-(-size // _CELLS_A_SIDE) for size in volume.grid.shape]
    values = np.nan_to_num(volume.read(tuple(slice(None, None, stride) for stride in strides)))
    image = pv.ImageData(dimensions=values.shape[::-1], spacing=strides[::-1])
    image.point_data["values"] = values.ravel()
    return image


def prepare(ensemble: Ensemble, threshold: float | None, cloud: bool) -> Uncertainty:
    """The surface is where half of the members are faster than `threshold`."""
    surface = None if threshold is None else _coarse(exceedance(ensemble, threshold)).contour([0.5])
    return Uncertainty(surface, _coarse(ensemble.cube("std")) if cloud and not ensemble.grid.is_line else None)


def surface_actor(surface: pv.PolyData, frame: Frame) -> vtkProp3D:
    mesh = surface.copy()
    mesh.points = frame.to_scene(np.asarray(surface.points)[:, ::-1])
    mesh.clear_data()
    actor = pv.Actor(mapper=pv.DataSetMapper(mesh))
    actor.prop.color, actor.prop.ambient = "#d9dee6", 0.25
    return actor


def cloud_actor(cloud: pv.ImageData, frame: Frame, scale: Scale) -> vtkProp3D:
    """Clear up to the deviation that nine tenths of the cells are under."""
    colours, opacity = vtkColorTransferFunction(), vtkPiecewiseFunction()
    for level in range(0, 256, 15):
        colours.AddRGBPoint(
            scale.low + (scale.high - scale.low) * level / 255, *colour_table(scale.colours)[level, :3] / 255
        )
    clear, solid = np.quantile(cloud.point_data["values"], [0.9, 0.995])
    opacity.AddPoint(clear, 0)
    opacity.AddPoint(solid + 1e-3, 0.6)
    mapper, actor = vtkOpenGLGPUVolumeRayCastMapper(), vtkVolume()
    mapper.SetInputData(cloud)
    actor.SetMapper(mapper)
    actor.SetScale(*frame.cell[::-1])
    style = actor.GetProperty()
    style.SetColor(colours)
    style.SetScalarOpacity(opacity)
    style.SetScalarOpacityUnitDistance(float(np.abs(frame.cell).mean() * max(cloud.spacing)))
    style.SetInterpolationTypeToLinear()
    return actor
