"""The study's items, each with its role."""

import html
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPoint, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QMenu, QTreeWidget, QTreeWidgetItem

from velostudio.project.items import Item, Pick
from velostudio.project.overlays import well_problem
from velostudio.project.state import ELASTIC_ROLES, ROLES
from velostudio.project.study import Study
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.errors import InputError
from velostudio.survey.horizon import Horizon
from velostudio.survey.volume import Volume
from velostudio.survey.well import Well
from velostudio.ui import theme

_ID = Qt.ItemDataRole.UserRole
_GROUPS = {"Volumes": (Volume,), "Wells": (Well, Pick), "Horizons": (Horizon,), "Results": (Ensemble,)}
_SHORT_ROLES = {**ROLES, "background": "Migration"}


def _trust(error: float) -> str:
    return f"±{100 * error:g}%" if error else "Exact"


class DataTree(QTreeWidget):
    """Actions that need a dialog are asked of the window, by name."""

    action_wanted = Signal(str, object)

    def __init__(self, study: Study) -> None:
        super().__init__()
        self.study = study
        self.rows: dict[str, QTreeWidgetItem] = {}
        self.setHeaderLabels(["Data", "Role"])
        self.setIndentation(10)
        self.setRootIsDecorated(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._open_menu)
        self.itemClicked.connect(self._clicked)
        self.itemDoubleClicked.connect(self._double_clicked)
        # Queued, because the change rebuilds the row that is being ticked.
        self._ticked.connect(self._tick, Qt.ConnectionType.QueuedConnection)
        self.itemChanged.connect(self._note_tick)
        study.changed.connect(self.refresh)
        study.view_changed.connect(self._show_selection)

    _ticked = Signal(str, bool)

    def refresh(self) -> None:
        scroll = self.verticalScrollBar().value()
        with QSignalBlocker(self):
            self.clear()
            self.rows = {}
            for title, kinds in _GROUPS.items():
                if items := [item for item in self.study.state.items if isinstance(item.data, kinds)]:
                    group = QTreeWidgetItem(self, [title])
                    group.setFlags(Qt.ItemFlag.ItemIsEnabled)
                    group.setForeground(0, QColor(theme.current().muted))
                    self.rows |= {item.id: self._add_row(group, item) for item in items}
            self.expandAll()
        self._show_selection()
        self.verticalScrollBar().setValue(scroll)

    def _show_selection(self) -> None:
        for item_id, row in self.rows.items():
            row.setSelected(item_id == self.study.selected)

    def _add_row(self, group: QTreeWidgetItem, item: Item) -> QTreeWidgetItem:
        role, detail, warning = self._describe(item)
        row = QTreeWidgetItem(group, [item.name, role])
        row.setData(0, _ID, item.id)
        row.setForeground(1, QColor(theme.current().warning if warning else theme.current().text))
        for column in (0, 1):
            row.setToolTip(column, f"<b>{html.escape(item.name)}</b><br>{html.escape(detail)}")
        if isinstance(item.data, Well | Pick):
            used = item.id in self.study.state.scenario.wells
            row.setCheckState(0, Qt.CheckState.Checked if used else Qt.CheckState.Unchecked)
        elif isinstance(item.data, Horizon):
            hidden = item.id in self.study.view.get("hidden", ())
            row.setCheckState(0, Qt.CheckState.Unchecked if hidden else Qt.CheckState.Checked)
        return row

    def _describe(self, item: Item) -> tuple[str, str, bool]:
        """The role column's text, a longer account, and whether it needs attention."""
        state = self.study.state
        match item.data:
            case Volume(grid=grid) if state.scenario.stacks:
                roles = [title for role, title in ELASTIC_ROLES.items() if state.scenario.roles.get(role) == item.id]
                roles += [f"Stack at {state.scenario.stacks[item.id]:g}°"] if item.id in state.scenario.stacks else []
                return f"{', '.join(roles) or 'None'} ▾", f"{' × '.join(map(str, grid.shape))}, in {grid.domain}", False
            case Volume(grid=grid):
                roles = [title for role, title in _SHORT_ROLES.items() if state.scenario.roles.get(role) == item.id]
                text = f"{', '.join(roles) or 'None'}{' (time)' if grid.domain == 'time' else ''} ▾"
                return text, f"{' × '.join(map(str, grid.shape))}, in {grid.domain}", grid.domain != "depth"
            case Pick(log_from=source_id):
                source = state.item(source_id).name
                try:
                    error = state.well(item).error
                except InputError as refusal:
                    return "No log here ▾", str(refusal), True
                why = "It is not a detailed reference, so the log is approximate." if error else "It holds exactly."
                return f"{_trust(error)}: {source} ▾", f"The log is from {source}. {why}", False
            case Well() as well:
                if problem := well_problem(well, state.grid) if state.grid else None:
                    return *problem, True
                return (
                    "Tie" if state.scenario.stacks else f"{_trust(well.error)}: own log",
                    f"From {well.extent}",
                    False,
                )
            case Horizon() as horizon:
                return (horizon.domain or "").capitalize(), f"{len(horizon.z):,} points", False
            case Ensemble() as ensemble:
                stale = any(scenario.result == item.id and state.is_stale(scenario) for scenario in state.scenarios)
                count = f"{len(ensemble)} member{'s' * (len(ensemble) != 1)}"
                return (
                    count + ", stale" * stale,
                    "An input has changed since this ran." if stale else " ".join(ensemble.notes),
                    stale,
                )

    def _item(self, row: QTreeWidgetItem | None) -> Item | None:
        return self.study.state.item(row.data(0, _ID)) if row and row.data(0, _ID) else None

    def _clicked(self, row: QTreeWidgetItem, column: int) -> None:
        if item := self._item(row):
            below = self.visualRect(self.indexFromItem(row, 1)).bottomLeft()
            self.study.select(item.id)
            if column == 1 and isinstance(item.data, Volume | Pick):
                self._show_menu(item, below, roles_only=True)

    def _double_clicked(self, row: QTreeWidgetItem) -> None:
        if (item := self._item(row)) and item.source and not isinstance(item.data, Ensemble):
            self.action_wanted.emit("settings", item)

    def _note_tick(self, row: QTreeWidgetItem) -> None:
        self._ticked.emit(row.data(0, _ID), row.checkState(0) == Qt.CheckState.Checked)

    def _tick(self, item_id: str, used: bool) -> None:
        """A ticked well is used in the run, and a ticked horizon is drawn."""
        if isinstance(self.study.state.item(item_id).data, Horizon):
            self.study.set_view(
                hidden=sorted({*self.study.view.get("hidden", ()), item_id} - {item_id if used else None})
            )
            return
        others = tuple(well for well in self.study.state.scenario.wells if well != item_id)
        self.study.configure(wells=(*others, item_id) if used else others)

    def _open_menu(self, point: QPoint) -> None:
        if item := self._item(self.itemAt(point)):
            self._show_menu(item, point, roles_only=False)

    def _show_menu(self, item: Item, point: QPoint, roles_only: bool) -> None:
        study, state, menu = self.study, self.study.state, QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

        def offer(text: str, act: Callable[[], object], checked: bool | None = None) -> None:
            action = menu.addAction(text.replace("&", "&&"))
            action.setCheckable(checked is not None)
            action.setChecked(bool(checked))
            action.triggered.connect(lambda: act())

        if isinstance(item.data, Volume):
            for role, title in ROLES.items():
                held = state.scenario.roles.get(role) == item.id
                if (item.is_velocity or role == "image") and not state.scenario.stacks:
                    offer(title, partial(study.give_role, role, None if held else item.id), held)
            if item.data.grid.domain == "time":
                offer("Invert angle stacks…", partial(self.action_wanted.emit, "stacks", item))
        elif isinstance(item.data, Pick):
            for source, volume in state.of_type(Volume):
                if source.is_velocity and volume.grid.domain == "depth":
                    changed = replace(item, data=replace(item.data, log_from=source.id))
                    offer(
                        f"Log from {source.name}", partial(study.update_item, changed), source.id == item.data.log_from
                    )
        if not roles_only:
            menu.addSeparator()
            actions = {
                "settings": ("Import settings…", item.source and not isinstance(item.data, Ensemble)),
                "convert": ("Convert between time and depth…", isinstance(item.data, Volume)),
                "start": ("Make a starting model…", isinstance(item.data, Well)),
                "export": ("Export…", True),
                "remove": ("Remove", True),
            }
            for name, (text, applies) in actions.items():
                if applies:
                    offer(text, partial(self.action_wanted.emit, name, item))
        menu.popup(self.viewport().mapToGlobal(point))
