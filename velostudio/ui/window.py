"""The main window, which wires the panels to one study."""

import gc
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QFileDialog,
    QMainWindow,
    QSplitter,
    QStackedWidget,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from velostudio.engine.progress import Progress
from velostudio.formats.kinds import PROJECT_SUFFIX
from velostudio.formats.options import ReadOptions
from velostudio.project.autosave import autosaves
from velostudio.project.demo import demo_state, elastic_demo_state
from velostudio.project.items import Item
from velostudio.project.state import State
from velostudio.project.study import Cursor, Study
from velostudio.survey.elastic import ElasticEnsemble
from velostudio.survey.errors import InputError
from velostudio.ui import derived, theme, units
from velostudio.ui.banner import Banner
from velostudio.ui.colour_bar import ColourBar, range_dialog
from velostudio.ui.colours import Scale
from velostudio.ui.commands import Commands
from velostudio.ui.data_tree import DataTree
from velostudio.ui.edit_panel import EditPanel
from velostudio.ui.editor import Editor
from velostudio.ui.export_dialog import ExportDialog, handover_dialog
from velostudio.ui.keeper import Keeper
from velostudio.ui.layers import Layers
from velostudio.ui.opener import Opener
from velostudio.ui.preferences import Preferences, resources_dialog
from velostudio.ui.run_panel import RunPanel
from velostudio.ui.runner import Runner
from velostudio.ui.slices import SlicePanel
from velostudio.ui.stacks_dialog import StacksDialog
from velostudio.ui.tabs.blind import BlindPage
from velostudio.ui.tabs.compare import ComparePage, ScoresPage
from velostudio.ui.tabs.crossplot import CrossplotPage
from velostudio.ui.tabs.depth import DepthPage
from velostudio.ui.tabs.line import LinePage
from velostudio.ui.tabs.logs import LogsPage
from velostudio.ui.tabs.profile import ProfilePage
from velostudio.ui.tabs.stacks import StacksPage
from velostudio.ui.tabs.statistics import StatisticsPage
from velostudio.ui.tabs.tie import TiePage
from velostudio.ui.tasks import Tasks, Work, single_step
from velostudio.ui.welcome import Welcome

if TYPE_CHECKING:
    from velostudio.ui.cubes import CubePanel

_PAGES = {
    "Profile": ProfilePage,
    "Line through wells": LinePage,
    "Well tie": TiePage,
    "Statistics": StatisticsPage,
    "Blind wells": BlindPage,
    "Stacks": StacksPage,
    "Logs": LogsPage,
    "Crossplot": CrossplotPage,
    "Compare": ComparePage,
    "Scores": ScoresPage,
    "Depth uncertainty": DepthPage,
}
_FOR_INVERSIONS, _FOR_BOTH = {"Stacks", "Logs", "Crossplot"}, {"3D", "Line through wells", "Compare"}
_LONG_RUN = 600


def _load_engine() -> None:
    import_module("velostudio.engine.building.job")
    # Otherwise each full collection walks every object of torch and VTK, and the window stalls for 0.1 s.
    gc.freeze()


