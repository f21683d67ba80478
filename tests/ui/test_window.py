import shutil

import numpy as np
import pytest
import segyio
from driver import Driver
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QFileDialog
from samples import ramp, write_segy

from velostudio.project.autosave import autosaves


def test_load_pick_run_cancel_run_and_export(loaded, survey, tmp_path):
    user, truth, panel = loaded, survey.truth.values, loaded.window.run_panel
    assert user.role_text("truth") == "Prior, Reference ▾"
    user.drag_on(user.inline, (15, 10, 3), (9, 10, 3))
    assert panel.prior_depth.value() == 180
    user.press_tool("well")
    user.click_on(user.map, (32, 4, 5))
    user.drag_on(user.map, (32, 4, 5), (32, 6, 20))
    assert user.role_text("Well 1") == "Exact: truth.sgy ▾"

    user.type_into(panel.members, 2000)
    user.click(panel.run_button)
    user.wait(lambda: user.study.ensemble is not None and len(user.study.ensemble))
    user.click(panel.cancel_button)
    assert panel.run_button.isEnabled()
    assert 0 < len(user.study.ensemble) < 2000

    ensemble = user.run(members=3)
    assert len(ensemble) == 3
    assert (ensemble.members[:, :10] == truth[:10]).all()
    assert (ensemble.members[:, :, 6, 20] == truth[:, 6, 20]).all()
    assert [title.text() for title in user.window.cubes.titles] == ["Mean", "Standard deviation", "Absolute error"]

    user.export(tmp_path / "spread.sgy", "Standard deviation")
    with segyio.open(tmp_path / "spread.sgy") as file:
        np.testing.assert_array_equal(segyio.tools.cube(file).transpose(2, 0, 1), ensemble.std)
        np.testing.assert_array_equal(file.ilines, survey.grid.inlines)
        np.testing.assert_array_equal(file.samples, survey.grid.z)
        for byte, expected in ((181, survey.grid.x), (185, survey.grid.y)):
            np.testing.assert_allclose(file.attributes(byte)[:] / 100, expected.ravel(), atol=0.011, rtol=0)


def test_the_crosshair_is_shared_and_reads_the_value_under_one_colour_range(loaded, survey):
    user = loaded
    user.choose(user.window.slices.bar.chooser, "truth")
    scale = user.window.slices.bar.colour_bar.scale
    user.click_on(user.inline, (40, 10, 22))
    user.bot.keyClick(user.inline, Qt.Key.Key_Right)
    assert user.map.index == user.crossline.index == (40, 11, 22)
    assert "Inline 122     Crossline 2023     800 m" in user.window.readout.text()
    assert f"{survey.truth.values[40, 11, 22]:,.0f} m/s" in user.window.readout.text()
    assert user.window.slices.bar.colour_bar.scale == scale


def test_a_well_can_change_its_log_be_removed_and_come_back(loaded, survey_files):
    user = loaded
    user.drop(survey_files.background)
    user.wait_until_idle()
    user.press_tool("well")
    user.click_on(user.inline, (40, 10, 8))
    user.click(user.window.tree.viewport(), user.row_point("Well 1", 1))
    user.pick_from_menu("Log from background")
    assert user.role_text("Well 1") == "±5%: background.sgy ▾"
    user.click_on(user.map, (32, 10, 8), Qt.KeyboardModifier.ControlModifier)
    assert not user.study.state.wells
    user.press_tool("undo")
    assert len(user.study.state.scenario.wells) == 1


def test_planes_drag_and_cameras_turn_together_in_3d(loaded):
    user, cubes = loaded, loaded.window.cubes
    user.click(user.window.tree.viewport(), user.row_point("truth", 1))
    user.pick_from_menu("Reference")
    user.run(members=2)
    assert cubes.titles[2].text() == "Member 0"
    user.drag(cubes.view, user.point_in_3d(1, (32, 2, 25)), user.point_in_3d(1, (45, 2, 25)))
    assert user.map.index[0] == pytest.approx(45, abs=1)
    before = cubes.view.renderers[2].camera.position
    user.drag(cubes.view, QPointF(8, 8), QPointF(60, 20))
    assert cubes.view.renderers[2].camera.position == cubes.view.renderers[0].camera.position != before


