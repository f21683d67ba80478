"""A flat-layered starting model from one well, for surveys that have no velocity volume."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from velostudio.survey.errors import InputError
from velostudio.survey.grid import Grid
from velostudio.survey.scratch import filled
from velostudio.survey.volume import FASTEST, SLOWEST, Volume
from velostudio.survey.well import Well

WATER_VELOCITY = 1480.0
_STEP, _SMOOTHING, _DEEPEST = 5.0, 60.0, 15_000.0


def model_from_well(well: Well, survey: Volume, water_depth: float, replacement_velocity: float) -> Volume:
    """Water, then the replacement velocity or the checkshots down to the log, then the smoothed log.

    The model is in depth, on the traces of `survey`, and as deep as that reaches.
    """
    like = survey.grid
    if like.domain is None:
        survey.require_depth()
    if not (0 <= water_depth < _DEEPEST and SLOWEST <= replacement_velocity <= FASTEST):
        raise InputError(
            f"the water depth cannot be negative, and the replacement velocity is from {SLOWEST:g} to {FASTEST:g} m/s"
        )
    depth = np.arange(0, _DEEPEST, _STEP)
    column = replace(Grid.regular((len(depth), 1, 1), (_STEP, 1e6, 1e6)), datum=like.datum)
    unplaced = replace(well.moved_to(0, 0), trajectory=well.trajectory and well.trajectory.straightened())
    log = unplaced.upscaled(column)
    rows, logged = log.cells[:, 0], 1 / log.velocity
    below = logged[-round(200 / _STEP) :].mean()
    slowness = np.interp(np.arange(len(depth)), rows, logged, 1 / replacement_velocity, below)
    for top, base, measured in well.checkshot_intervals():
        z = unplaced.path([top, base], column)[2]
        # An interval that starts in the water has the water's time in it.
        wet = np.clip(water_depth - z[0], 0, 0.9 * (z[1] - z[0]))
        unlogged = (depth >= z[0]) & (depth < min(z[1], depth[rows[0]]))
        slowness[unlogged] = (measured * (z[1] - z[0]) - wet / WATER_VELOCITY) / (z[1] - z[0] - wet)
    rock = depth > water_depth
    slowness[rock] = gaussian_filter1d(slowness[rock], _SMOOTHING / _STEP)
    slowness[~rock] = 1 / WATER_VELOCITY if water_depth else slowness[rock][0]
    reached = np.cumsum(2 * _STEP * slowness) if like.domain == "time" else depth
    count = int(np.clip(np.searchsorted(reached, like.z_end) + 1, 2, len(depth)))
    grid = replace(like, domain="depth", z_start=0.0, z_step=_STEP, rows=count)
    values = filled(grid.shape, lambda slab: np.where(grid.live, 1 / slowness[slab, None, None], np.nan))
    return Volume(f"Model from {well.name}", grid, values)
