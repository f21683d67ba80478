"""What earlier releases wrote still opens, and a failed write leaves it whole."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import velostudio as vs
from velostudio.engine.progress import finish
from velostudio.project.storage import open_project, save_project

STORED = Path(__file__).parents[1] / "stored"


def test_a_version_1_project_and_its_result_open_whole_and_current(tmp_path):
    project = finish(open_project(STORED / "version1.velo"))
    for each in (project, finish(open_project(finish(save_project(project, tmp_path / "again.velo"))))):
        state = each.state
        assert [item.name for item in state.items] == ["Model", "Well 1", "Base run 1"]
        assert (state.scenario.seed, each.view, state.is_stale(state.scenario)) == (3, {"corender": True}, False)
        result = state.result(state.scenario)
        assert result.members.shape == (2, 24, 3, 4)
        np.testing.assert_array_equal(result.members[1, :12, 1, 1], 1505 + 20 * np.arange(12))
        np.testing.assert_allclose(result.members.mean(axis=0), result.mean, atol=0.01)


@pytest.mark.parametrize("name", ["result.h5", "mean.sgy", "mean.npy", "project.velo"])
def test_a_full_disk_leaves_the_earlier_file(tmp_path, monkeypatch, name):
    project = finish(open_project(shutil.copytree(STORED, tmp_path / "stored") / "version1.velo"))
    result, path = project.state.result(project.state.scenario), tmp_path / name
    path.write_text("earlier")

    def full(_):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(vs.InputError, match="No space left"):
        if name == "project.velo":
            finish(save_project(project, path))
        else:
            vs.save_result(result, path) if name == "result.h5" else vs.export(result, "mean", path)
    assert path.read_text() == "earlier" and not list(tmp_path.rglob(".*partial*"))
