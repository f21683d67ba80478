"""An interpreter's day, from loading to the hand-over, with the mouse."""

import csv
import shlex

import numpy as np
import pytest
import segyio
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication
from samples import las_text, position_header, rotated_grid, write_segy

import velostudio as vs
from velostudio.cli.main import run


@pytest.fixture
def files(survey, tmp_path):
    """A coarse model on its own grid, a ragged image, a deviated well with a top, and a time horizon."""
    grid, truth = survey.grid, survey.truth.values
    coarse = rotated_grid((33, 18, 16), dz=40, degrees=0, bins=(50, 50), origin=451_650 + 6_780_900j)
    write_segy(
        tmp_path / "start.sgy",
        np.broadcast_to(
            np.interp(coarse.z, grid.z, survey.background.values.mean(axis=(1, 2)))[:, None, None], coarse.shape
        ),
        coarse,
    )
    write_segy(tmp_path / "image.sgy", survey.image.values, grid, traces=[t for t in np.ndindex(20, 28) if sum(t) > 2])
    for name, (y, x) in {"=A1": (5, 7), "B": (15, 20)}.items():
        header = position_header(name, grid.x[y, x], grid.y[y, x])
        (tmp_path / f"{name[-1]}.las").write_text(las_text(grid.z, {"VP.M/S": truth[:, y, x]}, header=header))
    (tmp_path / "path.csv").write_text("MD,Inc,Azi\n0,0,60\n600,0,60\n1260,5,60\n")
    (tmp_path / "tops.txt").write_text("Reservoir 1010\n")
    time = 2000 * (np.sum(20 / truth[:51], axis=0) - 10 / truth[0])
    np.savetxt(tmp_path / "reservoir.xyz", np.stack([grid.x.ravel(), grid.y.ravel(), time.ravel()], axis=1))
    return tmp_path


def load(user, files):
    user.drop(*(files / name for name in ("start.sgy", "image.sgy", "1.las", "B.las", "reservoir.xyz")))
    dialog = user.dialog()
    user.choose(dialog.editors["domain"], "time")
    user.confirm(dialog)
    user.wait_until_idle()
    user.item_menu("B", "Import settings")
    dialog = user.dialog()
    user.type_into(dialog.editors["deviation"], files / "path.csv")
    user.type_into(dialog.editors["tops"], files / "tops.txt")
    user.confirm(dialog)
    user.wait_until_idle()


def apply(user, operation):
    user.choose(user.window.edit_panel.operation, operation)
    user.click(user.window.edit_panel.apply_button)
    user.wait_until_idle()
    return user.item("start.sgy edit").data


def flood_water_and_salt(user):
    panel = user.open_tab("Edit")
    user.choose(user.window.slices.bar.chooser, "start.sgy")
    user.press_tool("horizon")
    user.drag_on(user.inline, (3.4, 9, 0), (3.4, 9, 15))
    user.button_menu(panel.select_button, "Between horizons")
    user.confirm(user.dialog())
    user.wait_until_idle()
    apply(user, "Flood water")
    user.button_menu(panel.select_button, "Nothing")
    user.press_tool("polygon")
    for _ in range(2):
        for corner in [(15.5, 4.5), (15.5, 8.5), (19.5, 8.5), (19.5, 4.5), (15.5, 4.5)]:
            user.click_on(user.inline, (corner[0], 0, corner[1]))
        user.wait_until_idle()
        for _ in range(3):
            user.bot.keyClick(user.inline, Qt.Key.Key_Left)
    model = apply(user, "Flood salt").read()
    assert (model[:4] == 1500).all()
    assert np.argwhere(model == 4500)[[0, -1]].tolist() == [[16, 6, 5], [19, 9, 8]]
    return model


def paint_and_smooth(user, flooded):
    panel = user.window.edit_panel
    user.press_tool("brush")
    user.choose(panel.operation, "Scale")
    user.drag_on(user.inline, (18, 3, 2), (18, 3, 7), (24, 3, 12))
    user.wait_until_idle()
    painted = user.item("start.sgy edit").data.read()
    assert painted[24, 3, 12] == pytest.approx(1.05 * flooded[24, 3, 12])
    user.press_tool("undo")
    np.testing.assert_array_equal(user.item("start.sgy edit").data.read(), flooded)
    user.button_menu(panel.select_button, "Everything")
    smoothed = apply(user, "Smooth").read()
    assert ((smoothed == 4500) == (flooded == 4500)).all()
    assert smoothed[15, 7, 6] == pytest.approx(smoothed[15, 15, 14], rel=0.05)
    user.button_menu(panel.select_button, "Nothing")


