"""Check a request, and bring its volumes and wells onto the result's grid, a tile at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.analysis.depth_conversion import convert_domain
from velostudio.engine.building.evidence import Evidence, Log
from velostudio.engine.running.planning import plan_tiles
from velostudio.engine.tiles import Mosaic, Tile
from velostudio.survey.errors import InputError, OutsideError
from velostudio.survey.grid import Grid
from velostudio.survey.request import BuildRequest
from velostudio.survey.resampling import covering, fill_dead_traces, match_rows, match_traces, velocities_on
from velostudio.survey.resources import Resources
from velostudio.survey.volume import FASTEST, SLOWEST, Samples, Volume

BYTES_A_CELL = 350


@dataclass(frozen=True)
class Inputs:
    request: BuildRequest
    """With its image in depth."""
    grid: Grid
    tiles: Sequence[Tile]
    logs: Sequence[Log]
    notes: list[str]
    device: torch.device

    def _tensor(self, values: np.ndarray | None) -> Any:
        return None if values is None else torch.tensor(values, dtype=torch.float32, device=self.device).contiguous()

    def logs_in(self, tile: Tile) -> dict[int, Log]:
        """By their numbers among all the logs, in the tile's own indices."""
        corner, found = torch.tensor([0, *tile.origin], device=self.device), {}
        for number, log in enumerate(self.logs):
            cells = log.cells - corner
            inside = ((cells[:, 1:] >= 0) & (cells[:, 1:] < cells.new_tensor(tile.shape))).all(dim=1)
            if inside.any():
                found[number] = replace(log, cells=cells[inside], velocity=log.velocity[inside])
        return found

    def evidence(self, tile: Tile) -> Evidence:
        request, (grid, prior) = self.request, covering(self.request.prior, self.grid, tile.inlines, tile.crosslines)
        image: Tensor | None = None
        if request.image:
            image = self._tensor(request.image.read(np.s_[:, tile.inlines, tile.crosslines])).nan_to_num_(0, 0, 0)
        return Evidence(
            self._tensor(fill_dead_traces(_known_rows(prior, request.prior_depth, grid))),
            grid.rows,
            grid.z_step,
            image,
            self._tensor(self._background(request.background, tile) if request.background else None),
            tuple(self.logs_in(tile).values()),
            self._tensor(_locked_cells(prior, grid)),
        )

    def _background(self, volume: Volume, tile: Tile) -> Samples:
        grid, part = covering(volume, self.grid, tile.inlines, tile.crosslines)
        try:
            return fill_dead_traces(velocities_on(part, grid))
        except OutsideError:
            if len(self.tiles) == 1:
                raise
            # This tile lies beyond the migration velocity, and takes its mean profile.
            strides = (np.s_[:: 1 + size // 40] for size in volume.grid.live.shape)
            column = np.nanmean(volume.cropped(np.s_[:], *strides).velocities(), axis=(1, 2), keepdims=True)
            return np.broadcast_to(match_rows(column, volume.grid, grid, harmonic=True), grid.shape)

    def reference(self) -> Samples | None:
        if self.request.reference is None:
            return None
        mosaic = Mosaic(self.grid.shape, self.grid.live)
        for tile in self.tiles:
            grid, part = covering(self.request.reference, self.grid, tile.inlines, tile.crosslines)
            try:
                mosaic.add(tile, np.array(velocities_on(part, grid, outside=np.nan)))
            except OutsideError:
                if len(self.tiles) == 1:
                    raise
                mosaic.add(tile, np.full(grid.shape, np.nan, np.float32))
        return mosaic.finished()


def gather_inputs(request: BuildRequest, device: torch.device, resources: Resources) -> Inputs:
    request = _share_grid_with_arrays(request)
    volumes = list(request.volumes().values())
    notes = [f"{volume.name}: {note}" for volume in volumes for note in volume.all_notes]
    image = request.image
    for volume in volumes:
        if volume is not image:
            volume.require_depth()
    if image and image.grid.domain == "time" and request.background:
        image = convert_domain(image, request.background, "depth")
        notes.append(f"{image.name}: converted from time to depth through {request.background.name}")
    if image:
        image.require_depth()
    request, grid = replace(request, image=image), (image or request.prior).grid
    tiles = plan_tiles(volumes[0].name, grid.shape, BYTES_A_CELL, resources)
    grid = replace(grid, live=grid.live & _covered_by_prior(request, grid, tiles))
    if not grid.live.any():
        raise InputError(f"{request.prior.name}: it has no velocities at any live trace of {volumes[0].name}")
    if request.background and request.background.grid.z_end < grid.z_end - 2 * request.background.grid.z_step:
        notes.append(f"{request.background.name}: it ends at {request.background.grid.z_end:g} m, and is extended")
    logs = []
    for well in request.wells:
        try:
            log = well.upscaled(grid)
        except OutsideError as error:
            if not request.skip_wells_outside:
                raise
            notes.append(f"{error}, so it is not used")
            continue
        velocity = torch.tensor(log.velocity, dtype=torch.float32, device=device)
        logs.append(Log(torch.tensor(log.cells, device=device), velocity, well.error, well.name))
        notes += [f"{well.name}: {note}" for note in well.notes]
        if log.share_inside < 1:
            notes.append(f"{well.name}: {1 - log.share_inside:.0%} of the log lies outside the survey, and is not used")
    return Inputs(request, grid, tiles, logs, list(dict.fromkeys(notes)), device)


def _covered_by_prior(request: BuildRequest, grid: Grid, tiles: Sequence[Tile]) -> np.ndarray:
    covered, refusals = np.zeros_like(grid.live), []
    for tile in tiles:
        part, prior = covering(request.prior, grid, tile.inlines, tile.crosslines)
        try:
            covered[tile.inlines, tile.crosslines] = np.isfinite(_known_rows(prior, request.prior_depth, part)[0])
        except OutsideError as error:
            refusals.append(error)
    if len(refusals) == len(tiles):
        raise refusals[0]
    return covered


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


def _known_rows(prior: Volume, depth: float, grid: Grid) -> Samples:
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
