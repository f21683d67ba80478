"""What there is to look at in a study, and the colours that each thing keeps."""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from velostudio.engine.analysis.elastic import chance_within
from velostudio.engine.analysis.scores import exceedance
from velostudio.project.items import Item
from velostudio.project.state import ELASTIC_ROLES
from velostudio.project.study import Study
from velostudio.survey.elastic import ElasticEnsemble
from velostudio.survey.ensemble import QUANTITIES, Ensemble
from velostudio.survey.grid import Grid
from velostudio.survey.volume import Samples, Volume
from velostudio.ui import units
from velostudio.ui.colours import Scale, round_range

CUBE_TITLES = {
    "mean": "Mean",
    "std": "Standard deviation",
    "error": "Absolute error",
    "p10": "P10 (slow)",
    "p50": "P50",
    "p90": "P90 (fast)",
    "guide": "Guide",
    "start": "Starting model",
}
_RESULT = "result:"
MEMBER_KEY, PROBABILITY_KEY, SELECTION_KEY = _RESULT + "member", _RESULT + "probability", _RESULT + "selection"
_NOT_VELOCITIES = ("std", "error", "probability", "selection")
_SHADING = 0.55


def elastic_title(quantity: str, title: str) -> str:
    renamed = {
        "Guide": "Gaussian estimate",
        "Starting model": "Initial model",
        "P10 (slow)": "P10",
        "P90 (fast)": "P90",
    }
    return f"{QUANTITIES[quantity][0]} – {renamed.get(title, title)}"


@dataclass(frozen=True)
class Layer:
    title: str
    volume: Volume
    scale: Scale
    is_velocity: bool = False
    item: Item | None = None
    shading: "Layer | None" = None
    """An image on the same grid, whose amplitude lightens and darkens the colours."""

    @property
    def volumes(self) -> list[Volume]:
        return [self.volume, *([self.shading.volume] if self.shading else [])]

    def paint(self, slices: Sequence[Samples]) -> NDArray[np.uint8]:
        """From the same slice of each of `volumes`."""
        colours = self.scale.paint(slices[0])
        if self.shading:
            amplitude = np.nan_to_num(slices[1] / self.shading.scale.high).clip(-1, 1)[..., None]
            change = (np.where(amplitude > 0, 255, 0) - colours[..., :3]) * _SHADING * np.abs(amplitude)
            colours[..., :3] += change.astype(np.int16).astype(np.uint8)
        return colours

    @property
    def appearance(self) -> tuple[object, ...]:
        """Equal for layers that look alike, as long as both are alive."""
        return (id(self.volume.values), self.scale, self.shading and self.shading.appearance)


