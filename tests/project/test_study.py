import json
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import velostudio as vs
from velostudio.cli.main import run
from velostudio.engine.progress import finish
from velostudio.formats.options import ReadOptions
from velostudio.project.command import as_command
from velostudio.project.editing import with_edited, with_horizon_picks
from velostudio.project.handover import write_handover
from velostudio.project.items import Item, read_items
from velostudio.project.storage import MissingFileError, Project, data_folder, open_project, save_project
from velostudio.project.study import Study


@pytest.fixture
def folder(survey_files, tmp_path):
    return shutil.copytree(survey_files.truth.parent, tmp_path / "survey")


@pytest.fixture
def study(folder, survey):
    study = Study()
    for name in ("truth.sgy", "image.sgy", "background.sgy"):
        study.add(*read_items(folder / name, ReadOptions()))
    (folder / "tops.txt").write_text("Top A 400\n")
    study.add(*read_items(folder / "W1.las", ReadOptions(error=0.01, tops=str(folder / "tops.txt"))))
    study.pick_well(survey.grid.x[3, 3], survey.grid.y[3, 3])
    return study


def add_result(study, survey):
    members = np.stack([survey.truth.values, survey.background.values])
    ensemble = vs.Ensemble(survey.grid, members, members.mean(axis=0), members.std(axis=0), *members)
    study.keep_result("Base", ensemble, study.state.signature(study.state.scenario))
    return members


def save(study, path):
    return finish(save_project(Project(study.state, study.cursor, study.view), path))


def test_roles_follow_names_and_contents(study):
    state = study.state
    roles = {role: state.item(held).name for role, held in state.scenario.roles.items()}
    assert roles == {
        "prior": "truth.sgy",
        "reference": "truth.sgy",
        "image": "image.sgy",
        "background": "background.sgy",
    }
    assert state.scenario.prior_depth == 300


def test_a_picked_log_is_exact_only_from_a_detailed_reference(study, survey):
    pick = study.state.wells[-1]
    assert study.state.well(pick).error == 0
    np.testing.assert_array_equal(study.state.well(pick).vp, survey.truth.values[:, 3, 3])
    smooth = study.state.scenario.roles["background"]
    study.give_role("reference", smooth)
    assert study.state.well(replace(pick, data=replace(pick.data, log_from=smooth))).error > 0


def test_a_result_is_stale_while_an_input_differs(study, survey):
    add_result(study, survey)
    assert not study.state.is_stale(study.state.scenario)
    study.move_well(study.state.wells[-1], survey.grid.x[4, 4], survey.grid.y[4, 4])
    assert study.state.is_stale(study.state.scenario)
    study.undo()
    assert not study.state.is_stale(study.state.scenario)
    study.redo()
    assert study.state.is_stale(study.state.scenario)


def test_removing_a_volume_takes_its_roles_and_its_picked_wells(study):
    state = study.state.without(study.state.scenario.roles["prior"])
    assert set(state.scenario.roles) == {"image", "background"}
    assert [state.item(well).name for well in state.scenario.wells] == ["W1"]


def test_a_project_reopens_whole_after_being_moved_with_its_data(study, survey, folder, tmp_path):
    study.add(Item("made here", survey.background, is_velocity=True))
    members = add_result(study, survey)
    study.move_cursor(survey.grid, (5, 6, 7))
    study.set_view(exaggeration=2.5)
    save(study, folder / "study.velo")
    project = finish(open_project(folder.rename(tmp_path / "moved") / "study.velo"))
    state = project.state
    assert (state.scenarios, project.cursor, project.view) == (study.state.scenarios, study.cursor, study.view)
    assert [(item.name, item.fingerprint) for item in state.items] == [
        (item.name, item.fingerprint) for item in study.state.items
    ]
    assert (state.wells[0].data.error, state.wells[0].data.tops) == (0.01, {"Top A": 400})
    np.testing.assert_array_equal(state.result(state.scenario).members, members)
    assert not state.is_stale(state.scenario)


def test_a_missing_file_is_named_and_finding_one_finds_its_neighbours(study, folder, tmp_path):
    path = save(study, tmp_path / "study.velo")
    moved = folder.rename(tmp_path / "elsewhere")
    with pytest.raises(MissingFileError, match=r"truth\.sgy") as missing:
        finish(open_project(path))
    assert len(finish(open_project(path, {missing.value.path: moved / "truth.sgy"})).state.items) == 5


def test_a_removed_results_file_goes_and_the_users_own_files_stay(study, survey, tmp_path):
    add_result(study, survey)
    path = save(study, tmp_path / "study.velo")
    (data_folder(path) / "mine.h5").write_text("mine")
    study.apply(study.state.without(study.state.scenario.result))
    save(study, path)
    assert [file.name for file in data_folder(path).iterdir()] == ["mine.h5"]


