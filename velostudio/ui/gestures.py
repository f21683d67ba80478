"""What the left button does on a slice.

A gesture is a generator. It starts at the press, is sent each pointer position, and is sent None at the release.
"""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Qt

from velostudio.project.editing import with_horizon_picks
from velostudio.project.overlays import WellTrack
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Grid
from velostudio.survey.horizon import Horizon
from velostudio.survey.well import Well
from velostudio.ui.section import Pointer, Z, axis_values

if TYPE_CHECKING:
    from velostudio.ui.slices import SlicePanel

Gesture = Generator[None, Pointer | None, None]
_GRAB_PIXELS = 7


def well_under(panel: "SlicePanel", pointer: Pointer) -> WellTrack | None:
    section = pointer.section
    for track in reversed(panel.tracks):
        if section.near_parts(track)[0]:
            offset = section.pixel_of(track.path[0]) - pointer.pixel
            if abs(offset.x()) <= _GRAB_PIXELS and (section.axis != Z or abs(offset.y()) <= _GRAB_PIXELS):
                return track
    return None


def is_on_prior_line(pointer: Pointer) -> bool:
    section = pointer.section
    first, step = axis_values(section.grid, Z)
    row = (section.prior_line.value() - first) / step
    return section.prior_line.isVisible() and abs(section.pixel_of([row, 0, 0]).y() - pointer.pixel.y()) <= _GRAB_PIXELS


def cursor_for(panel: "SlicePanel", pointer: Pointer) -> Qt.CursorShape:
    if panel.tool not in _EDITING:
        if is_on_prior_line(pointer):
            return Qt.CursorShape.SizeVerCursor
        if (track := well_under(panel, pointer)) and track.is_movable:
            return Qt.CursorShape.OpenHandCursor
    return Qt.CursorShape.ArrowCursor if panel.tool == "browse" else Qt.CursorShape.CrossCursor


def choose_gesture(panel: "SlicePanel", pointer: Pointer) -> Gesture | Iterator[None]:
    if panel.tool in _EDITING:
        return _EDITING[panel.tool](panel, pointer)
    if is_on_prior_line(pointer):
        return _drag_prior(panel, pointer)
    if track := well_under(panel, pointer):
        return _drag_well(panel, track, pointer)
    return _place_well(panel, pointer) if panel.tool == "well" else _move_cursor(panel, pointer)


def _world(grid: Grid, pointer: Pointer) -> tuple[float, float]:
    trace = pointer.index[1:]
    return float(grid.x[trace]), float(grid.y[trace])


def _move_cursor(panel: "SlicePanel", pointer: Pointer | None) -> Gesture:
    while pointer:
        panel.study.move_cursor(pointer.section.grid, pointer.index)
        pointer = yield


def _drag_prior(panel: "SlicePanel", start: Pointer) -> Gesture:
    grid, depth = start.section.grid, None
    while pointer := (yield):
        depth = float(grid.z[min(pointer.index[Z], grid.rows - 2)])
        for section in panel.sections:
            section.show_prior_depth(depth)
    if depth is not None:
        panel.study.configure(prior_depth=depth)


def _drag_well(panel: "SlicePanel", track: WellTrack, start: Pointer) -> Gesture:
    study = panel.study
    if start.erases:
        study.apply(study.state.without(track.item.id))
        return
    study.select(track.item.id)
    others, end = [other for other in panel.tracks if other is not track], None
    while track.is_movable and (pointer := (yield)):
        if end or (pointer.pixel - start.pixel).manhattanLength() > 3:
            end = pointer
            shift = np.r_[0, np.array(pointer.index[1:]) - track.path[0, 1:]]
            panel.show_marks([*others, replace(track, path=track.path + shift)])
    if end:
        panel.show_marks(panel.tracks)
        study.move_well(track.item, *_world(end.section.grid, end))


def _place_well(panel: "SlicePanel", pointer: Pointer) -> Iterator[None]:
    """A selected well that has no position takes the click; otherwise it makes a new one."""
    study, place = panel.study, _world(pointer.section.grid, pointer)
    if pointer.is_inside:
        placed = {track.item.id for track in panel.tracks}
        waiting = next(
            (item for item, _ in study.state.of_type(Well) if item.id == study.selected and item.id not in placed), None
        )
        if waiting:
            study.move_well(waiting, *place)
        else:
            study.select(study.pick_well(*place).id)
    yield


def _paint(panel: "SlicePanel", start: Pointer) -> Gesture:
    editor, section, last = panel.editor, start.section, start
    pointer: Pointer | None = start
    while pointer:
        editor.dab(section.grid, section.axis, last.position, pointer.position)
        last, pointer = pointer, (yield)
    stroke = editor.take_stroke()
    if start.erases:
        editor.select(section.grid, editor.selection_on(section.grid) - stroke)
    else:
        editor.stroke_finished.emit(stroke)


def _draw_polygon(panel: "SlicePanel", pointer: Pointer) -> Iterator[None]:
    """A click on the first corner closes it, and so does a second click on the last."""
    editor, section = panel.editor, pointer.section
    corners = [corner for corner in editor.corners if corner[section.axis] == pointer.position[section.axis]]
    ends = [corners[0], corners[-1]] if len(corners) > 2 else []
    if any((section.pixel_of(end) - pointer.pixel).manhattanLength() <= _GRAB_PIXELS for end in ends):
        editor.close_polygon(section.grid, section.axis)
    else:
        editor.add_corner(section.axis, pointer.position)
    yield


def _flood(panel: "SlicePanel", pointer: Pointer) -> Iterator[None]:
    panel.editor.flood(panel.editor.target().volume, pointer.index)
    yield


def _pick_horizon(panel: "SlicePanel", start: Pointer) -> Gesture:
    """Draws the selected horizon along a section, or starts a new one."""
    study, section, path = panel.study, start.section, [start.position]
    if section.axis == Z:
        raise InputError("Pick a horizon on an inline or a crossline.")
    while pointer := (yield):
        steps = int(abs(pointer.position - path[-1])[section.across]) + 2
        path += list(np.linspace(path[-1], pointer.position, steps + 1)[1:])
        section.show_selection([], None, path[:: 1 + len(path) // 40])
    horizons = {
        item.id: item for item, horizon in study.state.of_type(Horizon) if horizon.domain == section.grid.domain
    }
    if study.selected in horizons or not start.erases:
        state, item = with_horizon_picks(
            study.state, horizons.get(study.selected or ""), section.grid, np.array(path), start.erases
        )
        study.apply(state)
        study.select(item.id)


_EDITING: dict[str, Callable[["SlicePanel", Pointer], Gesture | Iterator[None]]] = {
    "brush": _paint,
    "polygon": _draw_polygon,
    "flood": _flood,
    "horizon": _pick_horizon,
}
