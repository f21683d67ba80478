"""The window's menus, toolbar and shortcuts."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QDoubleSpinBox, QMenu, QToolBar, QWidget

from velostudio.formats.options import ReadOptions
from velostudio.ui import theme, units
from velostudio.ui.dialogs import FormDialog

if TYPE_CHECKING:
    from velostudio.ui.window import Window

_TOOLS = {
    "browse": ("Browse", "V", "cursor-default-outline"),
    "well": ("Well", "P", "map-marker-plus-outline"),
    "horizon": ("Horizon", "H", "wave"),
    "brush": ("Brush", "B", "brush"),
    "polygon": ("Polygon", "G", "vector-polygon"),
    "flood": ("Flood", "F", "format-color-fill"),
}
_SWITCHES = {
    # Title, keys, icon and whether it starts on.
    "slices": ("Slices", "Ctrl+1", "view-column-outline", True),
    "pages": ("3D and QC", "Ctrl+2", "cube-outline", True),
    "isosurface": ("Isosurface of even chance above a velocity", "", "", False),
    "cloud": ("Cloud of high uncertainty", "", "", False),
}
_MOUSE = {
    "Click or drag on a slice": "Move the crosshair",
    "Drag the orange line": "Set the prior depth",
    "Drag a well; Ctrl+click it": "Move it; remove it",
    "Ctrl+drag with the brush or horizon tool": "Deselect; erase picks",
    "Wheel; middle-drag or Space+drag": "Zoom; pan",
    "Left, Right, PgUp, PgDn, X, Z": "Step the slice last clicked",
    "Drag a plane in 3D": "Move that slice",
    "Drag beside the planes, or Ctrl+drag": "Rotate",
}


class Commands:
    def __init__(self, window: "Window") -> None:
        self.window, study = window, window.study
        self.actions: dict[str, QAction] = {}
        self._icons: dict[str, str] = {}
        file, edit, view, help_ = (window.menuBar().addMenu(title) for title in ("&File", "&Edit", "&View", "&Help"))
        add = self._add
        add(file, "open", "&Open…", window.ask_for_files, "Ctrl+O", "folder-open-outline")
        add(file, "import", "Open with &settings…", partial(window.ask_for_files, ask=True), "Ctrl+Shift+O")
        self.recent = file.addMenu("Open &recent")
        self.recent.aboutToShow.connect(self._list_recent)
        add(file, "new", "&New model…", window.new_model, "Ctrl+N")
        add(file, "demo", "Open the &demo", window.open_demo)
        add(file, "elastic_demo", "Open the e&lastic demo", partial(window.open_demo, elastic=True))
        file.addSeparator()
        add(file, "save", "&Save", window.keeper.save_or_ask, "Ctrl+S", "content-save-outline")
        add(file, "save_as", "Save &as…", window.keeper.save_as, "Ctrl+Shift+S")
        add(file, "export", "&Export…", window.export_current, "Ctrl+E", "export")
        add(file, "handover", "Write the &hand-over…", window.hand_over, "Ctrl+Shift+E")
        file.addSeparator()
        add(file, "close", "&Close the study", window.close_study, "Ctrl+W")
        add(file, "quit", "&Quit", window.close, "Ctrl+Q")
        add(edit, "undo", "&Undo", study.undo, "Ctrl+Z", "undo")
        add(edit, "redo", "&Redo", study.redo, "Ctrl+Shift+Z", "redo")
        add(edit, "remove", "Re&move the selected item", window.remove_selected, "Del")
        edit.addSeparator()
        self.tools = QActionGroup(window)
        for tool, (title, keys, symbol) in _TOOLS.items():
            self.tools.addAction(add(edit, tool, title, partial(self._choose_tool, tool), keys, symbol)).setCheckable(
                True
            )
        self._last_tool = "well"
        add(edit, "swap", "Swap browsing and the last tool", self._swap_tool, "Esc")
        add(edit, "smaller", "Smaller brush", window.edit_panel.radius.stepDown, "[")
        add(edit, "larger", "Larger brush", window.edit_panel.radius.stepUp, "]")
        add(edit, "deselect", "Select nothing", window.editor.clear, "Ctrl+D")
        self.actions["browse"].setChecked(True)
        edit.addSeparator()
        add(edit, "run", "Run", window.run_panel.run_button.click, "F5")
        add(edit, "resources", "Memory and &cluster…", window.set_resources)
        for name, (title, keys, symbol, _) in _SWITCHES.items():
            add(view, name, title, partial(self._toggle, name), keys, symbol).setCheckable(True)
        add(view, "feet", "Display in feet", lambda: window.use_feet(self.actions["feet"].isChecked())).setCheckable(
            True
        )
        add(view, "reset", "&Fit", window.reset_views, "Ctrl+R", "fit-to-screen-outline")
        view.addSeparator()
        for name in theme.THEMES:
            add(view, name, f"{name.capitalize()} theme", partial(window.use_theme, name))
        add(help_, "shortcuts", "&Mouse and keys", self._show_shortcuts, "F1")
        self.exaggeration = QDoubleSpinBox(minimum=0.1, maximum=50, singleStep=0.5, decimals=1, prefix="Vertical ×")
        self.exaggeration.setKeyboardTracking(False)
        self.exaggeration.setToolTip("Vertical exaggeration of the 3D views")
        self.exaggeration.valueChanged.connect(lambda value: study.set_view(exaggeration=value))
        self.toolbar = self._toolbar(
            ["open", "save", "export"], ["undo", "redo"], [*_TOOLS], ["slices", "pages", "reset"]
        )
        for name in ("undo", "redo"):
            self.actions[name].setPriority(QAction.Priority.LowPriority)
        self.toolbar.addWidget(self.exaggeration)
        study.changed.connect(self.refresh)
        study.view_changed.connect(self.refresh)
        self.refresh()

    def _add(
        self, menu: QMenu, name: str, title: str, act: Callable[[], object], keys: str = "", symbol: str = ""
    ) -> QAction:
        action = self.actions[name] = menu.addAction(title)
        action.setShortcut(QKeySequence(keys))
        action.setToolTip(f"{action.iconText()} ({keys})")
        action.triggered.connect(lambda: act())
        if symbol:
            self._icons[name] = symbol
        return action

    def _toolbar(self, *groups: list[str]) -> QToolBar:
        toolbar = self.window.addToolBar("Tools")
        toolbar.setObjectName("tools")
        toolbar.setMovable(False)
        toolbar.setIconSize(QSize(18, 18))
        toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        toolbar.toggleViewAction().setVisible(False)
        for group in groups:
            toolbar.addActions([self.actions[name] for name in group])
            toolbar.addSeparator()
        return toolbar

    def _choose_tool(self, tool: str) -> None:
        self._last_tool = self._last_tool if tool == "browse" else tool
        self.window.choose_tool(tool)

    def _swap_tool(self) -> None:
        self.actions[self._last_tool if self.actions["browse"].isChecked() else "browse"].trigger()

    def _toggle(self, name: str) -> None:
        """Of the slices and the pages below them, one always stays."""
        other = {"slices": {"pages": True}, "pages": {"slices": True}}.get(name, {})
        self.window.study.set_view(**({name: True} if self.actions[name].isChecked() else {name: False, **other}))

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in self.window.settings.recent_files():
            self.recent.addAction(str(path).replace("&", "&&")).triggered.connect(partial(self._open_recent, path))

    def _open_recent(self, path: Path, *_: object) -> None:
        self.window.open_files([(path, ReadOptions())])

    def restyle(self) -> None:
        for name, symbol in self._icons.items():
            self.actions[name].setIcon(theme.icon(symbol))

    def refresh(self) -> None:
        study = self.window.study
        for name in ("save", "save_as", "export", "handover", "close", "reset", "run", *_TOOLS, *_SWITCHES):
            self.actions[name].setEnabled(bool(study.state.items))
        self.actions["undo"].setEnabled(study.can_undo)
        self.actions["redo"].setEnabled(study.can_redo)
        self.actions["remove"].setEnabled(study.selected is not None)
        for name, (*_, default) in _SWITCHES.items():
            self.actions[name].setChecked(study.view.get(name, default))
        self.actions["feet"].setChecked(units.Display.feet)
        with QSignalBlocker(self.exaggeration):
            self.exaggeration.setValue(study.view.get("exaggeration", 1.0))
        self.exaggeration.setEnabled(bool(study.state.items))

    def _show_shortcuts(self) -> None:
        keys = {a.shortcut().toString(): a.iconText() for a in self.actions.values() if not a.shortcut().isEmpty()}
        rows: dict[str, QWidget] = {name: theme.label(meaning, "muted") for name, meaning in (_MOUSE | keys).items()}
        dialog = FormDialog(self.window, "Mouse and keys", rows, lambda: None)
        dialog.form.setVerticalSpacing(2)
        dialog.show()
