"""What to do to the selected cells."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QCheckBox, QFormLayout, QHBoxLayout, QMenu, QPushButton, QSpinBox, QVBoxLayout, QWidget

from velostudio.engine.editing import operations as ops
from velostudio.engine.editing import regions
from velostudio.engine.editing.regions import Region
from velostudio.survey.errors import InputError
from velostudio.survey.horizon import Horizon
from velostudio.ui import theme
from velostudio.ui.dialogs import FormDialog, choice_box, refill
from velostudio.ui.editor import Change, Editor
from velostudio.ui.units import MeasureBox

_FIELDS = {
    "Set a constant": ["Velocity"],
    "Set V0 + kz": ["V0", "k"],
    "Scale": ["Factor"],
    "Smooth in slowness": ["Vertical", "Lateral"],
    "Clip": ["Lowest", "Highest"],
    "Copy from": ["Source"],
    "Flood water and lock": ["Water"],
    "Flood salt and lock": ["Salt"],
    "Lock": [],
    "Unlock": [],
}


class EditPanel(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self.editor, self.study = editor, editor.study
        self.operation, self.source = choice_box([(title, title) for title in _FIELDS]), choice_box([])
        speed = partial(MeasureBox, unit="m/s", low=100, high=10_000, decimals=0)
        length = partial(MeasureBox, unit="m", low=0, high=5000, decimals=0)
        self.boxes = {
            "Velocity": speed(3000),
            "V0": speed(1600),
            "k": MeasureBox(0.6, "1/s", -10, 10, decimals=3),
            "Factor": MeasureBox(1.05, "", 0.1, 10, decimals=3),
            "Vertical": length(50),
            "Lateral": length(100),
            "Lowest": speed(1480),
            "Highest": speed(5500),
            "Water": speed(ops.WATER),
            "Salt": speed(ops.SALT),
            "Feather": length(0),
            "Flood within": MeasureBox(editor.flood_tolerance, "m/s", 0, 5000, decimals=0),
        }
        self.boxes["Feather"].setToolTip("The distance inside the edge over which the change fades in")
        self.boxes["Flood within"].setToolTip("The flood tool takes joined cells this close to the one clicked")
        self.radius = QSpinBox(minimum=1, maximum=100, suffix=" cells", value=editor.brush_radius)
        self.ball, self.paints = QCheckBox("3D"), QCheckBox("Paints")
        self.ball.setToolTip("The brush is a ball that reaches neighbouring slices")
        self.paints.setToolTip("Each stroke is applied at once. Untick to only select with the brush.")
        self.apply_button, self.select_button = QPushButton("Apply"), QPushButton("Select")
        self.apply_button.setProperty("primary", True)
        self.hint = theme.label(kind="muted", wrap=True)
        self._lay_out()
        for box in (self.ball, self.paints):
            box.setChecked(True)
        for signal in (self.radius.valueChanged, self.ball.toggled, self.boxes["Flood within"].valueChanged):
            signal.connect(self._configure_tools)
        self.operation.currentIndexChanged.connect(self.refresh)
        self.apply_button.clicked.connect(
            partial(self.editor.tasks.attempt, lambda: editor.apply(self._change(), editor.selected()))
        )
        editor.stroke_finished.connect(self._use_stroke)
        self.study.changed.connect(self.refresh)
        self.study.view_changed.connect(self.refresh)
        self.refresh()

    def _lay_out(self) -> None:
        menu = QMenu(self)
        entries = {
            "Everything": self._select_everything,
            "Between horizons…": self._ask_for_horizons,
            "Nothing": self.editor.clear,
            "Resample only the selection": self.editor.resample_selection,
        }
        for title, act in entries.items():
            menu.addAction(title).triggered.connect(partial(self.editor.tasks.attempt, act))
        menu.insertSeparator(menu.actions()[-1])
        self.select_button.setMenu(menu)
        brush, buttons, self.form = QHBoxLayout(), QHBoxLayout(), QFormLayout()
        for widget in (self.radius, self.ball, self.paints):
            brush.addWidget(widget)
        buttons.addWidget(self.apply_button, 2)
        buttons.addWidget(self.select_button, 1)
        self.form.addRow("Operation", self.operation)
        self.form.addRow("Source", self.source)
        for title, box in self.boxes.items():
            self.form.addRow(title, box)
        self.form.addRow("Brush", brush)
        layout = QVBoxLayout(self)
        layout.addLayout(self.form)
        layout.addLayout(buttons)
        layout.addWidget(self.hint)
        layout.addStretch()

    def _configure_tools(self) -> None:
        editor = self.editor
        editor.brush_radius, editor.brush_is_ball = self.radius.value(), self.ball.isChecked()
        editor.flood_tolerance = self.boxes["Flood within"].amount

    def refresh(self) -> None:
        title = self.operation.currentText()
        shown = {*_FIELDS[title], "Flood within", *([] if "lock" in title.lower() else ["Feather"])}
        self.form.setRowVisible(self.source, "Source" in shown)
        for name, box in self.boxes.items():
            self.form.setRowVisible(box, name in shown)
            if not box.hasFocus():
                box.show_amount(box.amount)
        refill(self.source, self.editor.layers.titles(velocities_only=True))
        try:
            layer = self.editor.target()
        except InputError as error:
            self.hint.setText(str(error))
            return
        is_prior = layer.item and layer.item.id == self.study.state.scenario.roles.get("prior")
        own = layer.item and layer.item.revision is not None
        self.hint.setText(
            f"Editing {'' if own else 'a copy of '}{layer.title}."
            + ("" if is_prior else " Its locks bind a run only if it is the prior.")
        )

    def _change(self) -> Change:
        title, value = self.operation.currentText(), {name: box.amount for name, box in self.boxes.items()}
        if title in ("Lock", "Unlock"):
            return partial(ops.set_locked, locked=title == "Lock")
        if title.startswith("Flood"):
            return partial(ops.flood_and_lock, velocity=value[_FIELDS[title][0]])
        makers: dict[str, Callable[[], ops.Operation]] = {
            "Set a constant": lambda: ops.Gradient(value["Velocity"]),
            "Set V0 + kz": lambda: ops.Gradient(value["V0"], value["k"]),
            "Scale": lambda: ops.Scale(value["Factor"]),
            "Smooth in slowness": lambda: ops.Smooth(value["Vertical"], value["Lateral"]),
            "Clip": lambda: ops.Clip(value["Lowest"], value["Highest"]),
            "Copy from": lambda: ops.CopyFrom(self.editor.layers.get(self.source.currentData()).volume),
        }
        return partial(ops.edit, operation=makers[title](), feather=value["Feather"])

    def _use_stroke(self, stroke: Region) -> None:
        def use() -> None:
            if self.paints.isChecked():
                self.editor.target()
                self.editor.apply(self._change(), stroke)
            elif key := self.editor.layers.shown_key():
                self.editor.select_in_background(self.editor.layers.get(key).volume.grid, lambda: stroke)

        self.editor.tasks.attempt(use)

    def _select_everything(self) -> None:
        grid = self.editor.target().volume.grid
        self.editor.select(grid, Region.everything(grid.shape))

    def _ask_for_horizons(self) -> None:
        grid = self.editor.target().volume.grid
        horizons = {
            item.id: horizon for item, horizon in self.study.state.of_type(Horizon) if horizon.domain == "depth"
        }
        if not horizons:
            raise InputError("Open a horizon in depth, or pick one with the horizon tool.")
        named = [(self.study.state.item(key).name, key) for key in horizons]
        top, base = (
            choice_box([("Top of the volume", None), *named]),
            choice_box([*named, ("Base of the volume", None)]),
        )

        def select() -> None:
            chosen = [horizons.get(box.currentData()) for box in (top, base)]
            self.editor.clear()
            self.editor.select_in_background(
                grid, lambda: regions.between(grid.shape, *(h.rows_on(grid) if h else None for h in chosen))
            )

        FormDialog(self, "Select between horizons", {"Below": top, "Down to": base}, select).open()
