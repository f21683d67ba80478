"""Do a run's tasks on the workers of a Dask scheduler. They are sent all that they need, and share no disk."""

import threading
import uuid
from collections import OrderedDict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from velostudio.engine.progress import finish
from velostudio.engine.running.work import Task, Work, packed, sample_tile, unpacked
from velostudio.survey.errors import InputError
from velostudio.survey.volume import Samples

_SECONDS_TO_CONNECT, _SECONDS_BETWEEN_LOOKS = 10, 0.2
_TASKS_AHEAD, _TRIES, _NETWORK = 2, 4, -1

_opened: OrderedDict[str, Any] = OrderedDict()
_opening = threading.Lock()


def connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install 'velostudio[cluster]'") from None
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there ({error})") from error


def _open(parcel: tuple[str, bytes]) -> Any:
    """A worker keeps the last network and tile, on its own device."""
    with _opening:
        if parcel[0] not in _opened:
            _opened[parcel[0]] = unpacked(parcel[1])
        _opened.move_to_end(parcel[0])
        while len(_opened) > 2:
            _opened.popitem(last=False)
        return _opened[parcel[0]]


def _sample(network: tuple[str, bytes], posterior: tuple[str, bytes], seed: int, members: range) -> Samples:
    weights = _open(network)
    return finish(sample_tile(_open(posterior), weights, seed, members))


def results_from(client: Any, work: Work, tasks: Sequence[Task]) -> Iterator[Samples | str]:
    """Each task's members, in order, and between them a word on the workers."""
    from distributed import KilledWorker

    sent: OrderedDict[int, Any] = OrderedDict()

    def submit(task: Task) -> Any:
        for number in (_NETWORK, task.tile):
            if number not in sent or sent[number].status != "finished":
                data = packed(work.network) if number == _NETWORK else work.posteriors.parcel(number)
                everywhere = number == _NETWORK or len(work.tiles) == 1
                (sent[number],) = client.scatter([(uuid.uuid4().hex, data)], hash=False, broadcast=everywhere)
            sent.move_to_end(number)
        while len(sent) > 2:
            sent.popitem(last=False)
        return client.submit(_sample, sent[_NETWORK], sent[task.tile], work.seed, task.members, pure=False)

    waiting, running, failures = deque(tasks), deque[tuple[Task, Any]](), 0
    while waiting or running:
        workers = client.nthreads()
        yield f"{len(workers)} worker{'s' * (len(workers) != 1)}" if workers else "waiting for a worker"
        try:
            client.wait_for_workers(1, _SECONDS_BETWEEN_LOOKS) if not workers else None
            while waiting and len(running) < _TASKS_AHEAD * sum(workers.values()):
                running.append((waiting[0], submit(waiting[0])))
                waiting.popleft()
            members = running[0][1].result(_SECONDS_BETWEEN_LOOKS) if running else None
        except TimeoutError:
            continue
        except (CancelledError, KilledWorker, OSError) as error:
            # What was sent to a worker dies with it, so it is sent again.
            if (failures := failures + 1) > _TRIES:
                raise InputError(f"the cluster keeps losing this run's tasks ({error})") from error
            waiting.extendleft(task for task, _ in reversed(running))
            running.clear()
            sent.clear()
            continue
        if members is not None:
            running.popleft()
            failures = 0
            yield members
