"""Everything that a study holds, as one immutable value. Undo is keeping the earlier ones."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from velostudio.engine.editing.operations import locked_above
from velostudio.project.items import Item, Pick
from velostudio.survey.elastic import InvertRequest, Stack
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Grid
from velostudio.survey.horizon import Horizon
from velostudio.survey.request import BuildRequest
from velostudio.survey.settings import Inversion, Sampling
from velostudio.survey.volume import Volume
from velostudio.survey.well import SMOOTH_LOG_ERROR, Well

Data = TypeVar("Data")
ROLES = {"prior": "Prior", "image": "Image", "background": "Migration velocity", "reference": "Reference"}
ELASTIC_ROLES = {"initial_vp": "Initial Vp", "initial_vs": "Initial Vs", "initial_rho": "Initial density"}
_ROLE_HINTS = {
    "prior": "prior|shallow",
    "background": "backg|mig|smooth|start|tomo|init",
    "reference": "ref|true|truth",
}
_DEFAULT_KNOWN_ROWS = 16


@dataclass(frozen=True)
class Scenario:
    """A request with a name, and with items' ids in place of their data."""

    name: str = "Base"
    roles: Mapping[str, str] = field(default_factory=dict)
    wells: tuple[str, ...] = ()
    prior_depth: float | None = None
    prior_horizon: str | None = None
    """Where it lies below `prior_depth`, the prior is trusted down to this horizon."""
    members: int = 50
    seed: int = 0
    result: str | None = None
    model: str | None = None
    """The path of the weights, if not the shipped ones."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Those of `Sampling`, or with stacks those of `Inversion`."""
    stacks: Mapping[str, float] = field(default_factory=dict)
    """Angles by item. With any, the scenario is an inversion."""
    wavelets: Mapping[str, list[float]] = field(default_factory=dict)
    crop: list[int] | None = None
    """For a quick look: the first and the end index of its inlines, then of its crosslines."""


