"""Choose what to export, how much of it, and where."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QFileDialog, QHBoxLayout, QLineEdit, QPushButton, QWidget

from velostudio.formats.files import check_writable
from velostudio.formats.horizons import write_horizon
from velostudio.formats.units import z_unit
from velostudio.formats.wells import write_well
from velostudio.project.exporting import Range, Reshaping, export_cube, export_volume, save_result
from velostudio.project.handover import write_handover
from velostudio.project.items import Item
from velostudio.project.scenarios import file_stem
from velostudio.project.state import State
from velostudio.survey.elastic import ElasticEnsemble
from velostudio.survey.ensemble import QUANTITIES, Ensemble
from velostudio.survey.errors import InputError
from velostudio.survey.horizon import Horizon
from velostudio.survey.volume import Volume
from velostudio.ui.dialogs import FormDialog, choice_box
from velostudio.ui.layers import CUBE_TITLES
from velostudio.ui.tasks import Work, single_step
from velostudio.ui.units import MeasureBox

_VOLUME_FORMATS = {
    "SEG-Y": ".sgy",
    "HDF5": ".h5",
    "NumPy": ".npy",
    "Madagascar RSF": ".rsf",
    "Raw float32": ".bin",
    "VTK": ".vts",
}
_HORIZON_FORMATS = {"Inline, crossline, X, Y, Z": ".dat", "XYZ": ".xyz", "CSV": ".csv", "Irap grid": ".irap"}
_WELL_FORMATS = {"LAS": ".las", "CSV": ".csv"}
_WHOLE_RESULT = "all"


def _side_by_side(*widgets: QWidget) -> QWidget:
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


class ExportDialog(FormDialog):
    def __init__(
        self, parent: QWidget, state: State, item: Item, folder: Path, start: Callable[[Work], object]
    ) -> None:
        self.state, self.item, self._start = state, item, start
        data = item.data
        self.grid = data.grid if isinstance(data, Volume | Ensemble) else None
        formats = _VOLUME_FORMATS if self.grid else _HORIZON_FORMATS if isinstance(data, Horizon) else _WELL_FORMATS
        velocities = [(other.name, other.id) for other, _ in state.of_type(Volume) if other.is_velocity]
        rows: dict[str, QWidget] = {}
        self.content = choice_box([("", "")])
        self.quantity = choice_box([("", "")])
        if isinstance(data, ElasticEnsemble):
            rows["Quantity"] = self.quantity = choice_box(
                [(title, f"{name}:") for name, (title, _) in QUANTITIES.items()]
            )
        if isinstance(data, Ensemble):
            cubes = [(CUBE_TITLES[name], name) for name in data.cube_names] + [
                ("Whole result, with every member", _WHOLE_RESULT)
            ]
            rows["Cube"] = self.content = choice_box(cubes + [(f"Member {n}", f"member:{n}") for n in range(len(data))])
        elif formats is _WELL_FORMATS:
            results = [(f"{other.name}: mean", other.id) for other, _ in state.of_type(Ensemble)]
            rows["Log"] = self.content = choice_box([("The well's own", ""), *results, *velocities])
        rows["Format"] = self.format = choice_box(list(formats.items()))
        self.ranges: list[tuple[QDoubleSpinBox, QDoubleSpinBox]] = []
        if self.grid:
            rows |= self._reshaping_rows(velocities)
        self.file, browse = QLineEdit(), QPushButton("Browse…")
        self.overwrite = QCheckBox("Replace the file if it exists")
        rows |= {"File": _side_by_side(self.file, browse), "": self.overwrite}
        super().__init__(parent, f"Export {item.name}", rows, self._export)
        self.setMinimumWidth(520)
        self._suggested, self._folder = "", folder
        browse.clicked.connect(self._browse)
        for box in (self.quantity, self.content, self.format):
            box.currentIndexChanged.connect(self._suggest_name)
        self._suggest_name()

    def _reshaping_rows(self, velocities: list[tuple[str, str]]) -> dict[str, QWidget]:
        grid, rows = self.grid, {}
        assert grid
        for title, lines in (("Inlines", grid.inlines), ("Crosslines", grid.crosslines)):
            first, last = (MeasureBox(value, "", lines[0], lines[-1], 0) for value in (lines[0], lines[-1]))
            self.ranges.append((first, last))
            rows[title] = _side_by_side(first, last)
        other = "time" if grid.domain == "depth" else "depth"
        self.domain = choice_box([(str(grid.domain).capitalize(), None), (f"Convert to {other}", other)])
        own = [("Its own velocities", None)] if self.item.is_velocity or isinstance(self.item.data, Ensemble) else []
        self.through = choice_box([*own, *velocities])
        self.ranges.append((MeasureBox(0, "", decimals=2), MeasureBox(0, "", decimals=2)))
        self.step = MeasureBox(0, "", low=0, decimals=3)
        self.domain.currentIndexChanged.connect(self._show_sampling)
        self._show_sampling()
        return rows | {
            "Domain": _side_by_side(self.domain, self.through),
            "From, to": _side_by_side(*self.ranges[2]),
            "Interval": self.step,
        }

    def _show_sampling(self) -> None:
        grid, converting = self.grid, self.domain.currentData() is not None
        assert grid
        domain = self.domain.currentData() or grid.domain
        unit = z_unit(domain, grid.feet)
        self.through.setEnabled(converting)
        self.step.setSpecialValueText("Automatic" if converting else f"Unchanged ({grid.z_step / unit:g})")
        values = (0, 20_000, 0) if converting else (grid.z_start / unit - 0.004, grid.z_end / unit + 0.004, 0)
        for box, value in zip((*self.ranges[2], self.step), values, strict=True):
            box.setSuffix(" ms" if domain == "time" else " ft" if grid.feet else " m")
            box.setValue(value)

    def _suggest_name(self) -> None:
        whole = self.content.currentData() == _WHOLE_RESULT
        self.format.setEnabled(not whole)
        path = Path(self.file.text())
        if self.file.text() == self._suggested:
            cube = (
                self.quantity.currentData() + self.content.currentData()
                if isinstance(self.item.data, Ensemble)
                else "export"
            )
            path = self._folder / file_stem(f"{self.item.name} {cube}")
            self._suggested = str(path.with_suffix(".h5" if whole else self.format.currentData()))
        if path.name:
            self.file.setText(str(path.with_suffix(".h5" if whole else self.format.currentData())))

    def _browse(self) -> None:
        if chosen := QFileDialog.getSaveFileName(self, "Export as", self.file.text())[0]:
            self.file.setText(chosen)
            self.overwrite.setChecked(Path(chosen).exists())

    def _export(self) -> None:
        path = Path(self.file.text()).expanduser().absolute()
        check_writable(path)
        path = path if path.suffix else path.with_suffix(self.format.currentData())
        if any(item.source and item.source.path.resolve() == path.resolve() for item in self.state.items):
            raise InputError(
                f"{path.name} is open in this study, and source files are never changed. Choose another name."
            )
        if path.exists() and not self.overwrite.isChecked():
            raise InputError(f"{path.name} exists. Choose another name, or tick the box to replace it.")
        self._start(self._work(path))

    def _work(self, path: Path) -> Work:
        data, content, state = self.item.data, self.content.currentData(), self.state
        if isinstance(data, Volume | Ensemble):
            limits: list[Range] = [(first.value(), last.value()) for first, last in self.ranges]
            z = (limits[2][0] - 0.006, limits[2][1] + 0.006)
            how = Reshaping(
                limits[0],
                limits[1],
                z,
                self.step.value() or None,
                self.domain.currentData(),
                state.volume(self.through.currentData()),
            )
            if isinstance(data, Volume):
                return export_volume(data, path, how, self.item.is_velocity)
            return (
                save_result(data, path)
                if content == _WHOLE_RESULT
                else export_cube(data, self.quantity.currentData() + content, path, how)
            )
        well, source = (
            (None, None) if isinstance(data, Horizon) else (state.well(self.item), content and state.item(content).data)
        )

        def write() -> Path:
            if isinstance(data, Horizon):
                write_horizon(data, path, state.grid)
            elif well:
                volume = source.cube("mean") if isinstance(source, Ensemble) else source
                write_well(well.logging(volume) if isinstance(volume, Volume) else well, path)
            return path

        return single_step("Exporting", write)


def handover_dialog(parent: QWidget, state: State, folder: Path, start: Callable[[Work], object]) -> FormDialog:
    target = QLineEdit(str(folder / f"{file_stem(state.scenario.name)}_hand-over"))
    intro = "SEG-Y cubes, horizon grids, the well table and an HTML report of the current scenario."

    def write() -> None:
        start(write_handover(state, Path(target.text()).expanduser()))

    return FormDialog(parent, "Write the hand-over", {"New folder": target}, write, intro)
