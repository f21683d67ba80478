"""Volumes for ParaView and other VTK programs, in world coordinates with z upward."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from velostudio.survey.volume import Volume


def write_vtk(volume: Volume, path: Path) -> Iterator[float]:
    import pyvista

    grid = volume.grid
    points = np.empty((*grid.shape, 3))
    points[..., 0], points[..., 1] = grid.x, grid.y
    points[..., 2] = (grid.datum - grid.z * grid.z_display_scale)[:, None, None]
    mesh = pyvista.StructuredGrid()
    mesh.points, mesh.dimensions = points.reshape(-1, 3), grid.shape[::-1]
    mesh.point_data["values"] = volume.read().ravel()
    mesh.save(path)
    yield 1.0
