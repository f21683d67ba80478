"""Change the velocities in a region. Every function gives a new volume, and leaves locked cells as they are."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from velostudio.engine.editing.patches import Patched
from velostudio.engine.editing.regions import Box, Mask, Region, between
from velostudio.survey.errors import InputError, OutsideError
from velostudio.survey.grid import Grid
from velostudio.survey.horizon import Horizon
from velostudio.survey.resampling import covering, velocities_on
from velostudio.survey.scratch import over_slabs, scratch_array
from velostudio.survey.volume import FASTEST, SLOWEST, Samples, Volume

WATER, SALT = 1500.0, 4500.0
_SLAB_CELLS = 15_000_000


class Operation(Protocol):
    def __call__(self, volume: Volume, region: Region) -> Samples | float:
        """New velocities for the region's box."""


@dataclass(frozen=True)
class Gradient:
    """V0 + k z, with z in metres below the datum; a constant when k is 0."""

    v0: float
    k: float = 0.0

    def __call__(self, volume: Volume, region: Region) -> Samples:
        return (self.v0 + self.k * volume.grid.z[region.box[0], None, None]).astype(np.float32)


@dataclass(frozen=True)
class Scale:
    factor: float

    def __call__(self, volume: Volume, region: Region) -> Samples:
        return volume.read(region.box) * np.float32(self.factor)


@dataclass(frozen=True)
class Clip:
    low: float
    high: float

    def __call__(self, volume: Volume, region: Region) -> Samples:
        if self.low > self.high:
            raise InputError(f"the lower limit, {self.low:g}, is above the upper one, {self.high:g}")
        return volume.read(region.box).clip(self.low, self.high)


@dataclass(frozen=True)
class Smooth:
    """A Gaussian average of slowness, with deviations in metres. Locked cells lend it nothing."""

    vertical: float
    lateral: float

    def __call__(self, volume: Volume, region: Region) -> Samples:
        from scipy.ndimage import gaussian_filter

        sigmas = np.array([self.vertical, self.lateral, self.lateral]) / cell_size(volume.grid)
        box = region.grown_box(3 * sigmas, volume.grid.shape)
        values = volume.read(box)
        free, inner = ~locked_in(volume, box) & (values > 0), _inner(region, box)

        def blurred(cube: np.ndarray, sigmas: np.ndarray = sigmas) -> np.ndarray:
            return gaussian_filter(cube, sigmas, mode="constant", truncate=3, output=cube)

        if free.all():
            # Only the edges then lack neighbours, which each axis can tell by itself.
            z, y, x = np.ix_(
                *(blurred(np.ones(n, np.float32), sigmas[axis])[inner[axis]] for axis, n in enumerate(free.shape))
            )
            return z * y * x / blurred(1 / values)[inner]
        total = blurred(np.divide(1, values, out=np.zeros_like(values), where=free))[inner]
        return np.divide(blurred(free.astype(np.float32))[inner], total, out=np.array(values[inner]), where=total > 0)


@dataclass(frozen=True)
class CopyFrom:
    """By world position. Where `source` has nothing, the cells stay."""

    source: Volume

    def __call__(self, volume: Volume, region: Region) -> Samples:
        source = self.source
        source.require_depth()
        if source.grid.same_traces(volume.grid) and np.array_equal(source.grid.z, volume.grid.z):
            return source.read(region.box)
        grid, part = covering(source, volume.grid, *region.box[1:])
        try:
            return velocities_on(part, grid.cropped(region.box[0], np.s_[:], np.s_[:]), outside=np.nan)
        except OutsideError:
            return np.full(1, np.nan, np.float32)


def cell_size(grid: Grid) -> np.ndarray:
    return np.array([grid.z_step, *grid.bins])


def locked_in(volume: Volume, box: Box) -> Mask:
    shape = [part.stop - part.start for part in box]
    return np.zeros(shape, bool) if volume.locks is None else np.asarray(volume.locks[box], bool)


