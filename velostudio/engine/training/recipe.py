"""The whole of training, for each kind of network."""

import zlib
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from velostudio.engine.networks.compact import CompactNetwork
from velostudio.engine.networks.elastic import ElasticNetwork
from velostudio.engine.networks.published.architecture import Architecture
from velostudio.engine.networks.published.unet import PublishedNetwork
from velostudio.engine.networks.weights import Network, kind_of, read_network, serialise, shipped_path
from velostudio.engine.progress import Progress
from velostudio.engine.training.calibration import calibrate, calibrate_elastic
from velostudio.engine.training.elastic_examples import ElasticObjective, procedural_elastic_example
from velostudio.engine.training.examples import procedural_example
from velostudio.engine.training.loop import Plan
from velostudio.engine.training.models import Models
from velostudio.engine.training.objectives import DenoiserObjective, RefinerObjective
from velostudio.engine.training.own_examples import own_compact_example, own_elastic_example
from velostudio.engine.training.published import PublishedObjective, velocity_range
from velostudio.engine.training.settings import SHIPPED, TrainingRequest
from velostudio.engine.training.team import joined, rank, team_size
from velostudio.engine.training.workshop import Examples, fit, split_examples
from velostudio.survey.errors import InputError
from velostudio.survey.options import chosen

_MOST_FOR_DENOISER = 512
_DENOISER_BATCHES = 6


def train(request: TrainingRequest, folder: Path) -> Generator[Progress, None, bytes | None]:
    """Give the weight file's contents, in the team's first process. With the same `folder`, a stopped run goes on."""
    with joined() as device:
        kind, start = request.settings.network, request.start
        if start is None and request.sources and not request.from_scratch and (kind or "compact") in SHIPPED:
            start = shipped_path(kind or "compact")
        network = start and read_network(start, device)
        if network and kind not in (None, kind_of(network)):
            raise InputError(f"{start}: these are weights of the {kind_of(network)} network, not the {kind} one")
        settings = chosen(request.settings.completed(kind_of(network) if network else kind or "compact", bool(network)))
        if isinstance(network, PublishedNetwork):
            settings |= {"width": network.design.width, "widest": max(network.design.multipliers)}
        recipe = _Recipe(request, settings, start, folder, device)
        torch.manual_seed(settings["seed"])
        network = network or recipe.new_network().to(device)
        yield from recipe.run(network)
        return serialise(network, recipe.provenance()) if rank() == 0 else None


@dataclass(frozen=True)
class _Recipe:
    request: TrainingRequest
    settings: dict[str, Any]
    start: Path | None
    folder: Path
    device: torch.device

    def provenance(self) -> dict[str, Any]:
        names = [source.name for source in self.request.sources]
        return self.settings | {
            "processes": team_size(),
            "data": names[:100] or "procedural geology",
            "models": len(names),
            "started_from": self.start and self.start.name,
            "version": version("velostudio"),
        }

    def _models(self, held_out: bool) -> Models | None:
        return Models(self.request.sources, held_out) if self.request.sources else None

    def new_network(self) -> Network:
        kind = self.settings["network"]
        if kind in SHIPPED:
            return CompactNetwork() if kind == "compact" else ElasticNetwork()
        design = Architecture(
            kind, self.settings["width"], tuple(min(2**level, self.settings["widest"]) for level in range(5))
        )
        return PublishedNetwork(replace(design, own_range=velocity_range(design, self._models(False))))

    def _key(self, *parts: object) -> str:
        """Names a file after what made it, so that another run in the same folder cannot pick it up."""
        data = [(source.name, source.version) for source in self.request.sources]
        return f"{zlib.crc32(repr((data, parts)).encode()):08x}"

    def _checkpoint(self, name: str) -> Path:
        # A published network's rate is constant, so more steps can be added to a finished run.
        fixed = {k: v for k, v in self.settings.items() if k != "steps" or self.settings["network"] in SHIPPED}
        origin = self.start and (self.start.name, self.start.stat().st_mtime_ns)
        return self.folder / f"{name}-{self._key(fixed, origin, team_size())}.checkpoint"

    def _examples(self, procedural: Any, own: Any) -> list[Examples]:
        kind, seed, count = (self.settings[name] for name in ("network", "seed", "examples"))
        if not self.request.sources:
            return split_examples(self.folder, f"{kind}-{seed}", seed, count, (procedural, procedural))
        makers = (partial(own, self._models(False)), partial(own, self._models(True)))
        return split_examples(self.folder, self._key(kind, seed, count), seed, count, makers)

    def run(self, network: Network) -> Iterator[Progress]:
        plan = Plan(*(self.settings[name] for name in ("steps", "batch", "seed", "rate")))
        if isinstance(network, CompactNetwork):
            return self._compact(network, plan)
        if isinstance(network, ElasticNetwork):
            return self._elastic(network, plan)

        def objective(weights: Any, held_out: bool) -> PublishedObjective:
            return PublishedObjective(weights, self._models(held_out), self.settings["size"], self.device)

        return fit("network", network, objective, replace(plan, as_published=True), self._checkpoint("network"))

    def _compact(self, network: CompactNetwork, plan: Plan) -> Iterator[Progress]:
        taught, held = self._examples(procedural_example, own_compact_example)
        network.knows_the_basin |= bool(self.request.sources)

        def refiner(_: object, held_out: bool) -> RefinerObjective:
            return RefinerObjective(network.refiner, (held if held_out else taught).files, self.device)

        yield from fit("refiner", network.refiner, refiner, plan, self._checkpoint("refiner"), (taught, held))
        seen, judged = taught.last(_MOST_FOR_DENOISER), held.last(32)

        def denoiser(_: object, held_out: bool) -> DenoiserObjective:
            return DenoiserObjective(network, (judged if held_out else seen).files, self.device)

        plan = replace(plan, steps=self.settings["denoiser_steps"], batch=_DENOISER_BATCHES * plan.batch)
        yield from fit("denoiser", network.denoiser, denoiser, plan, self._checkpoint("denoiser"), (seen, judged))
        yield from held.written()
        if rank() == 0:
            yield from calibrate(network, held.files, self.device)

    def _elastic(self, network: ElasticNetwork, plan: Plan) -> Iterator[Progress]:
        taught, held = self._examples(procedural_elastic_example, own_elastic_example)

        def objective(_: object, held_out: bool) -> ElasticObjective:
            return ElasticObjective(network, (held if held_out else taught).files, self.device)

        yield from fit("prior", network, objective, plan, self._checkpoint("prior"), (taught, held))
        yield from held.written()
        if rank() == 0:
            yield from calibrate_elastic(network, held.files, self.device)
