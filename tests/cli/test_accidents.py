"""A real kill, and a real refusal by the system, in the middle of each kind of write."""

import signal
import subprocess
import sys

import pytest

import velostudio as vs

pytest.importorskip("resource")

# Past the limit on a file's size, the system either fails the write as a full disk does, or kills the process there.
WRITER = """
import resource, signal, sys
from pathlib import Path
import velostudio as vs
from velostudio.cli.main import run
from velostudio.engine.progress import finish
from velostudio.project.items import Item
from velostudio.project.state import State
from velostudio.project.storage import Project, save_project
from velostudio.project.study import Cursor

accident, source, output = sys.argv[1:]
result = vs.read_result(source)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL if accident == "kill" else signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
if accident != "none":
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
try:
    if output.endswith(".velo"):
        finish(save_project(Project(State((Item("run", result),)), Cursor(), {}), Path(output)))
    elif output.endswith("result.h5"):
        vs.save_result(result, output)
    else:
        sys.exit(run(["export", source, "p10", output], None))
except vs.InputError as error:
    print(error, file=sys.stderr)
    sys.exit(2)
"""


@pytest.fixture(scope="module")
def source(survey, tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "source.h5"
    vs.save_result(vs.build(vs.BuildRequest(survey.truth, 220, members=2)), path)
    return path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["result.h5", "p10.sgy", "p10.h5", "p10.npy", "p10.vts", "p10.vtk", "study.velo"])
def test_earlier_files_stay_whole_and_nothing_is_left_behind(source, tmp_path, name):
    def write(accident):
        words = [sys.executable, "-B", "-c", WRITER, accident, source, tmp_path / name]
        return subprocess.run(words, capture_output=True, text=True)

    assert write("none").returncode == 0
    earlier = contents(tmp_path)
    assert write("kill").returncode == -signal.SIGXFSZ
    assert earlier.items() < contents(tmp_path).items()
    refused = write("full")
    assert refused.returncode == 2 and refused.stderr.count("\n") == 1, refused.stderr
    assert "cannot write it" in refused.stderr
    assert earlier.items() <= contents(tmp_path).items()
    assert write("none").returncode == 0
    assert len(contents(tmp_path)) == len(earlier)
