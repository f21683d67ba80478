"""An interpreted surface."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from velostudio.survey.errors import InputError
from velostudio.survey.grid import Domain, Floats, Grid

_MOST_MAPS = 3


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
    fills_gaps: bool = False
    """True of sparse picks, which stand for a surface that is interpolated between them and extended beyond."""

    @classmethod
    def from_map(cls, name: str, z: np.ndarray, grid: Grid) -> "Horizon":
        """From one value a trace, with NaN in the holes, in the grid's domain."""
        present = np.isfinite(z)
        return cls(
            name, z[present].astype(float), np.stack([grid.x[present], grid.y[present]], axis=1), domain=grid.domain
        )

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

    def at_traces(self, grid: Grid) -> Floats:
        """Each point at its nearest trace, and NaN elsewhere."""
        inline, crossline, outside = grid.locate(*self.coordinates(grid).T)
        inside, z = outside <= max(grid.bins), np.full(grid.live.shape, np.nan)
        z[grid.nearest_trace(inline[inside], crossline[inside])] = self.z[inside]
        return z

    def rows_on(self, grid: Grid) -> Floats:
        """`on_grid`, as fractional rows."""
        return (self.on_grid(grid) / grid.z_display_scale - grid.z_start) / grid.z_step

    def on_grid(self, grid: Grid) -> Floats:
        """z at each trace, from the points around it; NaN in holes and beyond the edge."""
        # A large survey's takes a second, and all its volumes have the same traces.
        traces = (grid.live.shape, grid.located, grid.inlines.tobytes(), grid.crosslines.tobytes())
        key = (*traces, *(axis[ends].tobytes() for axis in (grid.x, grid.y) for ends in (0, -1, np.s_[:, 0])))
        if (known := self._maps.get(key)) is None:
            if len(self._maps) >= _MOST_MAPS:
                self._maps.clear()
            known = self._maps[key] = self._gridded(grid)
        return known.copy()

    @cached_property
    def _maps(self) -> dict[object, Floats]:
        return {}

    def _gridded(self, grid: Grid) -> Floats:
        from scipy.spatial import KDTree

        if self.fills_gaps:
            return _filled(self.at_traces(grid))
        points = self.coordinates(grid)
        placed = np.isfinite(points[:, 0])
        points, z = points[placed], self.z[placed]
        if len(points) < 4:
            return np.full(grid.live.shape, np.nan)
        tree = KDTree(points)
        spacing = np.median(tree.query(points[:: 1 + len(points) // 1000], k=4)[0][:, 3])
        distance, nearest = tree.query(np.stack([grid.x, grid.y], axis=-1), k=4, workers=-1)
        weight = 1 / (distance + 1e-3) ** 2
        return np.where(
            distance[..., 0] <= 0.75 * spacing, (weight * z[nearest]).sum(axis=-1) / weight.sum(axis=-1), np.nan
        )


def _filled(z: Floats) -> Floats:
    """Linear between the known traces, and the nearest known value beyond them."""
    from scipy.interpolate import griddata
    from scipy.ndimage import distance_transform_edt

    known = np.argwhere(np.isfinite(z))
    if len(known) == 0:
        return z
    spread = np.ptp(known, axis=0) > 0
    if spread.sum() == 1 or np.linalg.matrix_rank(known - known[0]) == 2:
        # Picks along one section are joined along it; picks on several are triangulated.
        inside = np.argwhere(np.ones_like(z, bool))
        inside = inside[(inside[:, ~spread] == known[0, ~spread]).all(axis=1)]
        z[*inside.T] = griddata(known[:, spread], z[*known.T], inside[:, spread]).ravel()
    return z[*distance_transform_edt(np.isnan(z), return_distances=False, return_indices=True)]