KILLED_SAVE = """
import os, sys
from dataclasses import replace
from pathlib import Path
from velostudio.engine.progress import finish
from velostudio.project.storage import open_project, save_project
project = finish(open_project(Path(sys.argv[1])))
old = project.state.items[-1]
state = project.state.without(old.id).adding(replace(old, id="0" * 12))
for step in save_project(replace(project, state=state), Path(sys.argv[1])):
    os._exit(9)
"""


def test_a_kill_during_a_save_loses_nothing_that_was_saved(study, survey, tmp_path):
    members = add_result(study, survey)
    path = save(study, tmp_path / "study.velo")
    assert subprocess.run([sys.executable, "-c", KILLED_SAVE, path]).returncode == 9
    state = finish(open_project(path)).state
    np.testing.assert_array_equal(state.result(state.scenario).members, members)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"velostudio_project": 99}, "newer"), ({"items": []}, "damaged"), ({"current": 4}, "damaged")],
)
def test_a_project_that_cannot_be_opened_says_why(study, tmp_path, change, cause):
    path = save(study, tmp_path / "study.velo")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(vs.InputError, match=cause):
        finish(open_project(path))


def test_undoing_a_pick_does_not_lose_a_later_result(study, survey):
    add_result(study, survey)
    study.undo()
    assert len(study.state.wells) == 1
    assert len(study.ensemble) == 2


def test_edits_locks_horizons_and_scenarios_are_saved(study, survey, tmp_path):
    prior = study.state.item(study.state.scenario.roles["prior"])
    body = vs.regions.brush(survey.grid.shape, (40, 9, 9), (40, 9, 12), (3, 3, 3))
    state, _ = with_edited(study.state.duplicated("Salt"), prior, vs.operations.flood_and_lock(prior.data, body, 4500))
    state, horizon = with_horizon_picks(state, None, survey.grid, np.array([[20.0, 3, 3], [24, 3, 20]]), erase=False)
    study.apply(state.configured(prior_horizon=horizon.id))
    add_result(study, survey)
    reopened = finish(open_project(save(study, tmp_path / "study.velo"))).state
    assert [s.roles["prior"] == s.roles["reference"] for s in reopened.scenarios] == [True, False]
    assert reopened.signature(reopened.scenario) == study.state.signature(study.state.scenario)
    before, after = (each.request(each.scenario).prior for each in (study.state, reopened))
    np.testing.assert_array_equal(after.read(), before.read())
    np.testing.assert_array_equal(after.locks[:], before.locks[:])
    assert after.locks[40, 9, 9] and after.locks[24, 0, 25] and not after.locks[25, 0, 25]


def test_a_scenario_with_picks_reruns_from_its_command(study, survey, tmp_path):
    study.pick_well(survey.grid.x[15, 20], survey.grid.y[15, 20])
    pick = study.state.wells[-1]
    study.update_item(
        replace(pick, name="$(odd) 'name'", data=replace(pick.data, log_from=study.state.scenario.roles["background"]))
    )
    study.configure(members=2, seed=5)
    words = shlex.split(as_command(study.state, study.state.scenario, tmp_path / "inputs"))
    assert run([*words[1:-1], str(tmp_path / "again.h5")], None) == 0
    direct = vs.build(study.state.request(study.state.scenario))
    assert np.abs(vs.read_result(tmp_path / "again.h5").members - direct.members).mean() < 2


def test_the_report_keeps_names_as_text_and_a_stopped_hand_over_leaves_nothing(study, survey, tmp_path):
    study.update_item(replace(study.state.wells[-1], name="<script>x</script>"))
    add_result(study, survey)
    stopped = write_handover(study.state, tmp_path / "out")
    next(stopped)
    stopped.close()
    assert [path.name for path in tmp_path.iterdir()] == ["survey"]
    report = (finish(write_handover(study.state, tmp_path / "out")) / "report.html").read_text()
    assert "&lt;script&gt;x" in report
    assert "<script" not in report and "http" not in re.sub(r'src="data:[^"]*"', "", report)


def test_editing_a_duplicate_leaves_the_first_scenarios_model_alone(study):
    everything, prior = (
        vs.regions.Region.everything((64, 20, 28)),
        study.state.item(study.state.scenario.roles["prior"]),
    )
    state, first = with_edited(
        study.state, prior, vs.operations.edit(prior.data, everything, vs.operations.Gradient(2000))
    )
    state, _ = with_edited(
        state.duplicated("Faster"), first, vs.operations.edit(first.data, everything, vs.operations.Scale(1.5))
    )
    assert [state.request(scenario).prior.read((9, 9, 9)) for scenario in state.scenarios] == [2000, 3000]
