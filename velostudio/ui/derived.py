"""Dialogs that make a new volume from what is open."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from velostudio.engine.analysis.depth_conversion import convert_domain
from velostudio.engine.analysis.well_model import model_from_well
from velostudio.engine.editing.operations import gradient_model
from velostudio.project.items import Item
from velostudio.project.study import Study
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Domain, Grid
from velostudio.survey.volume import Volume
from velostudio.ui.dialogs import FormDialog, choice_box
from velostudio.ui.tasks import Tasks, single_step
from velostudio.ui.units import MeasureBox


def _add_volume(
    study: Study,
    tasks: Tasks,
    name: str,
    make: Callable[[], Volume],
    is_velocity: bool,
    roles: list[str],
    **settings: float,
) -> None:
    def keep(volume: Volume) -> None:
        item = Item(name, Volume(name, volume.grid, volume.values), is_velocity=is_velocity)
        state = study.state.adding(item)
        for role in roles:
            state = state.with_role(role, item.id)
        study.apply(state.configured(None, **settings))
        study.select(item.id)

    tasks.start(single_step(f"Making {name}", make), keep)


def conversion_dialog(parent: QWidget, study: Study, tasks: Tasks, item: Item) -> FormDialog:
    volume, state = item.data, study.state
    assert isinstance(volume, Volume)
    to: Domain = "time" if volume.grid.domain == "depth" else "depth"
    through = choice_box([(other.name, other.id) for other, _ in state.of_type(Volume) if other.is_velocity])
    through.setCurrentIndex(
        max(through.findData(item.id if item.is_velocity else state.scenario.roles.get("background")), 0)
    )
    step = MeasureBox(0, "m" if to == "depth" else "ms", low=0)
    step.setSpecialValueText("Automatic")

    def convert() -> None:
        velocity = state.volume(through.currentData())
        if velocity is None:
            raise InputError("Open a velocity volume first, or make a starting model from a well.")
        interval = step.amount / (1 if to == "depth" else 1000) or None
        roles = [role for role, held in state.scenario.roles.items() if held == item.id and to == "depth"]
        name = f"{item.name} in {to}"
        _add_volume(
            study,
            tasks,
            name,
            lambda: convert_domain(volume, velocity, to, interval, item.is_velocity),
            item.is_velocity,
            roles,
        )

    return FormDialog(parent, f"Convert {item.name} to {to}", {"Through": through, "Sample interval": step}, convert)


def starting_model_dialog(parent: QWidget, study: Study, tasks: Tasks, item: Item) -> FormDialog:
    state = study.state
    survey = choice_box([(other.name, other.id) for other, _ in state.of_type(Volume)])
    survey.setCurrentIndex(max(survey.findData(state.scenario.roles.get("image")), 0))
    water, replacement = MeasureBox(0, "m", low=0, high=12_000), MeasureBox(1800, "m/s", low=300, high=7000, decimals=0)

    def make() -> None:
        like, well, depth, speed = (
            state.volume(survey.currentData()),
            state.well(item),
            water.amount,
            replacement.amount,
        )
        if like is None:
            raise InputError("Open the seismic image first: the model takes its traces.")
        name = f"Start from {item.name}"
        _add_volume(
            study,
            tasks,
            name,
            lambda: model_from_well(well, like, depth, speed),
            True,
            ["prior", "background"],
            prior_depth=depth,
        )

    rows = {"Cover": survey, "Water depth": water, "Replacement velocity": replacement}
    intro = (
        "Flat layers: water, then the replacement velocity or the checkshots down to the log, then the smoothed log."
    )
    return FormDialog(parent, "Make a starting model", rows, make, intro)


def new_model_dialog(parent: QWidget, study: Study, tasks: Tasks) -> FormDialog:
    grids = {item.id: volume.grid for item, volume in study.state.of_type(Volume) if volume.grid.domain == "depth"}
    like = choice_box([*((study.state.item(key).name, key) for key in grids), ("A new grid", None)])
    counts = {title: MeasureBox(128, "", 1, 4096, decimals=0) for title in ("Samples", "Inlines", "Crosslines")}
    steps = {"Sample interval": MeasureBox(20, "m", 0.5, 100), "Bin size": MeasureBox(25, "m", 0.5, 1000)}
    v0, k = MeasureBox(1600, "m/s", 100, 10_000, decimals=0), MeasureBox(0.6, "1/s", -10, 10, decimals=3)

    def make() -> None:
        dz, size = (box.amount for box in steps.values())
        grid = grids.get(like.currentData()) or Grid.regular(
            tuple(int(box.amount) for box in counts.values()), (dz, size, size)
        )
        model = gradient_model(grid, v0.amount, k.amount)
        _add_volume(study, tasks, study.state.unused_name("Gradient"), lambda: model, True, [])

    dialog = FormDialog(
        parent, "New model", {"Grid": like, **counts, **steps, "V0": v0, "k": k}, make, "Velocity is V0 + kz."
    )

    def show_grid_rows() -> None:
        for box in (counts | steps).values():
            dialog.form.setRowVisible(box, like.currentData() is None)

    like.currentIndexChanged.connect(show_grid_rows)
    show_grid_rows()
    return dialog
