"""The course of every run: estimate, prepare each tile, then sample and blend the members."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Generic, NamedTuple, TypeVar

import torch

from velostudio.engine.progress import Progress, relay, share_of
from velostudio.engine.running.cluster import crew_at
from velostudio.engine.running.crew import Call, Crew, Shared
from velostudio.engine.running.members import MemberStore
from velostudio.engine.running.planning import MOST_MOSAICS, Fingerprint, memory_for
from velostudio.engine.running.sampling import Posterior, sample_tile
from velostudio.engine.running.shelf import Shelf
from velostudio.engine.tiles import Mosaic, Tile
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Grid
from velostudio.survey.resources import Estimate, Resources
from velostudio.survey.scratch import keep_pages_within
from velostudio.survey.volume import Cube, Samples

Result = TypeVar("Result", bound=Ensemble)


class Prepared(NamedTuple):
    """One tile, ready to be sampled. Its cubes are shaped as its members are."""

    posterior: Posterior
    guide: Samples
    start: Samples
    notes: Sequence[str] = ()


class Job(ABC, Generic[Result]):
    network: Shared
    fingerprint: Fingerprint
    notes: list[str]
    bytes_a_cell: float
    count: int
    seed: int
    batch: int
    """The members to sample at once, if there is one tile."""

    def __init__(self, grid: Grid, tiles: Sequence[Tile], shape: tuple[int, ...], resources: Resources) -> None:
        """`shape` is one member's."""
        self.grid, self.tiles, self.shape, self.resources = grid, tiles, shape, resources
        self.live_tiles = [number for number, tile in enumerate(tiles) if grid.live[tile.key].any()]
        self.guide, self.start = Mosaic(shape, grid.live), Mosaic(shape, grid.live)
        self._posteriors = Shelf(on_disk=len(tiles) > 1)

    @abstractmethod
    def estimate(self) -> Estimate:
        """Refuses a run that cannot fit."""

    @abstractmethod
    def prepare(self, crew: Crew) -> Iterator[Progress]:
        """`keep` each live tile, and add what decides it to the fingerprint."""

    @abstractmethod
    def result(self, members: Cube, mean: Cube, std: Cube) -> Result:
        """The ensemble so far."""

    def steps(self) -> Generator[Progress, None, Result]:
        yield Progress("Reading", 1, estimate=self.estimate())
        with crew_at(self.resources.scheduler) as crew:
            # One tile is prepared sooner than it is sent.
            yield from self.prepare(crew if len(self.tiles) > 1 else Crew())
            return (yield from self._sample(crew))

    def keep(self, number: int, prepared: Prepared) -> None:
        self._posteriors.put(number, prepared.posterior)
        self.guide.add(self.tiles[number], prepared.guide)
        self.start.add(self.tiles[number], prepared.start)
        self.notes += [note for note in prepared.notes if note not in self.notes]

    def prepare_tiles(self, crew: Crew, stage: str, call_for: Callable[[int], Call]) -> Iterator[Progress]:
        """The call for a tile's number gives it `Prepared`."""
        count = len(self.live_tiles)

        def progress(done: int, share: float) -> Progress:
            return Progress(
                stage, share_of(done, count, share), _detail(f"tile {done + 1} of {count}" * (count > 1), crew)
            )

        outcomes = crew.outcomes(self.live_tiles, call_for)
        for done, number in enumerate(self.live_tiles):
            yield progress(done, 0)
            self.keep(number, (yield from relay(next(outcomes), partial(progress, done))))

    def _sample(self, crew: Crew) -> Generator[Progress, None, Result]:
        folder, count, numbers = self.resources.folder, self.count, self.live_tiles
        store = MemberStore(self.shape, folder and folder / f"members-{self.fingerprint}.bin")
        yield from self._recover(store)
        size = self.batch if len(self.tiles) == 1 else min(self.batch, MOST_MOSAICS)
        batches = list(_batches(range(store.count, count), size, math.ceil(crew.size() / len(numbers))))

        def call_for(task: tuple[int, range]) -> Call:
            return Call(sample_tile, self._posteriors.argument(task[0]), self.network, self.seed, task[1])

        def progress(tiles: int, members: int, share: float, ensemble: Ensemble | None = None) -> Progress:
            done = store.count + members * (tiles + share) / len(numbers)
            return Progress("Sampling", done / count, _detail(f"{store.count} of {count} members", crew), ensemble)

        if store.count:
            yield progress(0, 0, 0, ensemble := self.result(*store.snapshot()))
        outcomes = crew.outcomes([(number, batch) for batch in batches for number in numbers], call_for)
        for batch in batches:
            mosaics = [Mosaic(self.shape, self.grid.live) for _ in batch]
            for done, number in enumerate(numbers):
                members = yield from relay(next(outcomes), partial(progress, done, len(batch)))
                for mosaic, member in zip(mosaics, members, strict=True):
                    mosaic.add(self.tiles[number], member)
            while mosaics:
                store.add(mosaics.pop(0).finished())
            yield progress(0, 0, 0, ensemble := self.result(*store.snapshot()))
        return ensemble

    def _recover(self, store: MemberStore) -> Iterator[Progress]:
        earlier = self.resources.earlier
        same = earlier is not None and earlier.request.get("fingerprint") == str(self.fingerprint)
        while store.count < self.count:
            if not store.recover():
                if earlier is None or not same or store.count >= len(earlier):
                    return
                store.add(earlier.whole_member(store.count))
            yield Progress("Taking up the finished members", store.count / self.count)


def _batches(members: range, largest: int, workers: int) -> Iterator[range]:
    """They shrink toward the end, so that no worker is left idle."""
    while members:
        size = min(largest, math.ceil(len(members) / workers))
        yield members[:size]
        members = members[size:]


def _detail(text: str, crew: Crew) -> str:
    return ", ".join(filter(None, (text, crew.status)))


def run(make: Callable[[Resources], Job[Result]], resources: Resources | None) -> Generator[Progress, None, Result]:
    """If a GPU runs out of memory, the job starts again in tiles of half the size."""
    yield Progress("Reading", 0)
    keep_pages_within((resources := resources or Resources()).budget)
    job = make(resources)
    while True:
        with suppress(torch.OutOfMemoryError):
            return (yield from job.steps())
        count, halved = len(job.tiles), memory_for(job.tiles, job.grid.rows, job.bytes_a_cell / 2)
        with suppress(InputError, torch.OutOfMemoryError):
            job = make(replace(job.resources, memory=halved))
        if len(job.tiles) == count:
            raise InputError("the GPU has too little free memory; set CUDA_VISIBLE_DEVICES= to keep to the CPU")
