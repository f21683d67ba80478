"""Dialogs that make a new volume from what is open."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from velostudio.engine.analysis.depth_conversion import convert_domain
from velostudio.engine.analysis.well_model import model_from_well
from velostudio.project.items import Item
from velostudio.project.study import Study
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Domain
from velostudio.survey.volume import Volume
from velostudio.ui.dialogs import FormDialog, choice_box, number_box
from velostudio.ui.tasks import Tasks, single_step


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
    step = number_box(0, "m" if to == "depth" else "ms", low=0)
    step.setSpecialValueText("Automatic")

    def convert() -> None:
        velocity = state.volume(through.currentData())
        if velocity is None:
            raise InputError("Open a velocity volume first, or make a starting model from a well.")
        interval = step.value() / (1 if to == "depth" else 1000) or None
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
    water, replacement = number_box(0, "m", low=0, high=12_000), number_box(1800, "m/s", low=300, high=7000, decimals=0)

    def make() -> None:
        like, well, depth, speed = (
            state.volume(survey.currentData()),
            state.well(item),
            water.value(),
            replacement.value(),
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
