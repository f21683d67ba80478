"""What there is to look at in a study, and the colours that each thing keeps."""

import weakref
from dataclasses import dataclass

import numpy as np

from velostudio.project.study import Study
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.volume import Volume
from velostudio.ui.colours import Scale, round_range

CUBE_TITLES = {
    "mean": "Mean",
    "std": "Standard deviation",
    "error": "Absolute error",
    "p10": "P10 (slow)",
    "p50": "P50",
    "p90": "P90 (fast)",
    "guide": "Guide",
}
_RESULT = "result:"


@dataclass(frozen=True)
class Layer:
    title: str
    volume: Volume
    scale: Scale


class Layers:
    """A layer's key is a volume's id, or `result:` and the name of a cube of the result on show."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._ranges: weakref.WeakKeyDictionary[object, dict[str, tuple[float, float]]] = weakref.WeakKeyDictionary()

    def titles(self) -> dict[str, str]:
        titles = {item.id: item.name for item, _ in self.study.state.of_type(Volume)}
        if (ensemble := self.study.ensemble) is not None:
            names = [*ensemble.cube_names, "member"] if len(ensemble) else ["mean"]
            titles |= {_RESULT + name: f"Result: {self._cube_title(ensemble, name)}" for name in names}
        return titles

    def shown_key(self) -> str | None:
        """The user's choice for the slices, or else the image."""
        titles, key = self.titles(), self.study.view.get("layer")
        return key if key in titles else self.study.state.scenario.roles.get("image") or next(iter(titles), None)

    def get(self, key: str) -> Layer:
        if key.startswith(_RESULT):
            assert self.study.ensemble is not None
            return self.of_result(self.study.ensemble, key.removeprefix(_RESULT))
        item = self.study.state.item(key)
        assert isinstance(item.data, Volume)
        if item.is_velocity:
            return Layer(item.name, item.data, self._velocity_scale())
        strongest = max(np.abs(self._range(item.data, item.data))) or 1.0
        return Layer(item.name, item.data, self._scale(item.id, "grayC", -strongest, strongest, ""))

    def of_result(self, ensemble: Ensemble, name: str) -> Layer:
        title = self._cube_title(ensemble, name)
        if name in ("std", "error"):
            largest = max(
                self._range(ensemble, ensemble.cube(n))[1] for n in ("std", "error") if n in ensemble.cube_names
            )
            return Layer(title, ensemble.cube(name), self._scale("spread", "lajolla_r", 0, max(largest, 1), "m/s"))
        if name == "member":
            name = f"member:{self._member(ensemble)}" if len(ensemble) else "guide"
        return Layer(title, ensemble.cube(name), self._velocity_scale())

    def _member(self, ensemble: Ensemble) -> int:
        return max(min(self.study.view.get("member", 0), len(ensemble) - 1), 0)

    def _cube_title(self, ensemble: Ensemble, name: str) -> str:
        if len(ensemble) == 0 and name in ("mean", "member"):
            return "Guide"
        return f"Member {self._member(ensemble)}" if name == "member" else CUBE_TITLES[name]

    def _velocity_scale(self) -> Scale:
        volumes = [volume for item, volume in self.study.state.of_type(Volume) if item.is_velocity]
        ensembles = [ensemble for _, ensemble in self.study.state.of_type(Ensemble)] + [self.study.preview]
        ranges = [self._range(volume, volume, positive=True) for volume in volumes]
        # A reference spans what the results will, and leaving them out keeps the colours still during a run.
        if "reference" not in self.study.state.scenario.roles:
            ranges += [self._range(each, each.cube("guide")) for each in ensembles if each is not None]
        return self._scale("velocity", "batlow", min(r[0] for r in ranges), max(r[1] for r in ranges), "m/s")

    def _scale(self, family: str, colours: str, low: float, high: float, unit: str) -> Scale:
        low, high = self.study.view.get("ranges", {}).get(family) or round_range(low, high)
        return Scale(family, colours, low, high, unit)

    def _range(self, owner: object, volume: Volume, positive: bool = False) -> tuple[float, float]:
        known = self._ranges.setdefault(owner, {})
        if volume.name not in known:
            values = volume.sample(traces=400)
            values = values[values > 0] if positive else values
            known[volume.name] = tuple(np.quantile(values, [0.005, 0.995]).tolist()) if values.size else (0.0, 1.0)
        return known[volume.name]
