"""Browse, edit and judge the files of large.py in the window: large_window.py FOLDER"""

import resource
import sys
from functools import partial
from pathlib import Path

import numpy as np
from driving import application, new_window, show_page, watched, with_stall
from rows import row

import velostudio as vs
from velostudio import operations, regions
from velostudio.formats.options import ReadOptions
from velostudio.project.items import Item


def browse(window) -> None:
    grid = window.study.state.grid
    for title, stride in (("Step", 1), ("Jump", 17)):
        moves = [partial(window.study.move_slice, grid, axis, 96 + stride * n) for axis in range(3) for n in range(9)]
        seconds, stalls = np.array([watched(window, move) for move in moves]).reshape(3, 9, 2)[:, 1:].T
        means = ", ".join(f"{1000 * mean:.0f}" for mean in seconds.mean(axis=0))
        row(f"{title} in depth, inline, crossline", "Window", f"{means} ms; longest stall {stalls.max():.0f} ms")


def edit(window) -> None:
    study, editor = window.study, window.editor
    study.select(study.state.scenario.roles["prior"])
    shape = editor.target().volume.grid.shape
    body = regions.brush(shape, (250, 400, 400), (300, 500, 600), (60, 100, 100))
    salt = partial(editor.apply, partial(operations.flood_and_lock, velocity=4500), body)
    row("Flood a salt body and lock it", "Window", with_stall(window, salt))
    row("Select by flood", "Window", with_stall(window, lambda: editor.flood(editor.target().volume, (200, 50, 50))))
    smooth = partial(operations.edit, operation=operations.Smooth(50, 100))
    row("Smooth it all", "Window", with_stall(window, lambda: editor.apply(smooth, regions.Region.everything(shape))))


def judge(window) -> None:
    grid = window.study.state.grid
    horizon = vs.Horizon.from_map("Top", 1200 + 100 * np.sin(grid.x / 2000), grid)
    top = Item("Top", vs.Horizon("Top", horizon.z, horizon.xy, domain="time"))
    window.study.add(top)
    window.study.give_role("reference", window.study.state.scenario.roles["prior"])
    for title in ("Depth uncertainty", "Statistics", "Well tie"):
        row(title, "Window", with_stall(window, partial(show_page, window, title)))


if __name__ == "__main__":
    with application():
        folder, window = Path(sys.argv[1]), new_window()
        files = [folder / name for name in ("image.sgy", "prior.sgy", "r.h5")] + sorted(folder.glob("*.las"))
        opening = partial(window.open_files, [(file, ReadOptions()) for file in files])
        row("Open two volumes, the wells and the result", "Window", with_stall(window, opening))
        for name, part in (("browsing", browse), ("judging", judge), ("editing", edit)):
            part(window)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
            row(f"Peak memory after {name}", "Window", f"{peak:.1f} GB")
        row("Save the edits and close", "Window", with_stall(window, window.close_study))
        window.close()
