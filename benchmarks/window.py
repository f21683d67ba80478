"""Time the window, on a display or under xvfb-run: window.py launch | first | steps | stalls | open | cycles"""

import gc
import itertools
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
from driving import application, new_window, pause, settle, wait, with_stall
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from rows import command, row, timed
from survey import located_grid

import velostudio as vs
from velostudio.formats.options import ReadOptions
from velostudio.project.exporting import Reshaping, export_cube
from velostudio.project.items import Item

LARGE = (384, 384, 384)


def median_milliseconds(act, count: int = 40) -> float:
    times = []
    for number in range(count):
        began = time.perf_counter()
        act(number)
        for _ in range(3):
            QApplication.processEvents()
        times.append(time.perf_counter() - began)
    return 1000 * float(np.median(times))


def survey_files(folder: Path, shape: tuple[int, int, int]) -> list[tuple[Path, ReadOptions]]:
    code = f"import pathlib, survey; survey.write_survey(pathlib.Path({str(folder)!r}), {shape})"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parent)
    return [(path, ReadOptions()) for path in sorted(folder.glob("*.sgy")) + sorted(folder.glob("*.las"))]


def launch(folder: Path) -> None:
    """From starting the process to the event loop's first turn with the window on screen."""
    code = (
        "import os; from PySide6.QtCore import QTimer; from PySide6.QtWidgets import QApplication as A; run = A.exec; "
        "A.exec = lambda _: (QTimer.singleShot(20, lambda: os._exit(0)), run()); import velostudio.__main__ as "
        "m; m.main()"
    )
    bare = "from PySide6.QtWidgets import *; a = QApplication([]); w = QWidget(); w.show(); a.processEvents()"
    ours, qt = (
        min(timed(lambda c=c: subprocess.run([sys.executable, "-c", c], check=True)) for _ in range(3))
        for c in (code, bare)
    )
    row("Launch", "Window", f"{ours:.2f} s", f"An empty Qt window: {qt:.2f} s")
    row("`--help`", "Command", f"{min(command('--help')[0] for _ in range(5)):.2f} s")


def steps(folder: Path) -> None:
    """A slice step across all linked views, and a brush dab, on 384 cubed."""
    import pyvista
    from pyvistaqt import QtInteractor

    window, grid = new_window(), located_grid(LARGE)
    cube = 1500 + 3000 * np.random.default_rng(0).random(LARGE, np.float32)
    window.study.add(Item("model", vs.Volume("model", grid, cube), is_velocity=True))
    window.study.keep_result("Base", vs.Ensemble(grid, cube[None], cube, cube, cube, cube, cube), "")
    pause(500)
    frames = itertools.count()
    window.cubes.view.GetRenderWindow().AddObserver("EndEvent", lambda *_: next(frames))
    for axis, name in enumerate(("depth", "inline", "crossline")):
        step = median_milliseconds(lambda n, axis=axis: window.study.move_slice(grid, axis, 100 + n))
        row(f"A step of the {name} slice in all views, 384³", "Window", f"{step:.0f} ms")
    assert next(frames) >= 120, "the 3D views were not redrawn at each step"
    window.choose_tool("brush")
    section = window.slices.sections[0]
    QTest.mousePress(section.viewport(), Qt.MouseButton.LeftButton, pos=section.pixel_of((100, 0, 50)).toPoint())
    dab = median_milliseconds(
        lambda n: QTest.mouseMove(section.viewport(), section.pixel_of((100 + 4 * n, 0, 50 + 6 * n)).toPoint())
    )
    assert not window.editor.stroke.is_empty
    row("A brush dab, 384³", "Window", f"{dab:.0f} ms")
    size = window.cubes.view.size()
    window.close()

    peer, mesh = QtInteractor(shape=(1, 3), multi_samples=0), pyvista.ImageData(dimensions=LARGE)
    mesh.point_data["values"] = cube.ravel()
    peer.resize(size)
    peer.show()

    def slice_and_add(number: int, normals: str = "y") -> None:
        for view, normal in itertools.product(range(3), normals):
            peer.subplot(0, view)
            peer.add_mesh(
                mesh.slice(normal, origin=(190, 100 + number, 190)), name=normal, render=False, show_scalar_bar=False
            )
        peer.render()

    slice_and_add(0, "xyz")
    row(
        "A slice step in the 3D views alone",
        "pyvista",
        "",
        f"`slice` and `add_mesh`: {median_milliseconds(slice_and_add, 8):.0f} ms",
    )
    peer.close()