def test_closing_during_a_run_keeps_the_study_and_its_finished_members(loaded, qtbot):
    loaded.type_into(loaded.window.run_panel.members, 2000)
    loaded.click(loaded.window.run_panel.run_button)
    loaded.wait(lambda: loaded.study.ensemble is not None and len(loaded.study.ensemble))
    assert loaded.window.close()
    assert not any(task.isRunning() for task in loaded.window.tasks.running)
    later = Driver(qtbot)
    later.click(later.window.welcome.restore_button)
    later.wait_until_idle()
    np.testing.assert_array_equal(later.study.ensemble.members, loaded.study.ensemble.members)
    later.window.close()


def test_a_change_is_saved_without_being_asked(loaded):
    loaded.type_into(loaded.window.run_panel.seed, 4321)
    loaded.bot.keyClick(loaded.window.run_panel.seed, Qt.Key.Key_Return)
    loaded.wait(lambda: any("4321" in path.read_text() for path in autosaves()))
    assert len(autosaves()) == 1


def test_a_project_asks_for_a_file_that_has_gone(user, tmp_path, monkeypatch):
    user.drop(write_segy(tmp_path / "v.sgy", ramp()))
    user.wait_until_idle()
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "study"), ""))
    user.press_tool("save")
    user.wait_until_idle()
    user.window.close_study()
    moved = (tmp_path / "v.sgy").rename(tmp_path / "renamed.sgy")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(moved), ""))
    user.drop(tmp_path / "study.velo")
    user.wait_until_idle()
    assert user.item("v.sgy").source.path == moved
    assert user.window.windowTitle().startswith("study")


def test_a_bad_file_is_reported_as_text_and_the_rest_still_open(user, survey_files, tmp_path):
    (tmp_path / "<b>bad.sgy").write_bytes(b"nonsense")
    user.drop(tmp_path / "<b>bad.sgy", survey_files.truth)
    user.wait_until_idle()
    assert "<b>bad.sgy: at 8 bytes" in user.window.banner.text.text()
    assert user.window.banner.text.textFormat() == Qt.TextFormat.PlainText
    assert len(user.study.state.items) == 1


def test_a_file_that_does_not_state_its_domain_is_asked_about(user, tmp_path):
    user.drop(write_segy(tmp_path / "v.sgy", ramp(), text="", lines=(9, 21)))
    dialog = user.dialog()
    assert not dialog.import_button.isEnabled()
    assert dialog.editors["inline_byte"].placeholderText() == "9"
    user.choose(dialog.editors["domain"], "depth")
    user.confirm(dialog)
    user.wait_until_idle()
    assert user.item("v.sgy").data.grid.z_step == 20


def test_export_never_replaces_a_source_or_an_unconfirmed_file(loaded, survey_files, tmp_path):
    (tmp_path / "old.sgy").write_text("earlier")
    loaded.press_tool("export")
    dialog = loaded.dialog()
    for path, message in ((survey_files.truth, "never changed"), (tmp_path / "old.sgy", "exists")):
        loaded.type_into(dialog.file, path)
        loaded.confirm(dialog)
        assert message in dialog.message.text()
    dialog.reject()


def test_the_empty_window_offers_a_demo_that_starts_sampling(user):
    user.click(user.window.welcome.demo_button)
    user.wait(lambda: user.study.ensemble is not None)
    assert user.window.cubes.titles[0].text() == "Guide"
    assert len(user.study.state.wells) == 3


