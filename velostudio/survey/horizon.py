"""An interpreted surface."""

from dataclasses import dataclass

import numpy as np

from velostudio.survey.errors import InputError
from velostudio.survey.grid import Domain, Floats, Grid


@dataclass(frozen=True, eq=False)
class Horizon:
    """Points placed by coordinates, by line numbers or by both. Holes are simply absent."""

    name: str
    z: Floats
    """Positive downward, in metres or milliseconds as the file has it."""
    xy: Floats | None = None
    """(point, 2) easting and northing."""
    lines: Floats | None = None
    """(point, 2) inline and crossline numbers."""
    domain: Domain | None = None
    """Horizon files do not say, so this is None unless the user does."""

    def coordinates(self, grid: Grid | None = None) -> Floats:
        """`xy`, or else the line numbers placed on `grid`; NaN for those outside it."""
        from scipy.ndimage import map_coordinates

        if self.xy is not None and (grid is None or grid.located or self.lines is None):
            return self.xy
        if grid is None or self.lines is None:
            raise InputError(f"{self.name}: the horizon has line numbers only, so it needs a volume to place it")
        index = [
            np.interp(numbers, axis, np.arange(len(axis)), np.nan, np.nan)
            for numbers, axis in zip(self.lines.T, (grid.inlines, grid.crosslines), strict=True)
        ]
        placed = np.stack(
            [map_coordinates(axis, np.nan_to_num(index), order=1, mode="nearest") for axis in (grid.x, grid.y)], axis=1
        )
        return np.where(np.isnan(index[0] + index[1])[:, None], np.nan, placed)

    def on_grid(self, grid: Grid) -> Floats:
        """z at each trace, from the points around it; NaN in holes and beyond the edge."""
        from scipy.spatial import KDTree

        points = self.coordinates(grid)
        placed = np.isfinite(points[:, 0])
        points, z = points[placed], self.z[placed]
        if len(points) < 4:
            return np.full(grid.live.shape, np.nan)
        tree = KDTree(points)
        spacing = np.median(tree.query(points[:: 1 + len(points) // 1000], k=4)[0][:, 3])
        distance, nearest = tree.query(np.stack([grid.x, grid.y], axis=-1), k=4)
        weight = 1 / (distance + 1e-3) ** 2
        return np.where(
            distance[..., 0] <= 0.75 * spacing, (weight * z[nearest]).sum(axis=-1) / weight.sum(axis=-1), np.nan
        )
