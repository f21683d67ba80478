"""Write everything that the next person needs into one new folder."""

import csv
import json
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

import numpy as np

from velostudio.engine.analysis.horizon_depths import depth_steps
from velostudio.engine.analysis.scores import score
from velostudio.engine.progress import Progress
from velostudio.formats.files import new_folder
from velostudio.formats.horizons import write_horizon
from velostudio.formats.units import z_unit
from velostudio.project.exporting import Reshaping, export_cube
from velostudio.project.report import Table, report_html
from velostudio.project.scenarios import file_stem
from velostudio.project.state import State
from velostudio.survey.elastic import ElasticEnsemble
from velostudio.survey.ensemble import PERCENTILES, Ensemble
from velostudio.survey.errors import InputError
from velostudio.survey.horizon import Horizon

_COARSEST_SEGY_STEP = 32.767


def score_table(state: State) -> Table:
    rows: Table = [["Scenario", "Members", "Mean std (m/s)", "MAE (m/s)", "SSIM", "In P10–P90", "State"]]
    for scenario in state.scenarios:
        if (ensemble := state.result(scenario)) is not None:
            scores = score(
                ensemble, state.volume(scenario.roles.get("reference")) if ensemble.grid.domain == "depth" else None
            )
            ssim = None if scores.ssim is None else f"{scores.ssim:.3f}"
            cover = None if scores.cover80 is None else f"{scores.cover80:.0%}"
            age = "Stale" if state.is_stale(scenario) else "Current"
            rows.append([scenario.name, len(ensemble), scores.mean_std, scores.mae, ssim, cover, age])
    return rows


def well_table(state: State, ensemble: Ensemble) -> Table:
    rows: Table = [
        [
            "Well",
            "Used",
            "X (m)",
            "Y (m)",
            "KB (m)",
            "Log top (m)",
            "Log base (m)",
            "Log error",
            "Misfit of the mean (m/s)",
        ]
    ]
    for item in state.wells:
        used = "yes" if item.name in ensemble.request.get("wells", []) else "no"
        try:
            well = state.well(item)
            log, (x, y) = well.upscaled(ensemble.grid), well.head_on(ensemble.grid)
        except InputError:
            rows.append([item.name, "no: outside the survey, or not placed", *[""] * 7])
            continue
        z, misfit = ensemble.grid.z[log.cells[:, 0]], np.abs(ensemble.mean[*log.cells.T] - log.velocity).mean()
        rows.append(
            [item.name, used, *(round(float(v), 2) for v in (x, y, well.kb or 0, z.min(), z.max(), well.error, misfit))]
        )
    return rows


def write_handover(state: State, folder: Path) -> Generator[Progress, None, Path]:
    """`folder` appears only when it is complete."""
    ensemble = state.result(state.scenario)
    if ensemble is None:
        raise InputError("Run the scenario first: there is no result to hand over.")
    if isinstance(ensemble, ElasticEnsemble):
        raise InputError("The hand-over is of velocity models. Export writes an inversion's cubes.")
    with new_folder(folder) as draft:
        yield from _write_contents(state, ensemble, draft)
    return folder


def _write_contents(state: State, ensemble: Ensemble, folder: Path) -> Generator[Progress, None, None]:
    grid = ensemble.grid
    step = grid.z_step / z_unit(grid.domain, grid.feet)
    how = Reshaping(
        step=None if step <= _COARSEST_SEGY_STEP and abs(step - round(step, 3)) < 1e-4 else min(int(step), 25) or 0.5
    )
    for name in ("mean", "std", *PERCENTILES):
        yield from export_cube(ensemble, name, folder / f"velocity_{name}.sgy", how)
    notes = list(ensemble.notes)
    for number, (item, horizon) in enumerate(state.of_type(Horizon), 1):
        surfaces = {"": horizon}
        if horizon.domain == "time":
            try:
                depths = yield from depth_steps(replace(horizon, name=item.name), ensemble)
            except InputError as error:
                notes.append(str(error))
                continue
            surfaces = {f"_depth_{name}": depths.horizon(share) for name, share in PERCENTILES.items()}
        for ending, surface in surfaces.items():
            write_horizon(
                surface,
                folder / f"horizon_{number}_{file_stem(item.name)}{ending}{'.xyz' if grid.is_line else '.irap'}",
                grid,
            )
    yield Progress("Writing the report", 0)
    wells = well_table(state, ensemble)
    with (folder / "wells.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([_inert(cell) for cell in row] for row in wells)
    settings: Table = [["Setting", "Value"]]
    for key, value in ensemble.request.items():
        settings.append([key, ", ".join(value) if isinstance(value, list) else str(value)])
    files: Table = [["Input", "File", "Reading options"]]
    files += [[i.name, i.source.path.name, json.dumps(i.source.options.texts())] for i in state.items if i.source]
    tables = {"Scores": score_table(state), "Wells": wells, "Inputs and seed": settings, "Files": files}
    if state.is_stale(state.scenario):
        notes.insert(0, "An input has changed since this result was built.")
    (folder / "report.html").write_text(report_html(state.scenario.name, ensemble, tables, notes), encoding="utf-8")


def _inert(cell: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip()[:1] in tuple("=+-@") else cell
