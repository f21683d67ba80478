"""How much to train. The defaults made the shipped weights."""

from dataclasses import dataclass

from velostudio.survey.errors import InputError


@dataclass(frozen=True)
class TrainingSettings:
    examples: int = 3008
    steps: int = 18000
    denoiser_steps: int = 6000
    seed: int = 0

    def __post_init__(self) -> None:
        if self.examples < 4 or min(self.steps, self.denoiser_steps) < 1 or self.seed < 0:
            raise InputError("training needs at least 4 examples, 1 step of each kind, and a seed of 0 or more")
