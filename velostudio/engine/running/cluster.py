"""Make a run's calls on the workers of a Dask scheduler. They are sent all that they need, and share no disk."""

import threading
import uuid
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

import numpy as np

from velostudio.engine.progress import finish
from velostudio.engine.running.crew import Call, Crew, Outcome, Shared, Task, packed, unpacked
from velostudio.survey.errors import InputError

_SECONDS_TO_CONNECT, _SECONDS_BETWEEN_LOOKS = 10, 0.2
_TASKS_AHEAD, _TRIES, _MOST_OPENED = 2, 4, 2
_LARGEST_INLINE = 100_000
"""Bytes. Larger arguments would clog the scheduler, and go to a worker."""

_opened: OrderedDict[str, Any] = OrderedDict()
_opening = threading.Lock()


@contextmanager
def crew_at(address: str | None) -> Iterator[Crew]:
    """Without an address, the work is done here."""
    if not address:
        yield Crew()
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: in the checkout, pip install '.[cluster]'") from None
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there ({error})") from error
    with client:
        yield _Cluster(client)


class _Cluster(Crew):
    def __init__(self, client: Any) -> None:
        self.client = client
        self._sent: dict[Shared, Any] = {}

    def size(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    def outcomes(self, tasks: Sequence[Task], call_for: Callable[[Task], Call]) -> Iterator[Outcome]:
        futures: deque[Any] = deque()
        return (self._first_of(tasks[number:], call_for, futures) for number in range(len(tasks)))

    def _first_of(self, tasks: Sequence[Task], call_for: Callable[[Task], Call], futures: deque[Any]) -> Outcome:
        """`futures` are of the first tasks. More are submitted while it waits, to keep the workers busy."""
        from distributed import KilledWorker

        failures = 0
        while True:
            threads = self.client.nthreads()
            self.status = f"{len(threads)} worker{'s' * (len(threads) != 1)}" if threads else "waiting for a worker"
            yield 0.0
            try:
                if not threads:
                    self.client.wait_for_workers(1, _SECONDS_BETWEEN_LOOKS)
                elif len(futures) < min(len(tasks), _TASKS_AHEAD * sum(threads.values())):
                    futures.append(self._submit(call_for(tasks[len(futures)])))
                else:
                    result = futures[0].result(_SECONDS_BETWEEN_LOOKS)
                    futures.popleft()
                    return unpacked(result) if isinstance(result, bytes) else result
            except TimeoutError:
                continue
            except (CancelledError, KilledWorker, OSError) as error:
                # What was sent to a worker dies with it, so it is sent again.
                if (failures := failures + 1) > _TRIES:
                    raise InputError(f"the cluster keeps losing this run's tasks ({error})") from error
                futures.clear()
                self._sent.clear()

    def _submit(self, call: Call) -> Any:
        shared = {place: each for place, each in enumerate(call.arguments) if isinstance(each, Shared)}
        for each in shared.values():
            if each not in self._sent or self._sent[each].status != "finished":
                parcel = (uuid.uuid4().hex, packed(each.thing))
                (self._sent[each],) = self.client.scatter([parcel], hash=False, broadcast=True)
        own = packed((call.function, [None if place in shared else each for place, each in enumerate(call.arguments)]))
        if len(own) > _LARGEST_INLINE:
            (own,) = self.client.scatter([own], hash=False)
        return self.client.submit(_call, own, list(shared), *map(self._sent.get, shared.values()), pure=False)


def _call(own: bytes, places: Sequence[int], *parcels: tuple[str, bytes]) -> bytes | np.ndarray:
    """On a worker, which keeps the last shared arguments on its device."""
    function, arguments = unpacked(own)
    with _opening:
        for place, (key, data) in zip(places, parcels, strict=True):
            arguments[place] = _opened[key] = _opened.pop(key) if key in _opened else unpacked(data)
        while len(_opened) > _MOST_OPENED:
            _opened.popitem(last=False)
    result = finish(function(*arguments))
    # Dask sends an array without copying it.
    return result if isinstance(result, np.ndarray) else packed(result)
