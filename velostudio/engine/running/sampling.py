"""From a run's work to its members, blending the tiles of each."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from velostudio.engine.progress import Progress
from velostudio.engine.running import cluster
from velostudio.engine.running.members import MemberStore
from velostudio.engine.running.work import Task, Work, sample_tile
from velostudio.engine.tiles import Mosaic
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.resources import Resources
from velostudio.survey.volume import Cube, Samples

_MOST_MOSAICS = 4
"""Each member of a tiled batch is a whole cube of scratch space until its last tile is in."""


def _local_results(work: Work, tasks: Sequence[Task]) -> Generator[Samples | float, None, None]:
    for task in tasks:
        yield (yield from sample_tile(work.posteriors[task.tile], work.network, work.seed, task.members))


def connected(resources: Resources, stack: ExitStack) -> Any:
    """The scheduler's client, if there is one to use. A wrong address is then refused before any work."""
    return resources.scheduler and stack.enter_context(cluster.connect(resources.scheduler))


def sample_members(
    work: Work, count: int, resources: Resources, client: Any, result: Callable[[Cube, Cube, Cube], Ensemble]
) -> Generator[Progress, None, Ensemble]:
    """`result` makes the ensemble from the members, their mean and their deviation."""
    store = MemberStore(work.shape, resources.folder and resources.folder / f"members-{work.fingerprint}.bin")
    yield from _recover(store, work, count, resources.earlier)
    size = work.batch if len(work.tiles) == 1 else min(work.batch, _MOST_MOSAICS)
    batches = [range(first, min(first + size, count)) for first in range(store.count, count, size)]
    numbers = [number for number in range(len(work.tiles)) if number in work.posteriors]
    tasks = [Task(number, batch) for batch in batches for number in numbers]
    results: Any = cluster.results_from(client, work, tasks) if client else _local_results(work, tasks)
    workers = ""

    def progress(share: float = 0, ensemble: Ensemble | None = None) -> Progress:
        return Progress(
            "Sampling", (store.count + share) / count, f"{store.count} of {count} members{workers}", ensemble
        )

    if store.count:
        yield progress(ensemble=(ensemble := result(*store.snapshot())))
    with closing(results):
        for batch in batches:
            mosaics = [Mosaic(work.shape, work.live) for _ in batch]
            for done, number in enumerate(numbers):
                while not isinstance(event := next(results), np.ndarray):
                    workers, share = (f", {event}", 0) if isinstance(event, str) else ("", event)
                    yield progress(len(batch) * (done + share) / len(numbers))
                for mosaic, member in zip(mosaics, event, strict=True):
                    mosaic.add(work.tiles[number], member)
            while mosaics:
                store.add(mosaics.pop(0).finished())
            yield progress(ensemble=(ensemble := result(*store.snapshot())))
    return ensemble


def _recover(store: MemberStore, work: Work, count: int, earlier: Ensemble | None) -> Iterator[Progress]:
    usable = len(earlier) if earlier is not None and earlier.request.get("fingerprint") == work.fingerprint else 0
    while store.count < count:
        if not store.recover():
            if earlier is None or store.count >= usable:
                return
            store.add(earlier.whole_member(store.count))
        yield Progress("Taking up the finished members", store.count / count)