def stalls(folder: Path) -> None:
    """The longest that the event loop waits during each job, on 384 cubed with an image and four wells."""
    wells = [file for file in survey_files(folder, (128, 128, 128)) if file[0].suffix == ".las"]
    files = [(folder / f"large {role}.sgy", ReadOptions()) for role in ("prior", "image")]
    for role, (path, _) in zip(("prior", "image"), files, strict=True):
        tiled = np.tile(vs.read_image(folder / f"{role}.sgy").read(), (3, 3, 3))
        vs.write_volume(vs.Volume(role, located_grid(LARGE), tiled), path)
    files, window = files + wells, new_window()

    def watch(title: str, act) -> None:
        row(f"{title.capitalize()}, 384³", "Window", with_stall(window, act))

    watch("loading", lambda: window.open_files(files))
    window.study.configure(members=2)
    watch("sampling", window.runner.run)
    watch(
        "export", lambda: window.tasks.start(export_cube(window.study.ensemble, "p10", folder / "p10.sgy", Reshaping()))
    )
    window.study.select(window.study.state.scenario.roles["prior"])
    smooth = vs.operations.Smooth(50, 100)
    watch(
        "editing",
        lambda: window.editor.apply(lambda v, r: vs.operations.edit(v, r, smooth), vs.regions.Region.everything(LARGE)),
    )
    window.close()


def first(folder: Path) -> None:
    """From Run to the first picture, the guide and the first member, on 128 cubed; then with another prior depth."""
    files, window = survey_files(folder, (128, 128, 128)), new_window()
    window.open_files(files)
    settle(window)
    study = window.study
    for title, depth in (("first run", 300), ("prior depth moved", 400)):
        study.configure(prior_depth=depth)
        window.runner.run()
        picture = wait(lambda: study.preview is not None)
        guide = wait(lambda: study.preview.notes)
        member = wait(lambda: len(study.preview))
        began = time.perf_counter()
        window.runner.cancel()
        stopped = time.perf_counter() - began + wait(lambda: not any(task.cancelled for task in window.tasks.running))
        times = f"picture {picture:.1f} s, guide {picture + guide:.1f} s, member {member:.1f} s later"
        row(f"128³, {title}", "Window", f"{times}, cancel {stopped:.2f} s")
        settle(window)
    window.close()


def open_large(folder: Path) -> None:
    """From dropping a 2 GB SEG-Y, which is in the page cache, to its slices on screen."""
    shape = (1000, 700, 700)
    line = np.random.default_rng(0).normal(size=(shape[0], 1, shape[2])).astype(np.float32)
    vs.write_volume(vs.Volume("noise", located_grid(shape), np.broadcast_to(line, shape)), folder / "large.sgy")
    window = new_window()
    window.open_files([(folder / "large.sgy", ReadOptions())])
    seconds = wait(lambda: all(section.picture.image is not None for section in window.slices.sections))
    row("First slices of a 2 GB SEG-Y", "Window", f"{seconds:.2f} s")
    window.close()


def cycles(folder: Path) -> None:
    """Open, run, cancel and close, 200 times."""
    files, window = survey_files(folder, (48, 24, 24)), new_window()
    for cycle in range(1, 201):
        window.open_files(files)
        settle(window)
        window.runner.run()
        wait(lambda cycle=cycle: window.study.preview is not None and (cycle % 2 or len(window.study.preview)))
        window.runner.cancel()
        window.close_study()
        settle(window)
        if cycle in (25, 175, 200):
            gc.collect()
            process = psutil.Process()
            row(
                f"After {cycle} cycles of open, run, cancel and close",
                "Window",
                f"{process.memory_info().rss / 1e6:.0f} MB",
            )
    window.close()


if __name__ == "__main__":
    named = {"launch": launch, "steps": steps, "stalls": stalls, "first": first, "open": open_large, "cycles": cycles}
    with application() as scratch:
        named[sys.argv[1]](scratch)