def _splitter(orientation: Qt.Orientation, *widgets: QWidget) -> QSplitter:
    splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=1)
    for widget in widgets:
        splitter.addWidget(widget)
    return splitter


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.settings = Preferences()
        units.Display.feet = bool(self.settings.value("feet", False, bool))
        self.study = study = Study()
        self.tasks, self.layers = Tasks(self), Layers(study)
        self.runner = Runner(study, self.tasks)
        self.opener, self.keeper = Opener(self, study, self.tasks), Keeper(self, study, self.tasks)
        self.welcome, self.banner = Welcome(), Banner()
        self.tree, self.run_panel = DataTree(study), RunPanel(study, self.runner)
        self.editor = Editor(study, self.layers, self.tasks)
        self.slices, self.edit_panel = SlicePanel(self.editor), EditPanel(self.editor)
        self.side_tabs, self.tabs = QTabWidget(documentMode=True), QTabWidget(documentMode=True)
        self.side_tabs.addTab(self.run_panel, "Sample")
        self.side_tabs.addTab(self.edit_panel, "Edit")
        self.cubes: CubePanel | None = None
        self.readout, self.activity = theme.label(), theme.label(kind="muted")
        self._leaving_failed = False
        self._lay_out()
        self.commands = Commands(self)
        self._connect()
        self.use_theme(str(self.settings.value("theme", theme.system_theme())))
        self._refresh()

    def _lay_out(self) -> None:
        side = _splitter(Qt.Orientation.Vertical, self.tree, self.side_tabs)
        side.setStretchFactor(0, 1)
        side.setSizes([350, 320])
        self.views = _splitter(Qt.Orientation.Vertical, self.slices, self.tabs)
        self.views.setSizes([1000, 1150])
        workspace = _splitter(Qt.Orientation.Horizontal, side, self.views)
        workspace.setStretchFactor(1, 1)
        workspace.setSizes([310, 1050])
        self.stack = QStackedWidget()
        self.stack.addWidget(self.welcome)
        self.stack.addWidget(workspace)
        self.setCentralWidget(centre := QWidget())
        layout = QVBoxLayout(centre)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.banner)
        layout.addWidget(self.stack, 1)
        self.readout.setMinimumWidth(1)
        self.readout.setIndent(6)
        self.statusBar().addWidget(self.readout, 1)
        self.statusBar().addPermanentWidget(self.activity)
        self.setAcceptDrops(True)
        available = self.screen().availableSize()
        self.resize(available * (1 if available.width() < 1500 else 0.85))
        self._splitters = {"side": side, "views": self.views, "workspace": workspace}
        self.settings.restore_layout(self, self._splitters)

    def _connect(self) -> None:
        for source in (self.tasks, self.runner, self.slices):
            source.failed.connect(self.banner.tell)
        self.tasks.progressed.connect(self._show_activity)
        self.tasks.idle.connect(self.activity.clear)
        self.slices.readout.connect(self.readout.setText)
        self.slices.bar.colour_bar.range_wanted.connect(self._ask_for_range)
        self.tree.action_wanted.connect(self._act_on)
        self.run_panel.run_button.pressed.connect(self.banner.dismiss)
        self.welcome.open_button.clicked.connect(self.commands.actions["open"].trigger)
        self.welcome.demo_button.clicked.connect(self.commands.actions["demo"].trigger)
        self.welcome.restore_button.clicked.connect(self._restore)
        self.keeper.path_changed.connect(self._note_path)
        self.runner.changed.connect(self._warn_of_a_long_run)
        self.study.changed.connect(self._refresh)
        self.study.view_changed.connect(self._refresh)

    def _note_path(self) -> None:
        if self.study.path and self.keeper.is_named:
            self.settings.remember([self.study.path])
        self._refresh()

    def _refresh(self) -> None:
        study = self.study
        self.setWindowTitle(f"{study.path.stem} – velostudio" if study.path and self.keeper.is_named else "velostudio")
        self.stack.setCurrentIndex(1 if study.state.items else 0)
        self.slices.setVisible(study.view.get("slices", True))
        self.tabs.setVisible(study.view.get("pages", True))
        inverting = bool(study.state.scenario.stacks) or isinstance(study.whole_result, ElasticEnsemble)
        for number in range(self.tabs.count()):
            title = self.tabs.tabText(number)
            if self.tabs.isTabVisible(number) != (
                wanted := title in _FOR_BOTH or (title in _FOR_INVERSIONS) == inverting
            ):
                self.tabs.setTabVisible(number, wanted)
        if not study.state.items:
            self.readout.clear()

    def _warn_of_a_long_run(self) -> None:
        if (estimate := self.runner.estimate) and estimate.seconds > _LONG_RUN:
            self.banner.tell(
                f"{estimate}. Cancel keeps the finished members, and Quick look gives a first answer sooner."
            )

    def load_in_background(self) -> None:
        """VTK and torch take seconds to import, so the window opens without them."""
        self.tasks.start(single_step("Starting", partial(import_module, "velostudio.ui.cubes")), self._add_cubes)

    def _add_cubes(self, _: object) -> None:
        from velostudio.ui.cubes import CubePanel

        self.cubes = CubePanel(self.study, self.layers, self.tasks)
        self.tabs.addTab(self.cubes, "3D")
        self._warm_up(self.cubes)
        for title, page in _PAGES.items():
            self.tabs.addTab(page(self.layers, self.tasks), title)
        for bar in self.tabs.findChildren(ColourBar):
            bar.range_wanted.connect(self._ask_for_range)
        self._refresh()
        self.tasks.start(single_step("Starting", _load_engine))

    def _warm_up(self, cubes: "CubePanel") -> None:
        """The first showing of the workspace sets up OpenGL and fonts. It happens now, behind the welcome page."""
        if not self.study.state.items:
            workspace = self.stack.widget(1)
            assert workspace
            workspace.setGeometry(self.stack.rect())
            workspace.lower()
            workspace.show()
            cubes.warm_up()
            self.repaint()
            workspace.hide()

    def _show_activity(self, event: Progress) -> None:
        self.activity.setText(f"{event.stage}… {f'{event.share:.0%}' if event.share else ''}")

    def use_theme(self, name: str) -> None:
        theme.apply_theme(name)
        self.settings.setValue("theme", name)
        self.commands.restyle()
        for section in self.slices.sections:
            theme.style_plot(section)
        self.tree.refresh()
        self.study.set_view()

    def choose_tool(self, tool: str) -> None:
        self.slices.tool = tool
        if tool in ("brush", "polygon", "flood"):
            self.side_tabs.setCurrentWidget(self.edit_panel)

    def use_feet(self, feet: bool) -> None:
        units.Display.feet = feet
        self.settings.setValue("feet", feet)
        self.study.changed.emit()
        for bar in self.findChildren(ColourBar):
            bar.update()

    def new_model(self) -> None:
        derived.new_model_dialog(self, self.study, self.tasks).open()

    def set_resources(self) -> None:
        resources_dialog(self, self.settings).open()

    def hand_over(self) -> None:
        handover_dialog(self, self.study.state, self.settings.folder(), self._export).open()

    def reset_views(self) -> None:
        for section in self.slices.sections:
            section.reset_view()
        if self.cubes:
            self.cubes.reset_view()

    def ask_for_files(self, ask: bool = False) -> None:
        names = QFileDialog.getOpenFileNames(self, "Open", str(self.settings.folder()))[0]
        self.open_files([(Path(name), ReadOptions()) for name in names], ask)

    def open_files(self, files: Sequence[tuple[Path, ReadOptions]], ask: bool = False) -> None:
        self.settings.remember([path for path, _ in files])
        projects = [path for path, _ in files if path.suffix.lower() == PROJECT_SUFFIX]
        if projects and len(files) > 1:
            self.banner.tell("Open a project by itself, then add other files to it.")
        elif projects:
            self.keeper.open(projects[0], self._leave_study)
        else:
            self.opener.open(files, ask)

    def _restore(self) -> None:
        for path in autosaves()[:1]:
            self.keeper.open(path, self._leave_study)

    def open_demo(self, elastic: bool = False) -> None:
        def show(state: State) -> None:
            if self._leave_study():
                self.study.reset(state, Cursor(), {}, None)
                self.runner.run()

        self.tasks.start(elastic_demo_state() if elastic else demo_state(), show)

    def close_study(self) -> None:
        if self._leave_study():
            self.study.reset(State(), Cursor(), {}, None)
            self.welcome.restore_button.setVisible(bool(autosaves()))

    def _leave_study(self) -> bool:
        """Stop the run and save. If saving fails the user is told, and may insist by asking again."""
        self.runner.cancel()
        try:
            self.keeper.flush()
        except (InputError, OSError) as error:
            self.banner.tell(
                f"The study could not be saved. {error}. Save it elsewhere, or ask again to leave it unsaved."
            )
            self._leaving_failed = not self._leaving_failed
            return not self._leaving_failed
        self.editor.clear()
        return True

    def remove_selected(self) -> None:
        if self.study.selected:
            self._act_on("remove", self.study.state.item(self.study.selected))

    def export_current(self) -> None:
        """The result if there is one, else the selected item."""
        state = self.study.state
        if item_id := state.scenario.result or self.study.selected or next((item.id for item in state.items), None):
            self._act_on("export", state.item(item_id))

    def _act_on(self, action: str, item: Item) -> None:
        if action == "remove":
            self.study.apply(self.study.state.without(item.id))
        elif action == "settings":
            self.opener.change_settings(item)
        elif action == "stacks":
            self.tasks.attempt(lambda: StacksDialog(self, self.study).open())
        elif action == "export":
            ExportDialog(self, self.study.state, item, self.settings.folder(), self._export).open()
        else:
            {"convert": derived.conversion_dialog, "start": derived.starting_model_dialog}[action](
                self, self.study, self.tasks, item
            ).open()

    def _export(self, work: Work) -> None:
        self.tasks.start(work, lambda path: self.readout.setText(f"Exported {path}"))

    def _ask_for_range(self, scale: Scale) -> None:
        range_dialog(self, self.study, scale).open()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_files(
            [(Path(url.toLocalFile()), ReadOptions()) for url in event.mimeData().urls() if url.isLocalFile()]
        )

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._leave_study():
            event.ignore()
            return
        self.settings.save_layout(self, self._splitters)
        # A task in the middle of a long step may take a while to notice.
        self.hide()
        self.tasks.stop()
        if self.cubes:
            self.cubes.shut_down()
            self.cubes = None
        event.accept()