def _inner(region: Region, box: Box) -> Box:
    """The region's box within a larger one."""
    return tuple(
        slice(own.start - outer.start, own.stop - outer.start) for own, outer in zip(region.box, box, strict=True)
    )


def edit(volume: Volume, region: Region, operation: Operation, feather: float = 0.0) -> Volume:
    """The change fades in, in slowness, over the `feather` metres inside the region's edge."""
    volume.require_depth()
    if region.is_empty:
        return volume
    values, changed = scratch_array(region.mask.shape), scratch_array(region.mask.shape, bool)

    def change(lines: slice) -> None:
        part = Region((region.corner[0], region.corner[1] + lines.start, region.corner[2]), region.mask[:, lines])
        old = volume.read(part.box)
        new = np.broadcast_to(operation(volume, part), old.shape).astype(np.float32)
        free = part.mask & ~locked_in(volume, part.box) & ~np.isnan(old) & ~np.isnan(new)
        if (free & ((new < SLOWEST) | (new > FASTEST))).any():
            raise InputError(f"that would give velocities outside {SLOWEST:g} to {FASTEST:g} m/s")
        if feather > 0:
            weight, blended = _feathering(region, part, volume.grid, feather), free & (old > 0)
            new[blended] = 1 / ((1 - weight[blended]) / old[blended] + weight[blended] / new[blended])
        values[:, lines], changed[:, lines] = new / np.float32(volume.scale), free & (new != old)

    over_slabs(change, region.mask.shape, 1, _SLAB_CELLS)
    patch = Region.of(changed, region.corner)
    if patch.is_empty:
        return volume
    kept = values[_inner(patch, region.box)]
    return replace(volume, values=Patched.onto(volume.values, patch, kept.copy() if kept.size < _SLAB_CELLS else kept))


def _feathering(region: Region, part: Region, grid: Grid, width: float) -> Samples:
    from scipy.ndimage import distance_transform_edt

    # A region on one slice is feathered within that slice.
    outer = region.grown_box([size > 1 for size in region.mask.shape], grid.shape)
    near = part.grown_box((width / cell_size(grid) + 1).tolist(), grid.shape)
    box = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(outer, near, strict=True))
    mask = region.within(box)
    depth = np.full(mask.shape, np.inf) if mask.all() else distance_transform_edt(mask, cell_size(grid))
    return np.minimum(depth[_inner(part, box)] / width, 1).astype(np.float32)


def set_locked(volume: Volume, region: Region, locked: bool = True) -> Volume:
    """Locked cells resist every edit, and hold exactly in every member when the volume is the prior."""
    if region.is_empty:
        return volume
    locks = np.broadcast_to(False, volume.grid.shape) if volume.locks is None else volume.locks
    return replace(volume, locks=Patched.onto(locks, region, np.array(locked)))


def flood_and_lock(volume: Volume, region: Region, velocity: float) -> Volume:
    return set_locked(edit(volume, region, Gradient(velocity)), region)


def locked_except(volume: Volume, region: Region) -> Volume:
    """As a prior, this resamples only the unlocked part of `region`."""
    return set_locked(volume, Region.everything(volume.grid.shape) - region)


def locked_above(volume: Volume, horizon: Horizon) -> Volume:
    """As a prior, this is trusted down to a horizon in depth."""
    if horizon.domain != "depth":
        raise InputError(f"{horizon.name}: a prior can end only at a horizon that is in depth")
    return set_locked(volume, between(volume.grid.shape, None, horizon.rows_on(volume.grid)))


def gradient_model(grid: Grid, v0: float, k: float, name: str = "Gradient") -> Volume:
    """V0 + k z on `grid`. It takes no memory until it is edited."""
    column = (v0 + k * grid.z).astype(np.float32)
    if grid.domain != "depth" or column.min() < SLOWEST or column.max() > FASTEST:
        raise InputError(f"a model needs a grid in depth, and velocities from {SLOWEST:g} to {FASTEST:g} m/s")
    grid = replace(grid, live=np.ones_like(grid.live), spacing_assumed=False)
    return Volume(name, grid, np.broadcast_to(column[:, None, None], grid.shape))
