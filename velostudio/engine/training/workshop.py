"""What every recipe does: keep examples and checkpoints in a folder, fit a network, and judge it on held-out data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor, nn

from velostudio.engine.progress import Progress, TrainingReport
from velostudio.engine.training.loop import Draw, Plan, is_finished, optimise
from velostudio.engine.training.team import wait_for_all
from velostudio.engine.training.writing import Maker, write_examples

_MOST_HELD_OUT = 128
_JUDGED_EXAMPLES = 32


class Objective(Protocol):
    def __call__(self, draw: Draw) -> Tensor: ...

    def picture(self, draw: Draw) -> tuple[Tensor, Tensor] | None:
        """A section of the truth, and the network's answer."""


@dataclass(frozen=True)
class Examples:
    make: Maker
    seed: int
    paths: dict[int, Path]

    def written(self) -> Iterator[Progress]:
        return write_examples(self.make, self.seed, self.paths)

    def last(self, count: int) -> "Examples":
        return Examples(self.make, self.seed, dict(list(self.paths.items())[-count:]))

    @property
    def files(self) -> list[Path]:
        return list(self.paths.values())


def split_examples(folder: Path, key: str, seed: int, count: int, makers: tuple[Maker, Maker]) -> list[Examples]:
    """Those to learn from, and those held out."""
    kept = count - min(_MOST_HELD_OUT, count // 4)
    return [
        Examples(make, seed, {number: folder / f"example-{key}-{number:05}.safetensors" for number in numbers})
        for make, numbers in zip(makers, (range(kept), range(kept, count)), strict=True)
    ]


def fit(
    name: str,
    network: nn.Module,
    objective: Callable[[nn.Module, bool], Objective],
    plan: Plan,
    checkpoint: Path,
    examples: tuple[Examples, ...] = (),
) -> Iterator[Progress]:
    """`objective` takes the weights, and whether it is for the held-out data. A finished stage needs no examples."""
    if not is_finished(checkpoint, plan.steps):
        for each in examples:
            yield from each.written()
    objective_of = cache(objective)
    for step in optimise(network, lambda draw: objective_of(network, False)(draw), plan, checkpoint):
        report = None
        if step.saved is not None:
            held_out, picture = _judge(objective_of(step.saved, True), plan)
            report = TrainingReport(
                name, step.number, step.loss, held_out, picture and [x.cpu().numpy() for x in picture]
            )
        yield Progress(f"Training the {name}", step.number / plan.steps, f"loss {step.loss:.4f}", report=report)
    wait_for_all()


@torch.no_grad()
def _judge(objective: Objective, plan: Plan) -> tuple[float, tuple[Tensor, Tensor] | None]:
    """Always on the same draws, so that the figures compare."""
    draws = [Draw.numbered(plan.seed + 1, n, range(4)) for n in range(_JUDGED_EXAMPLES // 4 + 1)]
    return float(torch.stack([objective(draw) for draw in draws[1:]]).mean()), objective.picture(draws[0])
