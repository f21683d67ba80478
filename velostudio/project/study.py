"""The open study: its state, the history of it, and where the user is looking."""

from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from psygnal import Signal

from velostudio.project.items import Item, Pick, Source
from velostudio.project.state import State
from velostudio.survey.elastic import ElasticEnsemble
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.grid import Grid
from velostudio.survey.volume import Volume
from velostudio.survey.well import Well

Index = tuple[int, int, int]
_UNDO_STEPS = 200


@dataclass(frozen=True)
class Cursor:
    """A world position, so that it means the same on every grid. None stands for the middle."""

    xy: tuple[float, float] | None = None
    depth: float | None = None
    time: float | None = None

    def on(self, grid: Grid) -> Index:
        index = np.array(grid.shape) // 2
        z = self.depth if grid.domain == "depth" else self.time
        if z is not None:
            index[0] = round((z - grid.z_start) / grid.z_step)
        if self.xy is not None:
            inline, crossline, outside = grid.locate(*self.xy)
            if outside < max(grid.bins) * max(grid.live.shape):
                index[1:] = np.rint([inline, crossline])
        row, y, x = np.clip(index, 0, np.array(grid.shape) - 1).tolist()
        return row, y, x

    def moved(self, grid: Grid, index: Index) -> "Cursor":
        row, y, x = np.clip(index, 0, np.array(grid.shape) - 1)
        moved = replace(self, xy=(float(grid.x[y, x]), float(grid.y[y, x])))
        return (
            replace(moved, depth=float(grid.z[row]))
            if grid.domain == "depth"
            else replace(moved, time=float(grid.z[row]))
        )


class Study:
    changed = Signal()
    cursor_moved = Signal()
    view_changed = Signal()
    """Of `view`, `selected` or `preview`."""

    def __init__(self) -> None:
        self.state = State()
        self.cursor = Cursor()
        self.path: Path | None = None
        self.view: dict[str, Any] = {}
        """Whatever the window wants saved with the project."""
        self.preview: Ensemble | None = None
        """The run in progress."""
        self._previewed = ""
        self.selected: str | None = None
        self._undone: list[State] = []
        self._history: deque[State] = deque(maxlen=_UNDO_STEPS)

    def apply(self, state: State) -> None:
        """One step of undo."""
        if state != self.state:
            self._history.append(self.state)
            self._undone.clear()
            self._show(state)

    def reset(self, state: State, cursor: Cursor, view: dict[str, Any], path: Path | None) -> None:
        self._history.clear()
        self._undone.clear()
        self.cursor, self.view, self.path = cursor, view, path
        self._show(state)

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def undo(self) -> None:
        if self._history:
            self._undone.append(self.state)
            self._show(self._history.pop())

    def redo(self) -> None:
        if self._undone:
            self._history.append(self.state)
            self._show(self._undone.pop())

    def _show(self, state: State) -> None:
        self.state = state
        if self.selected not in {item.id for item in state.items}:
            self.selected = None
        self.changed.emit()

    def set_view(self, **changes: Any) -> None:
        self.view |= changes
        self.view_changed.emit()

    def select(self, item_id: str) -> None:
        """A selected volume goes on the slices, and a selected result in the 3D views."""
        self.selected, data = item_id, self.state.item(item_id).data
        if isinstance(data, Ensemble) and self.state.scenario.result != item_id:
            self.configure(result=item_id)
        self.set_view(**({"layer": item_id} if isinstance(data, Volume) else {}))

    def give_role(self, role: str, item_id: str | None) -> None:
        self.apply(self.state.with_role(role, item_id))

    def update_item(self, item: Item) -> None:
        self.apply(self.state.replacing(item))

    def add(self, *items: Item) -> None:
        state = self.state
        for item in items:
            state = state.adding(item)
        self.apply(state)

    def configure(self, **changes: Any) -> None:
        self.apply(self.state.configured(**changes))

    def move_cursor(self, grid: Grid, index: Index) -> None:
        cursor = self.cursor.moved(grid, index)
        if cursor != self.cursor:
            self.cursor = cursor
            self.cursor_moved.emit()

    def move_slice(self, grid: Grid, axis: int, position: int) -> None:
        row, y, x = (position if each == axis else now for each, now in enumerate(self.cursor.on(grid)))
        self.move_cursor(grid, (row, y, x))

    def pick_well(self, x: float, y: float) -> Item:
        item = Item(self.state.unused_name("Well"), Pick(x, y, self.state.default_log_source()))
        self.state.well(item)
        self.add(item)
        return item

    def move_well(self, item: Item, x: float, y: float) -> None:
        if isinstance(item.data, Well):
            source = item.source and Source(
                item.source.path, replace(item.source.options, x=x, y=y, inline=None, crossline=None)
            )
            item = replace(item, data=item.data.moved_to(x, y), source=source)
        elif isinstance(item.data, Pick):
            item = replace(item, data=replace(item.data, x=x, y=y))
            self.state.well(item)
        self.update_item(item)

    def show_preview(self, scenario_name: str, ensemble: Ensemble | None) -> None:
        self.preview, self._previewed = ensemble, scenario_name
        self.view_changed.emit()

    def keep_result(self, scenario_name: str, ensemble: Ensemble, built_from: str) -> None:
        """It is no step of undo, so that undoing a pick cannot lose it. Earlier results stay until they are removed."""
        item = Item(self.state.unused_name(f"{scenario_name} run"), ensemble, built_from=built_from)

        def with_result(state: State) -> State:
            scenarios = tuple(replace(s, result=item.id) if s.name == scenario_name else s for s in state.scenarios)
            return State((*state.items, item), scenarios, state.current)

        self._history = deque(map(with_result, self._history), _UNDO_STEPS)
        self._undone = list(map(with_result, self._undone))
        self.preview = None
        self._show(with_result(self.state))

    @property
    def ensemble(self) -> Ensemble | None:
        """The quantity on show of `whole_result`."""
        return self.on_show(self.whole_result)

    @property
    def whole_result(self) -> Ensemble | None:
        """The current scenario's: the run in progress, or else its result."""
        running = self.preview is not None and self._previewed == self.state.scenario.name
        return self.preview if running else self.state.result(self.state.scenario)

    def on_show(self, result: Ensemble | None) -> Ensemble | None:
        return result.quantities[self.view.get("quantity", "vp")] if isinstance(result, ElasticEnsemble) else result