def test_the_day(user, files):
    window, source = user.window, (files / "start.sgy").read_bytes()
    load(user, files)
    assert "Synthetic" in [curve.name() for curve in user.open_tab("Well tie").traces.listDataItems()]
    paint_and_smooth(user, flood_water_and_salt(user))
    assert (files / "start.sgy").read_bytes() == source

    user.open_tab("Sample")
    base = user.run(members=6)
    salt = base.members[0] == 4500
    assert salt.sum() > 100
    assert (base.members[:, salt] == 4500).all()
    assert np.isnan(base.mean[:, 0, 0]).all()

    blind = user.open_tab("Blind wells")
    user.click(blind.button)
    user.wait(lambda: blind.table.rowCount() == 2)
    assert float(blind.table.item(1, 1).text()) > 1

    bar = window.run_panel.scenarios
    user.button_menu(bar.button, "Duplicate")
    user.type_into(window.run_panel.seed, 7)
    other = user.run(members=6)
    compare = user.open_tab("Compare")
    difference = compare.bars[1].scale
    assert difference.low == -difference.high
    assert np.nanmax(np.abs(base.mean - other.mean)) > 1
    assert user.open_tab("Scores").table.rowCount() == 2

    depth = user.open_tab("Depth uncertainty")
    assert depth.table.item(0, 0).text() == "B"
    assert abs(float(depth.table.item(0, 2).text())) < 100
    for title in ("Profile", "Line through wells", "Statistics", "Well tie"):
        assert not user.open_tab(title).message.isVisible()

    user.button_menu(bar.button, "Copy as a command")
    user.wait_until_idle()
    command = shlex.split(QApplication.clipboard().text())
    assert run([*command[1:-1], str(files / "again.h5")], None) == 0
    np.testing.assert_allclose(vs.read_result(files / "again.h5").members, other.members, atol=0.5)

    user.main_menu("File", "Write the hand-over")
    dialog = user.dialog()
    user.type_into(dialog.rows["New folder"], files / "out")
    user.confirm(dialog)
    user.wait_until_idle()
    with segyio.open(files / "out/velocity_p50.sgy") as file:
        assert file.tracecount == 20 * 28
    assert len(list(files.glob("out/*reservoir_depth_p*.irap"))) == 3
    assert [row[0] for row in csv.reader((files / "out/wells.csv").read_text("utf-8-sig").splitlines())] == [
        "Well",
        "'=A1",
        "B",
    ]
    assert (files / "out/report.html").read_text().count("data:image/png") == 2

    user.click(window.tree.viewport(), QPoint(20, user.row_point("B", 0).y()))
    user.wait(lambda: len(user.study.state.scenario.wells) == 1)
    assert bar.chooser.currentText().endswith("(stale)")
    assert not window.banner.isVisible()


def test_the_four_conditionings_and_a_sweep_run_from_the_queue(loaded, survey_files):
    user, bar = loaded, loaded.window.run_panel.scenarios
    user.drop(survey_files.well)
    user.wait_until_idle()
    user.study.configure(members=2)
    user.button_menu(bar.button, "Run the four")
    user.button_menu(bar.button, "Sweep")
    user.confirm(user.dialog())
    user.wait_until_idle()
    state = user.study.state
    errors = {s.name.removeprefix("Base: "): state.result(s).mean_absolute_error for s in state.scenarios[1:]}
    assert list(errors) == ["none", "well", "image", "both", "160 m", "300 m", "440 m", "600 m"]
    assert errors["both"] < errors["none"]


def test_a_model_from_nothing_flooded_and_resampled_in_one_region(user):
    user.main_menu("File", "New model")
    dialog = user.dialog()
    for title, count in (("Samples", 48), ("Inlines", 12), ("Crosslines", 16)):
        user.type_into(dialog.rows[title], count)
    user.confirm(dialog)
    user.wait_until_idle()
    user.press_tool("flood")
    user.click_on(user.inline, (25, 6, 8))
    user.wait_until_idle()
    user.button_menu(user.window.edit_panel.select_button, "Resample only")
    user.open_tab("Sample")
    changed = user.run(members=2).std.any(axis=(1, 2))
    assert np.flatnonzero(changed)[[0, -1]].tolist() == [13, 37]


def test_members_probabilities_and_feet(loaded, survey):
    user, bar = loaded, loaded.window.slices.bar
    ensemble = user.run(members=4)
    user.choose(bar.chooser, "Result: Member")
    user.click(bar.play)
    user.wait(lambda: user.window.slices.layer.title == "Member 2")
    user.click(bar.play)
    plain = user.inline.picture.image.copy()
    user.click(bar.corender, QPoint(8, bar.corender.height() // 2))
    assert (user.inline.picture.image != plain).any()
    user.choose(bar.chooser, "Result: Chance")
    np.testing.assert_allclose(user.window.slices.layer.volume.read(), (ensemble.members > 3000).mean(axis=0))
    for entry in ("Isosurface", "Cloud", "Display in feet"):
        user.main_menu("View", entry)
    user.wait_until_idle()
    user.wait(lambda: user.window.cubes.scenes[1].renderer.GetVolumes().GetNumberOfItems() == 1)
    assert user.window.run_panel.prior_depth.text() == "984.3 ft"
    user.drag_on(user.inline, (15, 10, 3), (9, 10, 3))
    assert user.study.state.scenario.prior_depth == 180
    assert "2,100 ft" in user.window.readout.text()
