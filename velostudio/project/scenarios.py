"""Families of scenarios, and a scenario as a command."""

import re
from dataclasses import replace

import numpy as np

from velostudio.project.state import Scenario, State
from velostudio.survey.errors import InputError
from velostudio.survey.settings import METHODS, METHODS_OF_OPTION

_QUICK_TRACES = 64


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


def every_method(state: State) -> tuple[State, list[str]]:
    base = state.scenario
    common = {name: value for name, value in base.options.items() if name not in ("method", *METHODS_OF_OPTION)}
    stem = base.name.partition(": ")[0]
    return _with_scenarios(
        state, [replace(base, name=f"{stem}: {m}", options={**common, "method": m}) for m in METHODS[:5]]
    )


def quick_look(state: State, inline: int, crossline: int) -> tuple[State, list[str]]:
    """A few members of the traces around one."""
    base, grid = state.scenario, state.grid
    if grid is None:
        raise InputError("Open a volume first.")
    crop = []
    for middle, size in zip((inline, crossline), grid.live.shape, strict=True):
        width = min(size, _QUICK_TRACES * (4 if grid.is_line else 1))
        crop += [first := min(max(middle - width // 2, 0), size - width), first + width]
    name = f"{base.name.removesuffix(': quick look')}: quick look"
    state, names = _with_scenarios(state, [replace(base, name=name, crop=crop, members=min(base.members, 10))])
    return replace(state, current=[scenario.name for scenario in state.scenarios].index(name)), names


def with_stacks(
    state: State, angles: dict[str, float], wavelets: dict[str, list[float]], roles: dict[str, str]
) -> State:
    """The current inversion with these inputs. A scenario that builds velocities is left as it is, beside a new one."""
    if not state.scenario.stacks:
        prior = state.volume(state.scenario.roles.get("prior"))
        if state.scenario.result or (prior and prior.grid.domain == "depth"):
            state = state.duplicated(state.unused_name("Inversion"))
        state = state.configured(options={}, model=None, crop=None, prior_depth=None, prior_horizon=None)
    state = state.configured(stacks=angles, wavelets=wavelets, roles=roles)
    state.inversion(state.scenario)
    return state


def guessed_angle(name: str) -> float | None:
    """From a name such as "near", "stack 18" or "10-25deg"."""
    if numbers := re.search(
        r"(?<![\d.])([0-5]?\d(?:\.\d)?)(?:(?:-|to|_)([0-5]?\d))?(?!\d)(?= ?(?:deg|°|\.[a-z]|$))", name.lower()
    ):
        return (float(numbers[1]) + float(numbers[2] or numbers[1])) / 2
    return next(
        (angle for word, angle in {"near": 10.0, "mid": 20.0, "far": 30.0}.items() if word in name.lower()), None
    )


def file_stem(name: str) -> str:
    return "".join(character if character.isalnum() or character == "-" else "_" for character in name)[:80]
