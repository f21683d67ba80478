"""A run's heavy work, as calls that this process or any other can make."""

import io
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any, TypeVar

import torch

from velostudio.engine.device import best_device

Task = TypeVar("Task")
Outcome = Generator[float, None, Any]
"""Yields the share of one call that is done, and returns its result."""


@dataclass(frozen=True, eq=False)
class Shared:
    """Marks an argument that many calls have, so that each worker is sent it once."""

    thing: Any


class Call:
    def __init__(self, function: Callable[..., Outcome], *arguments: object) -> None:
        """`function` must be one that a worker can import."""
        self.function, self.arguments = function, arguments

    def start(self) -> Outcome:
        return self.function(*(each.thing if isinstance(each, Shared) else each for each in self.arguments))


class Crew:
    """Makes the calls here, one after another."""

    status = ""
    """A word on the workers, for the user."""

    def size(self) -> int:
        """The calls that it can make at once."""
        return 1

    def outcomes(self, tasks: Sequence[Task], call_for: Callable[[Task], Call]) -> Iterator[Outcome]:
        """One for each task, to be finished before the next is taken. `call_for` may be asked twice for a task."""
        return (call_for(task).start() for task in tasks)


def pack_into(file: IO[bytes], thing: object) -> None:
    try:
        torch.save(thing, file, pickle_protocol=4)
    except RuntimeError as error:
        # After a write that the disk refused, torch fails to close its archive, and hides the cause.
        raise error.__context__ if isinstance(error.__context__, OSError) else error from None


def packed(thing: object) -> bytes:
    pack_into(buffer := io.BytesIO(), thing)
    return buffer.getvalue()


def unpacked(data: bytes) -> Any:
    """On this process's device. Only ever of what `packed` made in this run."""
    return torch.load(io.BytesIO(data), best_device(), weights_only=False)