@dataclass(frozen=True)
class State:
    items: tuple[Item, ...] = ()
    scenarios: tuple[Scenario, ...] = (Scenario(),)
    current: int = 0

    @property
    def scenario(self) -> Scenario:
        return self.scenarios[self.current]

    def item(self, item_id: str) -> Item:
        return {item.id: item for item in self.items}[item_id]

    def of_type(self, kind: type[Data]) -> Iterator[tuple[Item, Data]]:
        return ((item, item.data) for item in self.items if isinstance(item.data, kind))

    def volume(self, item_id: str | None) -> Volume | None:
        return next((volume for item, volume in self.of_type(Volume) if item.id == item_id), None)

    def result(self, scenario: Scenario) -> Ensemble | None:
        return next((ensemble for item, ensemble in self.of_type(Ensemble) if item.id == scenario.result), None)

    @property
    def grid(self) -> Grid | None:
        """The traces that the current scenario's result will have."""
        roles = self.scenario.roles
        volume = self.volume(next(iter(self.scenario.stacks), None) or roles.get("image") or roles.get("prior"))
        return volume.grid if volume else None

    @property
    def wells(self) -> list[Item]:
        return [item for item in self.items if isinstance(item.data, Well | Pick)]

    def well(self, item: Item) -> Well:
        """A picked log is exact only if it comes from a reference that looks like geology."""
        if isinstance(item.data, Well):
            return item.data
        assert isinstance(item.data, Pick)
        source = self.item(item.data.log_from)
        assert isinstance(source.data, Volume)
        is_reference = any(scenario.roles.get("reference") == source.id for scenario in self.scenarios)
        error = 0.0 if is_reference and not source.is_smooth else SMOOTH_LOG_ERROR
        return Well.through(source.data, item.data.x, item.data.y, item.name, error)

    def default_log_source(self) -> str:
        roles = self.scenario.roles
        chosen = roles.get("reference") or roles.get("background") or roles.get("prior")
        if chosen is None:
            raise InputError("A well needs a velocity volume to take its log from. Open one first.")
        return chosen

    def _cropped(self, scenario: Scenario, keys: Iterable[str | None]) -> list[Any]:
        """The first that is there gives the grid, and those with other traces are matched to it by position."""
        volumes = [self.volume(key) for key in keys]
        if scenario.crop is None:
            return volumes
        traces, box = (
            next((v.grid.live.shape for v in volumes if v), None),
            (slice(*scenario.crop[:2]), slice(*scenario.crop[2:])),
        )
        if traces and (box[0].stop > traces[0] or box[1].stop > traces[1]):
            raise InputError("This quick look was cut from another survey. Remove it, and take a new one.")
        return [v.cropped(slice(None), *box) if v and v.grid.live.shape == traces else v for v in volumes]

    def inversion(self, scenario: Scenario) -> InvertRequest:
        volumes = self._cropped(scenario, [*scenario.stacks, *map(scenario.roles.get, ELASTIC_ROLES)])
        wavelets = {key: np.array(wavelet) for key, wavelet in scenario.wavelets.items()}
        return InvertRequest(
            [
                Stack(angle, v, wavelets.get(key))
                for (key, angle), v in zip(scenario.stacks.items(), volumes, strict=False)
            ],
            [volume for volume in volumes[-3:] if volume],
            [well for key in scenario.wells if isinstance(well := self.item(key).data, Well)],
            None,
            scenario.members,
            scenario.seed,
            Path(scenario.model) if scenario.model else None,
            Inversion(**scenario.options),
            skip_wells_outside=True,
        )

    def request(self, scenario: Scenario) -> BuildRequest:
        if scenario.stacks:
            raise InputError("This is for velocity models, and the scenario is an inversion.")
        image, prior, background, reference = self._cropped(
            scenario, map(scenario.roles.get, ("image", "prior", "background", "reference"))
        )
        if prior is None or scenario.prior_depth is None:
            raise InputError("Give a velocity volume in depth the role Prior first.")
        if scenario.prior_horizon and isinstance(horizon := self.item(scenario.prior_horizon).data, Horizon):
            prior = locked_above(prior, horizon)
        wells = [self.well(self.item(item_id)) for item_id in scenario.wells]
        # The tree already shows which wells miss the survey, and they are worth keeping for the 3D view.
        return BuildRequest(
            prior,
            scenario.prior_depth,
            image,
            background,
            wells,
            reference,
            scenario.members,
            scenario.seed,
            Path(scenario.model) if scenario.model else None,
            skip_wells_outside=True,
            sampling=Sampling(**scenario.options),
        )

    def signature(self, scenario: Scenario) -> str:
        def contents(item: Item) -> list[int]:
            return [item.fingerprint, *(contents(self.item(item.data.log_from)) if isinstance(item.data, Pick) else [])]

        roles = [(role, contents(self.item(item_id))) for role, item_id in sorted(scenario.roles.items())]
        wells = sorted(contents(self.item(item_id)) for item_id in scenario.wells)
        horizon = scenario.prior_horizon and contents(self.item(scenario.prior_horizon))
        stacks = [
            (contents(self.item(key)), angle, scenario.wavelets.get(key)) for key, angle in scenario.stacks.items()
        ]
        # Only those that are set, since the signatures in a version 1 project have none of them.
        others = [part for part in (scenario.model, sorted(scenario.options.items()), stacks, scenario.crop) if part]
        return repr((roles, wells, horizon, scenario.prior_depth, scenario.members, scenario.seed, *others))

    def is_stale(self, scenario: Scenario) -> bool:
        return scenario.result is not None and self.item(scenario.result).built_from not in (
            "",
            self.signature(scenario),
        )

    def configured(self, index: int | None = None, **changes: Any) -> "State":
        """With changes to one scenario, the current one by default."""
        index = self.current if index is None else index
        return replace(
            self, scenarios=tuple(replace(s, **changes) if n == index else s for n, s in enumerate(self.scenarios))
        )

    def duplicated(self, name: str) -> "State":
        return State(self.items, (*self.scenarios, replace(self.scenario, name=name, result=None)), len(self.scenarios))

    def renamed(self, name: str) -> "State":
        if not name.strip() or (name != self.scenario.name and any(other.name == name for other in self.scenarios)):
            raise InputError("A scenario needs a name of its own.")
        return self.configured(name=name)

    def without_scenario(self) -> "State":
        """Its results stay in the study."""
        others = self.scenarios[: self.current] + self.scenarios[self.current + 1 :]
        return State(self.items, others, max(self.current - 1, 0)) if others else self

    def with_role(self, role: str, item_id: str | None) -> "State":
        roles = {key: value for key, value in {**self.scenario.roles, role: item_id}.items() if value}
        state = self.configured(roles=roles)
        prior = state.volume(roles.get("prior"))
        if prior is None or prior.grid.domain != "depth":
            return state
        grid, depth = prior.grid, state.scenario.prior_depth
        if depth is None or not grid.z_start <= depth <= grid.z_end:
            depth = float(grid.z[min(max(_DEFAULT_KNOWN_ROWS, grid.rows // 16), max(grid.rows // 2, 1)) - 1])
        return state.configured(prior_depth=depth)

    def adding(self, item: Item) -> "State":
        """With `item`, in the roles that its name and contents suggest."""
        state = replace(self, items=(*self.items, item))
        if isinstance(item.data, Well | Pick):
            return state.configured(wells=(*self.scenario.wells, item.id))
        if isinstance(item.data, Ensemble):
            return state.configured(result=item.id)
        if not isinstance(item.data, Volume) or self.scenario.stacks:
            return state
        hinted = [
            role for role, hint in _ROLE_HINTS.items() if item.is_velocity and re.search(hint, item.name.lower())
        ][:1]
        guessed = (
            ["prior", *(hinted or ["background" if item.is_smooth else "reference"])] if item.is_velocity else ["image"]
        )
        for role in guessed:
            if role in hinted or role not in state.scenario.roles:
                state = state.with_role(role, item.id)
        return state

    def replacing(self, item: Item) -> "State":
        """With `item` in place of the one that has its id."""
        state = replace(self, items=tuple(item if old.id == item.id else old for old in self.items))
        return state.with_role("prior", state.scenario.roles.get("prior"))

    def without(self, item_id: str) -> "State":
        """Also drops the wells that were picked from it."""
        gone = {item_id, *(item.id for item, pick in self.of_type(Pick) if pick.log_from == item_id)}
        scenarios = [
            replace(
                # Without its last stack it is no inversion, and an inversion's settings go.
                replace(scenario, options={}, model=None) if set(scenario.stacks) == {item_id} else scenario,
                roles={role: held for role, held in scenario.roles.items() if held not in gone},
                wells=tuple(well for well in scenario.wells if well not in gone),
                prior_horizon=None if scenario.prior_horizon in gone else scenario.prior_horizon,
                stacks={key: angle for key, angle in scenario.stacks.items() if key not in gone},
                result=None if scenario.result in gone else scenario.result,
            )
            for scenario in self.scenarios
        ]
        return State(tuple(item for item in self.items if item.id not in gone), tuple(scenarios), self.current)

    def unused_name(self, stem: str) -> str:
        taken = {item.name for item in self.items} | {scenario.name for scenario in self.scenarios}
        return next(name for number in range(1, len(taken) + 2) if (name := f"{stem} {number}") not in taken)