def test_volve(user, shared, tmp_path):
    user.drop(shared / "segy/volve_migration_velocity_depth.sgy")
    dialog = user.dialog()
    assert "header says that these velocities are in time" in dialog.message.text()
    user.choose(dialog.editors["domain"], "depth")
    user.confirm(dialog)
    user.drop(shared / "segy/volve_depth_inline10117.sgy", shared / "wells/volve_15_9-F-1.las")
    user.wait_until_idle()
    user.item_menu("15/9-F-1", "Import settings")
    dialog = user.dialog()
    user.type_into(dialog.editors["deviation"], shared / "wells/volve_15_9-F-1_deviation.txt")
    user.confirm(dialog)
    user.wait_until_idle()
    assert user.role_text("volve_migration") == "Prior, Migration ▾"
    assert user.role_text("15/9-F-1") == "Outside survey"
    assert np.ptp(user.window.slices.tracks[0].path[:, 1:], axis=0).max() > 10
    ensemble = user.run(members=2)
    assert any("15/9-F-1" in note and "outside" in note for note in ensemble.notes)
    user.export(tmp_path / "mean.sgy")
    with segyio.open(tmp_path / "mean.sgy") as file:
        assert (file.tracecount, file.header[0][181]) == (202, 43648218)


def test_penobscot(user, shared):
    user.drop(shared / "segy/penobscot_xl1155.sgy")
    dialog = user.dialog()
    user.choose(dialog.editors["domain"], "time")
    user.confirm(dialog)
    user.drop(shared / "wells/penobscot_L-30.las")
    user.confirm(user.dialog())
    user.wait_until_idle()
    assert user.role_text("PENOBSCOT") == "Not placed"
    user.press_tool("well")
    user.click_on(user.crossline, (400, 177, 0))
    user.item_menu("PENOBSCOT", "Make a starting model")
    dialog = user.dialog()
    user.type_into(dialog.rows["Water depth"], 137.5)
    user.type_into(dialog.rows["Replacement velocity"], 1600)
    user.confirm(dialog)
    user.wait_until_idle()
    user.item_menu("penobscot_xl", "Convert")
    user.confirm(user.dialog())
    user.wait_until_idle()
    ensemble = user.run(members=1)
    assert ensemble.grid.domain == "depth"
    assert "ties the wells" in ensemble.notes[-1]


def test_a_large_volumes_slices_arrive_from_a_thread_and_are_the_same(loaded, monkeypatch):
    user = loaded
    user.run(members=3)
    user.study.set_view(corender=True)
    feeds = [section.feed for section in user.window.slices.sections]
    feeds += [feed for scene in user.window.cubes.scenes for feed in scene.feeds]

    def pictures(layer, largest):
        for limit in ("LARGEST_FIRST_READ", "LARGEST_READ_AT_ONCE"):
            monkeypatch.setattr(f"velostudio.ui.feed.{limit}", largest)
        user.study.set_view(layer=layer)
        user.click_on(user.inline, (3, 10, 2))
        user.click_on(user.inline, (61, 10, 27))
        waited = any(feed.is_waiting for feed in feeds)
        user.bot.wait(60)
        user.wait(lambda: not any(feed.is_waiting for feed in feeds))
        user.bot.wait(60)
        return waited, user.window.views.grab().toImage()

    for layer in (user.item("truth").id, "result:p90"):
        (waited, at_once), (waited_when_large, later) = pictures(layer, 10**9), pictures(layer, 0)
        assert (waited, waited_when_large) == (False, True)
        assert at_once == later


def test_a_run_that_was_killed_goes_on_from_its_members(loaded, qtbot, tmp_path, monkeypatch):
    first = loaded
    first.type_into(first.window.run_panel.members, 2000)
    first.window.keeper.flush()
    first.click(first.window.run_panel.run_button)
    first.wait(lambda: first.study.preview is not None and len(first.study.preview) >= 3)
    # What a kill would leave now.
    left, finished = shutil.copytree(first.study.path.parent, tmp_path / "left"), first.study.preview.members[:3]
    first.window.close()

    user = Driver(qtbot)
    user.drop(*left.glob("*.velo"))
    user.wait_until_idle()
    monkeypatch.setattr("velostudio.engine.running.job.sample_tile", None)
    np.testing.assert_array_equal(user.run(members=3).members, finished)
    user.window.close()


def test_members_are_cleared_once_their_result_is_saved(loaded):
    loaded.run(members=2)
    loaded.window.keeper.flush()
    assert [path.suffix for path in loaded.study.path.parent.glob("*.data/*")] == [".h5"]
