"""Time each everyday job through the window, the command and Python, on a small and a large survey."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import invert
import numpy as np
import plain
from driving import application, new_window, show_page, watched
from rows import command, row, timed
from survey import read_request, write_survey

import velostudio as vs
from velostudio import operations, regions
from velostudio.engine.analysis.well_model import model_from_well
from velostudio.formats.options import ReadOptions
from velostudio.project.exporting import Reshaping, export_cube, export_volume
from velostudio.project.handover import write_handover
from velostudio.project.items import Item
from velostudio.project.scenarios import with_stacks
from velostudio.project.state import ELASTIC_ROLES, State
from velostudio.ui.tasks import single_step

SIZES, MEMBERS = [(64, 48, 48), (250, 300, 300)], 20
LARGEST_BUILT = 1_000_000


def write_ensemble(truth: vs.Volume, path: Path) -> None:
    """A result of the right size. Sampling one would take longer than all the rest."""
    cube, rng = truth.read(), np.random.default_rng(0)
    members = np.stack([cube * (1 + 0.02 * rng.standard_normal(cube.shape[1:], np.float32)) for _ in range(MEMBERS)])
    mean = members.mean(axis=0)
    vs.save_result(vs.Ensemble(truth.grid, members, mean, np.abs(members[0] - mean), mean, mean), path)


def write_stacks(folder: Path, shape: tuple[int, int, int]) -> tuple[list[object], vs.InvertRequest]:
    options, stacks, initial = invert.write_line(folder, shape)
    return [*options, "--members", 10], replace(invert.request_for(stacks, initial), members=10)


def as_state(request: vs.InvertRequest) -> State:
    stacks, initial = [Item("", stack.volume) for stack in request.stacks], [Item("", v) for v in request.initial]
    angles = {item.id: stack.angle for item, stack in zip(stacks, request.stacks, strict=True)}
    roles = {role: item.id for role, item in zip(ELASTIC_ROLES, initial, strict=True)}
    state = with_stacks(State((*stacks, *initial)), angles, dict.fromkeys(angles, invert.WAVELET.tolist()), roles)
    return state.configured(members=request.members)


def time_features(folder: Path, shape: tuple[int, int, int]) -> None:
    options, window = write_survey(folder, shape), new_window()
    study, model, result, well = window.study, folder / "prior.sgy", folder / "r.h5", folder / "W0.las"
    truth, image = vs.read_velocity(model), vs.read_image(folder / "image.sgy")
    write_ensemble(truth, result)
    ensemble, sgy, h5 = vs.read_result(result), folder / "out.sgy", folder / "out.h5"

    def report(what, in_window=None, arguments=None, in_python=None, baseline=None) -> None:
        times = {}
        if in_window:
            times["Window"] = "{:.2f} s (stall {:.0f} ms)".format(*watched(window, in_window))
        if arguments:
            times["command"] = f"{command(*arguments)[0]:.2f} s"
        if in_python:
            times["Python"] = f"{timed(in_python):.2f} s"
        beside = f"{baseline.func.__doc__}: {timed(baseline):.2f} s" if baseline else ""
        row(f"{what}, {' × '.join(map(str, shape))}", ", ".join(times), ", ".join(times.values()), beside)

    def opening(*paths):
        return partial(window.open_files, [(path, ReadOptions()) for path in paths])

    def task(work):
        return partial(window.tasks.start, work)

    report(
        "Open SEG-Y", opening(model), ["info", model], partial(vs.read_velocity, model), partial(plain.headers, model)
    )
    watched(window, opening(folder / "image.sgy", result, *sorted(folder.glob("*.las"))))
    study.give_role("reference", study.state.scenario.roles["prior"])
    report(
        "Convert to HDF5",
        task(export_volume(truth, h5, Reshaping(), True)),
        ["convert", model, h5],
        partial(vs.write_volume, truth, h5),
        partial(plain.to_hdf5, model, h5),
    )
    report(
        "Convert to time",
        task(export_volume(truth, sgy, Reshaping(step=8, to="time"), True)),
        ["convert", model, sgy, "--to", "time", "--resample", 8],
        partial(vs.write_volume, truth, sgy, to="time", step=8),
        partial(plain.to_time, model, sgy, 0.008),
    )
    report(
        "Export P90",
        task(export_cube(ensemble, "p90", sgy, Reshaping())),
        ["export", result, "p90", sgy],
        partial(vs.export, ensemble, "p90", sgy),
        partial(plain.percentile, result, sgy),
    )
    report(
        "Start from a well",
        task(single_step("", partial(model_from_well, vs.read_well(well), image, 100, 1800))),
        ["start", "--well", well, "--like", model, "--water-depth", 100, "--replacement-velocity", 1800, "-o", sgy],
    )
    report(
        "Score",
        partial(show_page, window, "Statistics"),
        in_python=partial(vs.score, ensemble, truth),
        baseline=partial(plain.scores, ensemble, truth),
    )
    times = np.full(shape[1:], 4.0 * shape[0])
    horizon = replace(vs.Horizon.from_map("Top", times, truth.grid), domain="time")
    np.savetxt(points := folder / "top.xyz", np.c_[horizon.xy, horizon.z], "%.2f")
    report(
        "Open a horizon",
        partial(window.open_files, [(points, ReadOptions(domain="time"))]),
        ["info", points],
        partial(vs.read_horizon, points),
        partial(plain.points, points),
    )
    report(
        "Depth-convert a horizon",
        partial(show_page, window, "Depth uncertainty"),
        in_python=partial(vs.horizon_depths, horizon, ensemble),
        baseline=partial(plain.depths, ensemble, times / 1000),
    )
    show_page(window, "3D")
    report("Write the hand-over", task(write_handover(study.state, folder / "hand-over")))
    study.select(study.state.scenario.roles["prior"])
    seed, everything = tuple(size // 3 for size in shape), regions.Region.everything(shape)
    report(
        "Select by flood",
        partial(window.editor.flood, truth, seed),
        in_python=partial(regions.flood, truth, seed, 150),
        baseline=partial(plain.flood, truth, seed, 150),
    )
    smooth = partial(operations.edit, operation=operations.Smooth(50, 100))
    report(
        "Smooth",
        partial(window.editor.apply, smooth, everything),
        in_python=partial(smooth, truth, everything),
        baseline=partial(plain.smooth, truth, (2.5, 4, 4)),
    )
    report("Save the project", partial(window.keeper.save, folder / "study.velo"))
    report("Open the project", opening(folder / "study.velo"))
    if np.prod(shape) <= LARGEST_BUILT:
        window.close_study()
        watched(window, opening(*sorted({*folder.glob("*.sgy"), *folder.glob("*.las")} - {sgy})))
        study.configure(members=10, prior_depth=300)
        request, options = read_request(folder, 10), [*options, "--members", 10]
        report("Build 10 members", window.runner.run, ["build", *options, "-o", h5], partial(vs.build, request))
        show_page(window, "Blind wells")
        blind = window.tabs.currentWidget().button.click
        report("Four blind wells", blind, ["blind", *options], partial(vs.blind, request))
        window.close_study()
        options, request = write_stacks(folder, shape)
        watched(window, partial(study.apply, as_state(request)))
        report("Invert for 10 members", window.runner.run, options, partial(vs.invert, request))
    window.close()


if __name__ == "__main__":
    with application() as scratch:
        for number, shape in enumerate(SIZES):
            (scratch / str(number)).mkdir()
            time_features(scratch / str(number), shape)
