"""An inversion, a published network and fine-tuning, by mouse and keyboard."""

import shlex

import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QFileDialog
from samples import bare_checkpoint, elastic_survey

import velostudio as vs
from velostudio.cli.main import run
from velostudio.engine.progress import finish
from velostudio.formats.wells import write_well
from velostudio.project.command import as_command
from velostudio.project.storage import open_project
from velostudio.ui.training_dialog import TrainingWindow


def test_from_stacks_to_a_crossplot_and_segy(user, tmp_path, monkeypatch):
    survey, window = elastic_survey((64, 1, 48)), user.window
    files = [tmp_path / name for name in ("near.sgy", "stack 14-24deg.sgy", "far.sgy")]
    for stack, file in zip(survey.request.stacks, files, strict=True):
        vs.write_volume(stack.volume, file)
    write_well(survey.well, tmp_path / "W.las")
    user.drop(*files, tmp_path / "W.las")
    user.wait_until_idle()
    user.button_menu(window.run_panel.scenarios.button, "Invert angle stacks")
    dialog = user.dialog()
    rows = list(dialog.stacks.values())
    assert [row.angle.value() for row in rows] == [10, 19, 30]
    user.type_into(rows[0].angle, 19)
    user.confirm(dialog)
    assert "same angle" in dialog.message.text()
    user.type_into(rows[0].angle, 8)
    user.confirm(dialog)
    assert user.role_text("near") == "Stack at 8° ▾"
    user.run(4)
    result = user.study.whole_result
    assert len(result) == 4 and "ties the stacks" in window.run_panel.notes.toPlainText()

    user.choose(window.slices.bar.quantity, "Density")
    assert window.slices.layer.scale.unit == "kg/m³"
    assert [layer.title for layer in window.cubes.shown][:2] == ["Density – Mean", "Density – Standard deviation"]
    assert "correlation is 0.9" in user.open_tab("Stacks").summary.text()
    assert "Shifted by +0 ms" in user.open_tab("Logs").summary.text()
    plot = user.open_tab("Crossplot").plot
    area = plot.getViewBox().sceneBoundingRect().adjusted(4, 4, -4, -4)
    middle = area.center().x()
    user.drag(
        plot.viewport(), area.topLeft(), QPointF(middle, area.top()), QPointF(middle, area.bottom()), area.bottomLeft()
    )
    chance, impedance = window.slices.layer.volume.read(), result.cube("impedance").read()
    assert impedance[chance == 1].mean() < impedance[chance == 0].mean()

    user.press_tool("export")
    dialog = user.dialog()
    user.choose(dialog.quantity, "Vs")
    user.type_into(dialog.file, tmp_path / "vs.sgy")
    user.confirm(dialog)
    user.wait_until_idle()
    np.testing.assert_array_equal(vs.read_image(tmp_path / "vs.sgy").read(), result.vs.mean)

    monkeypatch.chdir(tmp_path)
    state = user.study.state
    assert run(shlex.split(as_command(state, state.scenario, tmp_path))[1:], None) == 0
    np.testing.assert_allclose(vs.read_result("Base.h5").rho.members, result.rho.members, atol=1)

    user.type_into(window.run_panel.members, 2)
    user.button_menu(window.run_panel.scenarios.button, "Run all five methods")
    user.wait_until_idle()
    compare = user.open_tab("Compare")
    assert compare.first.count() == 6 and not compare.message.isVisible()
    window.keeper.flush()
    reopened = finish(open_project(user.study.path)).state
    assert not reopened.is_stale(reopened.scenarios[-1])
    np.testing.assert_array_equal(reopened.result(reopened.scenario).vs.members, result.vs.members)


def test_a_published_checkpoint_is_chosen_with_its_options(loaded, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(bare_checkpoint(tmp_path, "3d")), ""))
    bar = loaded.window.run_panel.network
    loaded.choose(bar.chooser, "From a file")
    loaded.click(bar.button)
    dialog = loaded.dialog()
    steps = next(widget for title, widget in dialog.rows.items() if title.startswith("Steps"))
    loaded.type_into(steps, "two")
    loaded.confirm(dialog)
    assert "whole number" in dialog.message.text()
    loaded.type_into(steps, 2)
    loaded.confirm(dialog)
    request = loaded.run(2).request
    assert (request["model"], request["steps"], bar.chooser.currentText()) == ("3d.pt", 2, "3d.pt")


def test_fine_tuning_runs_in_the_background_and_its_weights_are_then_used(loaded, tmp_path):
    loaded.choose(loaded.window.run_panel.network.chooser, "Fine-tune")
    dialog = loaded.dialog()
    for field, text in zip(dialog.rows.values(), (4, 2, 2, 2, tmp_path / "basin"), strict=True):
        loaded.type_into(field, text)
    loaded.confirm(dialog)
    loaded.wait_until_idle()
    training = loaded.window.findChild(TrainingWindow)
    assert training.status.text().startswith("Wrote") and not training.picture.pixmap().isNull()
    training.close()
    assert loaded.run(1).request["model"] == "basin.safetensors"


def test_a_quick_look_is_one_click_and_more_members_can_be_added(loaded, monkeypatch):
    monkeypatch.setattr("velostudio.project.scenarios._QUICK_TRACES", 8)
    loaded.click_on(loaded.map, (0, 18, 6))
    loaded.click(loaded.window.run_panel.quick_button)
    loaded.wait_until_idle()
    first = loaded.study.ensemble
    assert first.members.shape == (10, 64, 8, 8)
    assert first.grid.x[0, 0] == pytest.approx(loaded.study.state.grid.x[12, 2])
    np.testing.assert_array_equal(loaded.run(13).members[:10], first.members)
