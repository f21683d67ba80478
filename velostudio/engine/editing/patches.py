"""A cube as its source plus the edits made since, so that each edit costs only the cells that it changed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from velostudio.engine.editing.regions import Region
from velostudio.survey.volume import Cube


@dataclass(frozen=True, eq=False)
class Patched:
    base: Cube
    patches: tuple[tuple[Region, np.ndarray], ...]
    """Each with values that fill its box."""

    @classmethod
    def onto(cls, cube: Cube, region: Region, values: np.ndarray) -> "Patched":
        patch = (region, np.broadcast_to(values, region.mask.shape))
        return cls(cube.base, (*cube.patches, patch)) if isinstance(cube, Patched) else cls(cube, (patch,))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.base.shape

    def __getitem__(self, key: Any) -> np.ndarray:
        """`key` is integers and forward slices."""
        key = (*np.index_exp[key], slice(None), slice(None))[:3]
        picked = [range(size)[part] for size, part in zip(self.shape, key, strict=True)]
        ranges = [each if isinstance(each, range) else range(each, each + 1) for each in picked]
        values = np.array(self.base[tuple(slice(r.start, r.stop, r.step) for r in ranges)], self.patches[0][1].dtype)
        for region, new in self.patches:
            there, here = [], []
            for wanted, part in zip(ranges, region.box, strict=True):
                first, last = (
                    len(range(wanted.start, min(edge, wanted.stop), wanted.step)) for edge in (part.start, part.stop)
                )
                if first >= last:
                    break
                there.append(slice(first, last))
                here.append(slice(wanted[first] - part.start, wanted[last - 1] - part.start + 1, wanted.step))
            else:
                np.copyto(values[tuple(there)], new[tuple(here)], where=region.mask[tuple(here)])
        return values[tuple(slice(None) if isinstance(each, range) else 0 for each in picked)]