class Layers:
    """A layer's key is a volume's id, or `result:` and the name of a cube of the result on show."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._selected: tuple[object, Volume | None] = (None, None)
        self._ranges: weakref.WeakKeyDictionary[object, dict[str, tuple[float, float]]] = weakref.WeakKeyDictionary()

    @property
    def threshold(self) -> float:
        return float(self.study.view.get("threshold", 3000))

    def titles(self, velocities_only: bool = False) -> dict[str, str]:
        volumes = [item for item, _ in self.study.state.of_type(Volume) if item.is_velocity or not velocities_only]
        titles = {item.id: item.name for item in volumes}
        has_selection = self._selection() is not None
        if (ensemble := self.study.ensemble) is not None:
            names = [*ensemble.cube_names, "member"] if len(ensemble) else ["mean"]
            names += ["probability"] * (len(ensemble) > 0 and QUANTITIES[ensemble.quantity][1] == "m/s")
            names += ["selection"] * has_selection
            names = [name for name in names if not (velocities_only and name in _NOT_VELOCITIES)]
            titles |= {_RESULT + name: f"Result: {self._cube_title(ensemble, name)}" for name in names}
        return titles

    def _selection(self) -> Volume | None:
        result, selection = self.study.whole_result, self.study.view.get("selection")
        if self._selected[0] != (result, selection):
            chance = chance_within(result, *selection) if selection and isinstance(result, ElasticEnsemble) else None
            self._selected = ((result, selection), chance)
        return self._selected[1]

    def shown_key(self) -> str | None:
        """The user's choice for the slices, or else the image."""
        titles, key, roles = self.titles(), self.study.view.get("layer"), self.study.state.scenario.roles
        # What has gone is usually an edited copy that was undone, and the prior is then its original.
        return key if key in titles else (key and roles.get("prior")) or roles.get("image") or next(iter(titles), None)

    def get(self, key: str) -> Layer:
        if key.startswith(_RESULT):
            assert self.study.ensemble is not None
            return self.of_result(self.study.ensemble, key.removeprefix(_RESULT))
        item = self.study.state.item(key)
        assert isinstance(item.data, Volume)
        roles = {held: role for scenario in self.study.state.scenarios for role, held in scenario.roles.items()}
        if roles.get(key) in ELASTIC_ROLES:
            quantity = roles[key].removeprefix("initial_")
            return Layer(
                item.name, item.data, self._elastic_scale(quantity, self._range(item.data, item.data)), item=item
            )
        if item.is_velocity:
            return self._velocity_layer(item.name, item.data, item)
        return self._image_layer(item, item.data)

    def _image_layer(self, item: Item, volume: Volume) -> Layer:
        strongest = max(np.abs(self._range(volume, volume))) or 1.0
        return Layer(item.name, volume, self._scale(item.id, "grayC", -strongest, strongest, ""), item=item)

    def of_result(self, ensemble: Ensemble, name: str, among: tuple[Ensemble, ...] = ()) -> Layer:
        """A spread's range also covers those of the ensembles that it is shown `among`."""
        title, unit = self._cube_title(ensemble, name), QUANTITIES[ensemble.quantity][1] or "ratio"
        if name == "selection" and (chance := self._selection()):
            return Layer(title, chance, Scale("", "davos", 0, 1, "chance"))
        if name in ("std", "error"):
            cubes = [(each, n) for each in (ensemble, *among) for n in ("std", "error") if n in each.cube_names]
            largest = max(self._range(each, each.cube(n))[1] for each, n in cubes)
            family = "spread" if ensemble.grid.domain == "depth" else f"{ensemble.quantity} spread"
            return Layer(
                title,
                ensemble.cube(name),
                self._scale(family, "lajolla_r", 0, max(largest, 1e-3 if unit == "ratio" else 1), unit),
            )
        if name == "probability":
            return Layer(title, exceedance(ensemble, self.threshold), Scale("", "davos", 0, 1, "chance"))
        if name == "member":
            name = f"member:{self._member(ensemble)}" if len(ensemble) else "guide"
        if ensemble.grid.domain == "time":
            ranges = [self._range(each, each.cube("guide")) for each in among or (ensemble,)]
            return Layer(title, ensemble.cube(name), self._elastic_scale(ensemble.quantity, *ranges))
        return self._velocity_layer(title, ensemble.cube(name), None)

    def _elastic_scale(self, quantity: str, *ranges: tuple[float, float]) -> Scale:
        low, high = min(each[0] for each in ranges), max(each[1] for each in ranges)
        return self._scale(quantity, "batlow", low, high, QUANTITIES[quantity][1] or "ratio")

    def image_on(self, grid: Grid) -> Layer | None:
        state = self.study.state
        image = state.volume(key := state.scenario.roles.get("image"))
        fits = (
            image
            and image.grid.shape == grid.shape
            and np.allclose(image.grid.z, grid.z)
            and image.grid.same_traces(grid)
        )
        return self._image_layer(state.item(key), image) if fits and key and image else None

    def _velocity_layer(self, title: str, volume: Volume, item: Item | None) -> Layer:
        shading = self.image_on(volume.grid) if self.study.view.get("corender") else None
        return Layer(title, volume, self._velocity_scale(), True, item, shading)

    def _member(self, ensemble: Ensemble) -> int:
        return max(min(self.study.view.get("member", 0), len(ensemble) - 1), 0)

    def _cube_title(self, ensemble: Ensemble, name: str) -> str:
        if len(ensemble) == 0 and name in ("mean", "member"):
            return "Guide"
        if name == "probability":
            return f"Chance above {units.text(self.threshold, 'm/s')}"
        if name == "selection":
            return "Chance in the loop"
        title = f"Member {self._member(ensemble)}" if name == "member" else CUBE_TITLES[name]
        return title if ensemble.grid.domain == "depth" else elastic_title(ensemble.quantity, title)

    def _velocity_scale(self) -> Scale:
        volumes = [volume for item, volume in self.study.state.of_type(Volume) if item.is_velocity]
        ensembles = [ensemble for _, ensemble in self.study.state.of_type(Ensemble)] + [self.study.preview]
        ranges = [self._range(volume, volume, positive=True) for volume in volumes]
        # A reference spans what the results will, and leaving them out keeps the colours still during a run.
        if "reference" not in self.study.state.scenario.roles or not ranges:
            ranges += [
                self._range(each, each.cube("guide"))
                for each in ensembles
                if each is not None and each.grid.domain == "depth"
            ]
        return self._scale("velocity", "batlow", min(r[0] for r in ranges), max(r[1] for r in ranges), "m/s")

    def _scale(self, family: str, colours: str, low: float, high: float, unit: str) -> Scale:
        low, high = self.study.view.get("ranges", {}).get(family) or round_range(low, high)
        return Scale(family, colours, low, high, unit)

    def _range(self, owner: object, volume: Volume, positive: bool = False) -> tuple[float, float]:
        known = self._ranges.setdefault(owner, {})
        if volume.name not in known:
            values = volume.glimpse
            values = values[values > 0] if positive else values
            known[volume.name] = tuple(np.quantile(values, [0.005, 0.995]).tolist()) if values.size else (0.0, 1.0)
        return known[volume.name]
