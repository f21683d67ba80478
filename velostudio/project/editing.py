"""Edits as changes to a study's state. A file's item is never changed: its first edit makes a copy."""

import random
import re
from dataclasses import replace

import numpy as np

from velostudio.engine.editing.operations import locked_except
from velostudio.engine.editing.regions import Region
from velostudio.project.items import Item
from velostudio.project.state import State
from velostudio.survey.grid import Floats, Grid
from velostudio.survey.horizon import Horizon
from velostudio.survey.volume import Volume


def _revision() -> int:
    return random.SystemRandom().getrandbits(32)


def with_edited(state: State, original: Item | None, volume: Volume) -> tuple[State, Item]:
    """A new copy takes over from its original as prior or migration velocity, but never as reference."""
    users = [s for s in state.scenarios if original and original.id in s.roles.values()]
    # A volume that another scenario shares is copied too, so that an edit changes only the current one.
    if original and original.revision is not None and (len(users) < 2 or state.scenario not in users):
        item = replace(original, data=volume, revision=_revision())
        return state.replacing(item), item
    name = state.unused_name(f"{re.sub(r' edit [0-9]+$', '', volume.name)} edit")
    item = Item(name, replace(volume, name=name), is_velocity=True, revision=_revision())
    state = replace(state, items=(*state.items, item))
    for role in ("prior", "background"):
        if state.scenario.roles.get(role) == (original and original.id) and (original or role == "prior"):
            state = state.with_role(role, item.id)
    return state, item


def resampling_only(state: State, volume: Volume, region: Region) -> State:
    """A new scenario that keeps `volume` everywhere but in `region`."""
    state = state.duplicated(state.unused_name("Resample"))
    state, item = with_edited(state, None, locked_except(replace(volume, name=state.scenario.name), region))
    above = float(volume.grid.z[max(region.corner[0] - 1, 0)])
    return state.with_role("prior", item.id).configured(prior_depth=above, prior_horizon=None)


def with_horizon_picks(
    state: State, item: Item | None, grid: Grid, positions: Floats, erase: bool
) -> tuple[State, Item]:
    """Move a horizon to, or erase it at, (count, 3) fractional cells. With no `item`, start a new one."""
    traces = grid.nearest_trace(positions[:, 1], positions[:, 2])
    old = item.data if item and isinstance(item.data, Horizon) else None
    picked = old is None or old.fills_gaps
    z = np.full(grid.live.shape, np.nan) if old is None else old.at_traces(grid) if picked else old.on_grid(grid)
    z[traces] = (
        np.nan
        if erase
        else (grid.z_start + grid.z_step * positions[:, 0].clip(0, grid.rows - 1)) * grid.z_display_scale
    )
    if item and item.revision is not None and old:
        item = replace(
            item, data=replace(Horizon.from_map(item.name, z, grid), fills_gaps=picked), revision=_revision()
        )
        return state.replacing(item), item
    name = state.unused_name(f"{item.name} edit" if item else "Horizon")
    item = Item(name, replace(Horizon.from_map(name, z, grid), fills_gaps=picked), revision=_revision())
    return state.adding(item), item
