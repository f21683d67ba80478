"""Ways to choose cells. Positions are (row, inline, crossline) indices, and may be fractional."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from velostudio.survey.grid import Floats
from velostudio.survey.scratch import filled
from velostudio.survey.volume import Volume

Box = tuple[slice, ...]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Region:
    """A mask within a box, so that a small region costs little in a large volume."""

    corner: tuple[int, ...]
    mask: Mask

    @classmethod
    def of(cls, mask: Mask, corner: Sequence[int] = (0, 0, 0)) -> "Region":
        """In the tightest box."""
        used = [np.flatnonzero(mask.any(axis=tuple({0, 1, 2} - {axis}))) for axis in range(3)]
        box = tuple(slice(int(u[0]), int(u[-1]) + 1) if len(u) else slice(0, 0) for u in used)
        return cls(tuple(int(c + part.start) for c, part in zip(corner, box, strict=True)), mask[box])

    @classmethod
    def everything(cls, shape: Sequence[int]) -> "Region":
        return cls((0, 0, 0), np.broadcast_to(True, shape))

    @property
    def box(self) -> Box:
        return tuple(slice(first, first + size) for first, size in zip(self.corner, self.mask.shape, strict=True))

    @property
    def is_empty(self) -> bool:
        return self.mask.size == 0

    def within(self, box: Box) -> Mask:
        """The mask as seen in another box."""
        seen = np.zeros([part.stop - part.start for part in box], bool)
        shared = [(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(box, self.box, strict=True)]
        if all(first < last for first, last in shared):
            there, here = (
                tuple(
                    slice(first - part.start, last - part.start)
                    for (first, last), part in zip(shared, frame, strict=True)
                )
                for frame in (box, self.box)
            )
            seen[there] = self.mask[here]
        return seen

    def __or__(self, other: "Region") -> "Region":
        if self.is_empty or other.is_empty:
            return other if self.is_empty else self
        box = tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in zip(self.box, other.box, strict=True))
        return Region(tuple(part.start for part in box), self.within(box) | other.within(box))

    def __sub__(self, other: "Region") -> "Region":
        return Region.of(self.mask & ~other.within(self.box), self.corner)

    def grown_box(self, margins: Sequence[float], shape: Sequence[int]) -> Box:
        return tuple(
            slice(max(part.start - int(np.ceil(margin)), 0), min(part.stop + int(np.ceil(margin)), size))
            for part, margin, size in zip(self.box, margins, shape, strict=True)
        )


NOTHING = Region((0, 0, 0), np.zeros((0, 0, 0), bool))


def brush(shape: Sequence[int], start: ArrayLike, end: ArrayLike, radii: ArrayLike) -> Region:
    """What an ellipsoid with these `radii`, in cells, sweeps from `start` to `end`."""
    ends, reach = np.array([start, end], float), np.maximum(radii, 0.5)
    low = np.clip(np.ceil(ends.min(axis=0) - reach), 0, shape).astype(int)
    high = np.clip(np.floor(ends.max(axis=0) + reach) + 1, low, shape).astype(int)
    offsets = np.ix_(*((np.arange(a, b) - s) / r for a, b, s, r in zip(low, high, ends[0], reach, strict=True)))
    path = (ends[1] - ends[0]) / reach
    along = np.clip(sum(o * p for o, p in zip(offsets, path, strict=True)) / max(path @ path, 1e-9), 0, 1)
    return Region.of(np.asarray(sum((o - along * p) ** 2 for o, p in zip(offsets, path, strict=True)) <= 1), low)


def polygons(shape: Sequence[int], axis: int, outlines: Mapping[int, ArrayLike]) -> Region:
    """Outlines by their slice across `axis`, each as (corner, 2) positions on it; several are joined into a body."""
    from scipy.ndimage import distance_transform_edt
    from skimage.draw import polygon2mask

    plane = [size for each, size in enumerate(shape) if each != axis]
    drawn = {position: polygon2mask(plane, np.asarray(outlines[position])) for position in sorted(outlines)}
    masks = {position: mask for position, mask in drawn.items() if mask.any()}
    if not masks:
        return NOTHING
    first = min(masks)
    body = np.zeros((max(masks) - first + 1, *plane), bool)
    for position, mask in masks.items():
        body[position - first] = mask
    for pair in itertools.pairwise(masks):
        # Signed distances blend one shape into the next; following the centres keeps a leaning body in one piece.
        depths = [distance_transform_edt(masks[p]) - distance_transform_edt(~masks[p]) for p in pair]
        travel = np.argwhere(masks[pair[1]]).mean(axis=0) - np.argwhere(masks[pair[0]]).mean(axis=0)
        for position in range(pair[0] + 1, pair[1]):
            share = (position - pair[0]) / (pair[1] - pair[0])
            near, far = _shifted(depths[0], share * travel), _shifted(depths[1], (share - 1) * travel)
            body[position - first] = (1 - share) * near + share * far > 0
    return Region.of(np.moveaxis(body, 0, axis), [first if each == axis else 0 for each in range(3)])


def _shifted(image: Floats, by: Floats) -> Floats:
    from scipy.ndimage import shift

    return shift(image, by, order=1, mode="nearest")


def between(shape: Sequence[int], top: Floats | None, base: Floats | None) -> Region:
    """Cells below the rows `top` and down to the rows `base`; None is the volume's own top or base."""
    rows = np.arange(shape[0])[:, None, None]
    above, deepest = -1 if top is None else top + 1e-3, shape[0] if base is None else base + 1e-3
    return Region.of(filled(shape, lambda slab: (rows[slab] > above) & (rows[slab] <= deepest), dtype=bool))


def flood(volume: Volume, seed: tuple[int, int, int], tolerance: float) -> Region:
    """The cells joined to `seed` by faces whose values are within `tolerance` of its own."""
    from skimage.segmentation import flood as connected

    value, shape = volume.read(seed), volume.grid.shape
    alike = Region.of(filled(shape, lambda lines: np.abs(volume.read(np.s_[:, lines]) - value) <= tolerance, 1, bool))
    if alike.is_empty:
        return NOTHING
    return Region.of(connected(alike.mask, tuple(np.subtract(seed, alike.corner)), connectivity=1), alike.corner)
