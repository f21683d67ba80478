import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import velostudio as vs
from velostudio.engine.progress import finish
from velostudio.formats.options import ReadOptions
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
    ensemble = vs.Ensemble(survey.grid, members, members.mean(axis=0), members.std(axis=0), members[0])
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
    study.undo()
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
