"""The things in a study."""

import uuid
import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from velostudio.formats.arrays import IMAGE_KEYS, VELOCITY_KEYS
from velostudio.formats.horizons import read_horizons
from velostudio.formats.kinds import kind_of
from velostudio.formats.options import ReadOptions
from velostudio.formats.volumes import array_keys
from velostudio.formats.wells import read_well
from velostudio.project.loading import read_for_conversion, read_result
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.grid import Grid
from velostudio.survey.horizon import Horizon
from velostudio.survey.volume import Volume
from velostudio.survey.well import Well

_SMOOTHEST_GEOLOGY = 0.55


@dataclass(frozen=True)
class Source:
    path: Path
    options: ReadOptions


@dataclass(frozen=True)
class Pick:
    """A well placed by hand, whose log is a trace of the volume with the id `log_from`."""

    x: float
    y: float
    log_from: str


@dataclass(frozen=True, eq=False)
class Item:
    name: str
    data: Volume | Well | Pick | Horizon | Ensemble
    source: Source | None = None
    """None for what was made in the study."""
    is_velocity: bool = False
    built_from: str = ""
    """For a result, the signature of the scenario that made it."""
    revision: int | None = None
    """Set afresh by each edit; None for what has never been edited."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])

    @cached_property
    def fingerprint(self) -> int:
        """Changes with the contents, so that results built on them can be marked stale."""
        if self.revision is not None:
            return self.revision
        match self.data:
            case Volume(grid=grid) as volume:
                parts = [
                    volume.sample(),
                    [grid.z_start, grid.z_step, grid.datum, grid.x[0, 0], grid.y[0, 0], *grid.shape],
                ]
            case Well() as well:
                path = (
                    np.r_[well.trajectory.tvd, well.trajectory.east, well.trajectory.north]
                    if well.trajectory
                    else np.zeros(0)
                )
                parts = [
                    well.md,
                    np.nan_to_num(well.calibrated_vp()),
                    path,
                    [*(well.lines or well.head or ()), well.kb or 0, well.error],
                ]
            case Pick(x, y):
                parts = [[x, y]]
            case Horizon(z=z):
                parts = [z]
            case _:
                parts = []
        return zlib.crc32(b"".join(np.asarray(part, np.float64).tobytes() for part in parts))

    @cached_property
    def is_smooth(self) -> bool:
        """True of a migration velocity: from row to row its gradient hardly changes, where geology's jumps."""
        assert isinstance(self.data, Volume)
        ny, nx = self.data.grid.live.shape
        steps = np.diff(self.data.read(np.s_[:, :: 1 + ny // 12, :: 1 + nx // 12]), axis=0)
        return bool(np.nansum(np.abs(np.diff(steps, axis=0))) <= _SMOOTHEST_GEOLOGY * np.nansum(np.abs(steps)))


def measure(item: Item, grid: Grid | None = None) -> None:
    """Work out what the window will ask of `item`, so that a worker thread can bear the cost."""
    match item.data:
        case Horizon() as horizon if grid and horizon.domain == grid.domain:
            horizon.on_grid(grid)
        case Volume() as volume:
            _ = volume.glimpse, item.is_velocity and item.is_smooth
        case Ensemble() as ensemble:
            shown = [name for name in ("guide", "std", "error") if name in ensemble.cube_names]
            _ = ensemble.mean_absolute_error, [ensemble.cube(name).glimpse for name in shown]
    _ = item.fingerprint


def read_items(path: Path, options: ReadOptions) -> list[Item]:
    """Everything in a file. One with the papers' keys gives its velocities and its image."""
    path = path.absolute()
    kind, source = kind_of(path, options), Source(path, options)
    if kind == "result":
        return [Item(path.name, read_result(path), source)]
    if kind == "well":
        well = read_well(path, options)
        return [Item(well.name, well, source)]
    if kind == "horizon":
        return [Item(h.name, h, Source(path, replace(options, key=h.name))) for h in read_horizons(path, options)]
    by_name = {} if options.key else {key.lower(): key for key in array_keys(path)}
    found = [next((by_name[key] for key in family if key in by_name), None) for family in (VELOCITY_KEYS, IMAGE_KEYS)]
    keys = list(dict.fromkeys(key for key in found if key))
    return [_volume_item(path, each) for each in [replace(options, key=key) for key in keys] or [options]]


def _volume_item(path: Path, options: ReadOptions) -> Item:
    volume, is_velocity = read_for_conversion(path, options, needs_meaning=True)
    return Item(volume.name, volume, Source(path, options), is_velocity)
