"""Volumes for ParaView and other VTK programs, in world coordinates with z upward."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from velostudio.survey.errors import InputError
from velostudio.survey.volume import Volume

_MOST_CELLS = 100_000_000
"""VTK holds every cell's position in memory, at 28 bytes with its value."""


def write_vtk(volume: Volume, path: Path) -> Iterator[float]:
    import pyvista
    from vtkmodules.vtkIOLegacy import vtkStructuredGridWriter
    from vtkmodules.vtkIOXML import vtkXMLStructuredGridWriter

    grid = volume.grid
    if (cells := math.prod(grid.shape)) > _MOST_CELLS:
        raise InputError(f"VTK output is limited to {_MOST_CELLS:,} cells, not {cells:,}; crop or resample it")
    points = np.empty((*grid.shape, 3))
    points[..., 0], points[..., 1] = grid.x, grid.y
    points[..., 2] = (grid.datum - grid.z * grid.z_display_scale)[:, None, None]
    mesh = pyvista.StructuredGrid()
    mesh.points, mesh.dimensions = points.reshape(-1, 3), grid.shape[::-1]
    mesh.point_data["values"] = volume.read().ravel()
    # Not pyvista's save, which does not notice a write that failed.
    if path.suffix.lower() == ".vts":
        writer: Any = vtkXMLStructuredGridWriter(encode_appended_data=False)
    else:
        writer = vtkStructuredGridWriter()
        writer.SetFileTypeToBinary()
    writer.SetFileName(str(path))
    writer.SetInputData(mesh)
    with pyvista.vtk_verbosity("off"), pyvista.VtkErrorCatcher(send_to_logging=False):
        if not writer.Write() or writer.GetErrorCode():
            raise OSError("VTK could not finish it; the disk may be full")
    yield 1.0
