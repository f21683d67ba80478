"""Long work is a generator of progress; cancelling it is ceasing to iterate."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from velostudio.survey.ensemble import Ensemble
from velostudio.survey.resources import Estimate

Event = TypeVar("Event")
Other = TypeVar("Other")
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class TrainingReport:
    name: str
    step: int
    loss: float
    held_out: float
    picture: Sequence[np.ndarray] | None
    """A held-out section, and the network's answer."""


@dataclass(frozen=True)
class Progress:
    stage: str
    share: float
    """Of the stage, from 0 to 1."""
    detail: str = ""
    ensemble: Ensemble | None = None
    """The result so far, when it has changed. Until a member is finished, its mean is the guide."""
    report: TrainingReport | None = None
    estimate: Estimate | None = None
    """Given once, before the work begins."""


def relay(
    work: Generator[Event, None, Outcome], translate: Callable[[Event], Other]
) -> Generator[Other, None, Outcome]:
    """`yield from work`, with each event translated."""
    while True:
        try:
            event = next(work)
        except StopIteration as end:
            outcome: Outcome = end.value
            return outcome
        yield translate(event)


def finish(work: Generator[Event, None, Outcome], watch: Callable[[Event], object] = lambda _: None) -> Outcome:
    """Run `work` to its end, showing each event to `watch`, and give what it returns."""
    while True:
        try:
            event = next(work)
        except StopIteration as end:
            outcome: Outcome = end.value
            return outcome
        watch(event)


def share_of(number: int, count: int, within: float) -> float:
    """Of `count` equal parts, when part `number` is done as far as `within`."""
    return (number + within) / count
