"""Check an inversion's request, tie it, and read it a tile at a time."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.building.coarse_layers import coarse_layering
from velostudio.engine.building.evidence import Log
from velostudio.engine.building.kriging import Kriging
from velostudio.engine.elastic import tie
from velostudio.engine.elastic.reflection import Modelling, Problem
from velostudio.engine.elastic.slopes import destruction_slopes
from velostudio.engine.elastic.statistics import rock_of
from velostudio.engine.elastic.time_logs import TimeLog, in_time
from velostudio.engine.filters import fill_gaps, smooth
from velostudio.engine.tiles import Tile
from velostudio.survey.elastic import InvertRequest, TiedWell
from velostudio.survey.errors import InputError, OutsideError
from velostudio.survey.grid import Floats, Grid
from velostudio.survey.resampling import covering, fill_dead_traces, match_rows, match_traces
from velostudio.survey.volume import FASTEST, SLOWEST, Samples, Volume

_FEWEST_ROWS = 16
_SAMPLED_TRACES = 2000
_WELL_REACH = 2000


def shared_grid(request: InvertRequest) -> Grid:
    """That of all the stacks, in time."""
    first = request.stacks[0].volume
    grids = [_grid_in_time(stack.volume, request) for stack in request.stacks]
    for stack, grid in zip(request.stacks, grids, strict=True):
        if grid.shape != grids[0].shape:
            sizes = [" x ".join(map(str, each.shape)) for each in (grid, grids[0])]
            raise InputError(
                f"{stack.volume.name}: the stacks must match, but it is {sizes[0]} and {first.name} is {sizes[1]}"
            )
        if not np.allclose(grid.z, grids[0].z, atol=0.01 * grid.z_step):
            raise InputError(f"{stack.volume.name}: its samples are not at the same times as {first.name}'s")
        if grid.located and grids[0].located and not grid.same_traces(grids[0]):
            raise InputError(f"{stack.volume.name}: its traces are not in the same places as {first.name}'s")
    if grids[0].rows < _FEWEST_ROWS:
        raise InputError(f"{first.name}: it has {grids[0].rows} samples a trace, and an inversion needs {_FEWEST_ROWS}")
    return replace(grids[0], live=np.any([grid.live for grid in grids], axis=0))


def _grid_in_time(volume: Volume, request: InvertRequest) -> Grid:
    grid, dt = volume.grid, request.dt
    if grid.spacing_assumed:
        if dt is None:
            raise InputError(f"{volume.name}: it gives no sample interval; set it, in seconds (--dt)")
        start = grid.z_start * grid.z_display_scale / 1000
        for time in (well.two_way_time for well in request.wells):
            # A log that is sampled as the array is says where the array starts.
            if not start and time is not None and len(time) == grid.rows and np.allclose(np.diff(time), dt, rtol=0.01):
                start = float(time[0])
        return replace(grid, domain="time", z_start=start, z_step=dt, spacing_assumed=False)
    if grid.domain == "depth":
        raise InputError(
            f"{volume.name}: it is in depth, and an inversion is in time; convert it, or set its domain (--domain)"
        )
    if grid.domain is None and request.wells:
        volume.require_depth()
    if dt and abs(dt - grid.z_step) > 0.001 * dt:
        raise InputError(
            f"{volume.name}: its sample interval is {grid.z_step:g} s, and not the {dt:g} that was given (--dt)"
        )
    return replace(grid, domain="time")


class Inputs:
    def __init__(self, request: InvertRequest, grid: Grid, device: torch.device) -> None:
        self.request, self.grid, self.device = request, grid, device
        self.notes = [f"{s.volume.name}: {note}" for s in request.stacks for note in s.volume.notes]
        self.angles = np.radians([stack.angle for stack in request.stacks])
        self.initial = [self._placed(volume) for volume in request.initial]
        samples = [self._sampled(stack.volume) for stack in request.stacks]
        self.wavelets = tie.centred(
            [
                tie.statistical_wavelet(traces, grid.z_step) if stack.wavelet is None else stack.wavelet
                for stack, traces in zip(request.stacks, samples, strict=True)
            ]
        )
        self.wells: list[TiedWell] = []
        logs = list(self._logs())
        if not logs and not request.initial:
            raise InputError(
                f"there is no well to make the initial model from: {'; '.join(self.notes[-len(request.wells) :])}"
            )
        self.gains = self._tie(logs) if logs else self._untied(samples)

    def _logs(self) -> Iterator[TimeLog]:
        for well in self.request.wells:
            try:
                yield in_time(well, self.grid)
            except OutsideError as error:
                if not self.request.skip_wells_outside:
                    raise
                self.notes.append(f"{error}, so it is not used")

    def _placed(self, volume: Volume) -> Volume:
        if not volume.grid.spacing_assumed:
            return replace(volume, grid=_grid_in_time(volume, replace(self.request, dt=None)))
        if volume.grid.shape != self.grid.shape:
            sizes = [" x ".join(map(str, each.shape)) for each in (volume.grid, self.grid)]
            raise InputError(f"{volume.name}: it is {sizes[0]}, and the stacks are {sizes[1]}")
        return replace(volume, grid=self.grid)

    def _sampled(self, volume: Volume) -> Floats:
        values = volume.read(self.grid.spread_traces(_SAMPLED_TRACES))
        traces = np.nan_to_num(values, posinf=0, neginf=0).reshape(self.grid.rows, -1)
        if not np.ptp(traces, axis=0).any():
            raise InputError(f"{volume.name}: the stack is blank")
        return traces[:, traces.any(axis=0)].astype(float)

    def _untied(self, samples: Sequence[Floats]) -> Floats:
        given = all(stack.wavelet is not None for stack in self.request.stacks)
        gains, notes = tie.gains_without_wells(samples, self.wavelets, given)
        self.notes += notes
        return -gains if self.request.inversion.polarity == "reversed" else gains

    def _tie(self, logs: Sequence[TimeLog]) -> Floats:
        request = self.request

        def read(cells: np.ndarray) -> Floats:
            traces, column = np.unique(cells[:, 1:], axis=0, return_inverse=True)
            values = [stack.volume.read(np.s_[:, *traces.T])[cells[:, 0], column] for stack in request.stacks]
            return np.nan_to_num(np.array(values, float))

        gains, self.wells = tie.tie_wells(logs, self.grid, read, self.angles, self.wavelets, request.inversion)
        if not (np.abs(gains) > 0).all() or np.abs(gains).max() > 1e20:
            raise InputError(
                f"{logs[0].name}: there is nothing to tie, since the logs are constant or the stacks blank there"
            )
        for log, well in zip(logs, self.wells, strict=True):
            figures = ", ".join(f"{value:.2f}" for value in well.correlations)
            verdict = (
                ". That is poor, so the scale, polarity and shift are in doubt"
                * (np.mean(well.correlations) < tie.POOR_TIE).item()
            )
            self.notes += [f"{well.name}: {note}" for note in log.notes]
            self.notes.append(
                f"{well.name}: shifted by {1000 * well.shift:+.0f} ms, with {'normal' if gains[0] > 0 else 'reversed'} "
                f"polarity, it ties the stacks at {figures}{verdict}"
            )
        return gains

    def _tensor(self, values: np.ndarray | Sequence[object]) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device).contiguous()

    def rock(self) -> Tensor | None:
        """The covariance of the properties' short wavelengths at the wells."""
        logs = [self._tensor(well.logs).log() for well in self.wells]
        return rock_of(torch.cat([log - smooth(log, [0, 6]) for log in logs], dim=1)) if logs else None

    def stacks(self, tile: Tile) -> Tensor:
        """In reflectivity's units."""
        values = self._tensor(
            np.stack([s.volume.read(np.s_[:, tile.inlines, tile.crosslines]) for s in self.request.stacks])
        )
        return values.nan_to_num_(0, 0, 0) / self._tensor(self.gains)[:, None, None, None]

    def follow_layers(self, tiles: Sequence[Tile]) -> Generator[float, None, None]:
        """Needed before `problem`, if the initial model is to come from the wells."""
        nearest = int(self.angles.argmin())
        self._layering, self._stride = yield from coarse_layering(
            self.grid.rows, tiles, lambda tile: destruction_slopes(self.stacks(tile)[nearest]), self.device
        )

    def problem(self, tile: Tile) -> Problem:
        if self.initial:
            initial = self._tensor(
                np.stack([self._given(volume, tile, n == 1) for n, volume in enumerate(self.initial)])
            ).log()
            if (initial[1] >= initial[0]).float().mean() > 0.01:
                raise InputError(f"{self.initial[1].name}: this Vs is not slower than the Vp of {self.initial[0].name}")
        else:
            initial = self._from_wells(tile)
        modelling = Modelling.about(initial, self._tensor(self.angles), self._tensor(self.wavelets))
        if ratio := self.request.inversion.vs_vp:
            modelling = replace(modelling, ratio=torch.full_like(modelling.ratio, ratio))
        return Problem(self.stacks(tile), initial, modelling)

    def _given(self, volume: Volume, tile: Tile, is_shear: bool) -> Samples:
        grid, part = covering(volume, self.grid, tile.inlines, tile.crosslines)
        values = part.read()
        if is_shear:
            # Water has no shear velocity, and a log of it is needed.
            values = np.where((values >= 0) & values.any(axis=0), np.maximum(values, SLOWEST), values)
        try:
            values = replace(part, values=values, scale=1).velocities()
        except InputError as error:
            wording = f"velocities from {SLOWEST:g} to {FASTEST:g} m/s"
            raise InputError(str(error).replace(wording, f"from {SLOWEST:g} to {FASTEST:g} m/s or kg/m3")) from error
        return fill_dead_traces(match_rows(match_traces(values, part.grid, grid, part.name), part.grid, grid, False))

    def _from_wells(self, tile: Tile) -> Tensor:
        """The logs carried along the layers, and smoothed to what lies below the wavelets' band."""
        spectrum = np.abs(np.fft.rfft(self.wavelets, 512)).mean(axis=0) ** 2
        period = 1 / np.average(np.fft.rfftfreq(512), weights=spectrum)
        layering, cubes, rows = self._layering.finer(self._stride, tile), [], self.grid.rows
        for number in range(3):
            logs = [Log(torch.tensor(w.cells, device=self.device), self._tensor(w.logs[number])) for w in self.wells]
            columns = torch.stack([log.by_row(log.velocity.log(), rows) for log in logs], dim=1)
            trend = smooth(fill_gaps(columns.nanmean(dim=1)), [rows / 4])
            kriging = Kriging(logs, self._layering, _WELL_REACH, self._stride).on(layering, tile.origin)
            cubes.append(trend[:, None, None] + kriging.departure(columns - trend[:, None]))
        return smooth(torch.stack(cubes), [0, min(max(period / 2, 4), 14), 3, 3])
