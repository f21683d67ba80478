"""Families of scenarios, and a scenario as a command."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np

from velostudio.engine.progress import finish
from velostudio.formats.volumes import write_volume
from velostudio.formats.wells import write_well
from velostudio.project.items import Item
from velostudio.project.state import Scenario, State
from velostudio.survey.errors import InputError


def _with_scenarios(state: State, scenarios: list[Scenario]) -> tuple[State, list[str]]:
    """One that has the name of an earlier scenario takes its place."""
    by_name = {each.name: each for each in (*state.scenarios, *(replace(s, result=None) for s in scenarios))}
    return replace(state, scenarios=tuple(by_name.values())), [scenario.name for scenario in scenarios]


def four_conditionings(state: State) -> tuple[State, list[str]]:
    """The papers' experiment: the prior alone, with wells, with the image, and with both."""
    base = state.scenario
    if "image" not in base.roles or not base.wells:
        raise InputError("The four conditionings need an image and at least one well.")
    roles = {role: held for role, held in base.roles.items() if role != "background"}
    blind = {role: held for role, held in roles.items() if role != "image"}
    cases = {"none": (blind, ()), "well": (blind, base.wells), "image": (roles, ()), "both": (roles, base.wells)}
    return _with_scenarios(
        state, [replace(base, name=f"{base.name}: {n}", roles=r, wells=w) for n, (r, w) in cases.items()]
    )


def prior_depth_sweep(state: State, first: float, last: float, count: int) -> tuple[State, list[str]]:
    base, grid = state.scenario, state.request(state.scenario).prior.grid
    rows = np.unique(np.rint((np.linspace(first, last, count) - grid.z_start) / grid.z_step).clip(0, grid.rows - 2))
    depths = grid.z[rows.astype(int)].tolist()
    return _with_scenarios(
        state, [replace(base, name=f"{base.name}: {z:g} m", prior_depth=z, prior_horizon=None) for z in depths]
    )


def file_stem(name: str) -> str:
    return "".join(character if character.isalnum() or character == "-" else "_" for character in name)[:80]


def as_command(state: State, scenario: Scenario, folder: Path) -> str:
    """The `velostudio build` that gives the same members. Inputs that have no file are written into `folder`."""
    request = state.request(scenario)
    words = ["velostudio", "build"]
    settings: dict[Path, dict[str, str]] = {}

    def own_file(item: Item, suffix: str) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{file_stem(item.name)}-{item.id[:4]}{suffix}"

    for role, volume in request.volumes().items():
        item = state.item(scenario.roles[role])
        texts = item.source.options.texts() if item.source else {}
        # One file can take only one set of options, so a second array from it needs a file of its own.
        if item.source and volume is item.data and settings.setdefault(item.source.path, texts) == texts:
            path = item.source.path
        else:
            finish(write_volume(volume, path := own_file(item, f"-{role}.h5")))
        words += [f"--{role}", str(path)]
    for item, well in zip(map(state.item, scenario.wells), request.wells, strict=True):
        if item.source:
            settings[path := item.source.path] = item.source.options.texts()
        else:
            write_well(well, path := own_file(item, ".las"))
            settings[path] = {"error": repr(well.error)} if well.error else {}
        words += ["--well", str(path)]
    for path, texts in settings.items():
        words += [word for name, text in texts.items() for word in ("--for", str(path), f"{name}={text}")]
    words += [f"--prior-depth={request.prior_depth!r}", f"--members={request.members}", f"--seed={request.seed}"]
    return shlex.join(
        [*words, *["--skip-wells-outside"] * bool(request.wells), "-o", f"./{file_stem(scenario.name)}.h5"]
    )
