"""Check a request, and bring its volumes and wells onto the result's grid."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import psutil
import torch

from velostudio.engine.analysis.depth_conversion import convert_domain
from velostudio.engine.building.evidence import Evidence, Log
from velostudio.survey.errors import InputError, OutsideError
from velostudio.survey.grid import Grid
from velostudio.survey.request import BuildRequest
from velostudio.survey.resampling import fill_dead_traces, match_rows, match_traces, velocities_on
from velostudio.survey.volume import FASTEST, SLOWEST, Samples, Volume

BYTES_A_CELL = 350
LONGEST_AXIS = 16_384


@dataclass(frozen=True)
class Inputs:
    grid: Grid
    evidence: Evidence
    reference: Samples | None
    notes: list[str]


def gather_inputs(request: BuildRequest, device: torch.device) -> Inputs:
    request = _share_grid_with_arrays(request)
    volumes = list(request.volumes().values())
    notes = [f"{volume.name}: {note}" for volume in volumes for note in volume.all_notes]
    image = request.image
    for volume in volumes:
        if volume is not image:
            volume.require_depth()
    _refuse_oversize(volumes[0])
    if image and image.grid.domain == "time" and request.background:
        image = convert_domain(image, request.background, "depth")
        notes.append(f"{image.name}: converted from time to depth through {request.background.name}")
        _refuse_oversize(image)
    if image:
        image.require_depth()
    grid = (image or request.prior).grid
    known = _known_rows(request, grid)
    grid = replace(grid, live=grid.live & np.isfinite(known[0]))
    background = None
    if request.background:
        background = fill_dead_traces(velocities_on(request.background, grid))
        if request.background.grid.z_end < grid.z_end - 2 * request.background.grid.z_step:
            notes.append(f"{request.background.name}: it ends at {request.background.grid.z_end:g} m, and is extended")

    def tensor(values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=device).contiguous()

    logs = []
    for well in request.wells:
        try:
            log = well.upscaled(grid)
        except OutsideError as error:
            if not request.skip_wells_outside:
                raise
            notes.append(f"{error}, so it is not used")
            continue
        logs.append(Log(torch.tensor(log.cells, device=device), tensor(log.velocity), well.error, well.name))
        notes += [f"{well.name}: {note}" for note in well.notes]
        if log.share_inside < 1:
            notes.append(f"{well.name}: {1 - log.share_inside:.0%} of the log lies outside the survey, and is not used")
    evidence = Evidence(
        tensor(fill_dead_traces(known)),
        grid.rows,
        grid.z_step,
        tensor(image.read()).nan_to_num_(0, 0, 0) if image else None,
        None if background is None else tensor(background),
        tuple(logs),
        None if (locked := _locked_cells(request.prior, grid)) is None else tensor(locked),
    )
    reference = velocities_on(request.reference, grid, outside=np.nan) if request.reference else None
    return Inputs(grid, evidence, reference, list(dict.fromkeys(notes)))


def _share_grid_with_arrays(request: BuildRequest) -> BuildRequest:
    """A bare array takes the grid of another input of its shape."""
    volumes = request.volumes()
    grids = {volume.grid.shape: volume.grid for volume in reversed(volumes.values()) if not volume.grid.spacing_assumed}
    placed: dict[str, Any] = {
        role: replace(volume, grid=replace(grids[volume.grid.shape], live=volume.grid.live))
        for role, volume in volumes.items()
        if volume.grid.spacing_assumed and volume.grid.shape in grids
    }
    return replace(request, **placed)


def _refuse_oversize(volume: Volume) -> None:
    shape = volume.grid.shape
    needed, memory = BYTES_A_CELL * np.prod(shape, dtype=float), psutil.virtual_memory().total
    if needed > memory or max(shape) > LONGEST_AXIS:
        raise InputError(
            f"{volume.name}: building {shape[0]} x {shape[1]} x {shape[2]} cells "
            f"needs about {needed / 1e9:.1f} GB of the "
            f"machine's {memory / 1e9:.0f} GB, and no axis may pass {LONGEST_AXIS:,}. Crop it with `velostudio convert`"
        )


def _known_rows(request: BuildRequest, grid: Grid) -> Samples:
    prior, depth = request.prior, request.prior_depth
    shift = prior.grid.datum - grid.datum
    first = max(grid.z_start, prior.grid.z_start - shift)
    last = min(grid.z_end - grid.z_step, prior.grid.z_end - shift)
    if not first - 1e-3 <= depth <= last + 1e-3:
        raise InputError(f"{prior.name}: the prior depth must be from {first:g} to {last:g} m, not {depth:g}")
    trusted = prior.velocities(max(prior.grid.rows_through(depth + shift), 1))
    top = grid.cropped(np.s_[: max(grid.rows_through(depth), 1)], np.s_[:], np.s_[:])
    return match_traces(match_rows(trusted, prior.grid, top, harmonic=True), prior.grid, grid, prior.name)


def _locked_cells(prior: Volume, grid: Grid) -> Samples | None:
    """Each cell of `grid` whose nearest cell in the prior is locked takes that cell's velocity."""
    if prior.locks is None or not (locks := np.asarray(prior.locks[:], bool)).any():
        return None
    source = prior.grid
    values = prior.read()
    if (locks & ((values < SLOWEST) | (values > FASTEST))).any():
        raise InputError(f"{prior.name}: some locked cells are not velocities from {SLOWEST:g} to {FASTEST:g} m/s")
    rows = np.rint((grid.z + source.datum - grid.datum - source.z_start) / source.z_step).astype(int)
    held = np.where(locks, values, np.float32(np.nan))[rows.clip(0, source.rows - 1)]
    held[(rows < 0) | (rows >= source.rows)] = np.nan
    if source.located and grid.located and not source.same_traces(grid):
        inline, crossline, _ = source.locate(grid.x, grid.y)
        return held[:, *source.nearest_trace(inline, crossline)]
    return np.broadcast_to(held, grid.shape)
