"""Examples for the shipped networks, from the user's models. Some stay procedural, so that nothing is forgotten."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from velostudio.engine.filters import sample_rows
from velostudio.engine.training.elastic_examples import ROWS, TRACES, elastic_example, procedural_elastic_example
from velostudio.engine.training.elastic_geology import as_rock
from velostudio.engine.training.examples import compact_example, procedural_example, random_survey
from velostudio.engine.training.geology import Basin, Earth
from velostudio.engine.training.models import Models, mirrored_to, undulated
from velostudio.survey.errors import InputError

_PROCEDURAL_SHARE = 0.15
_TRACES = ((16, 128), (1, 192), (40, 56), (1, 192))
_FINEST_STEP = 16.0
_FEWEST_ROWS, _MOST_ROWS = 32, 256


def own_compact_example(models: Models, rng: np.random.Generator, number: int) -> dict[str, Tensor]:
    if not models.held_out and rng.random() < _PROCEDURAL_SHARE:
        return procedural_example(rng, number)
    model, (inlines, traces) = models.choose(rng).vp, _TRACES[number % len(_TRACES)]
    model.require_depth()
    if model.grid.rows < _FEWEST_ROWS:
        raise InputError(f"{model.name}: it has {model.grid.rows} samples a trace, and training needs {_FEWEST_ROWS}")
    # The rows that a build without an image would work on.
    factor = max(1, min(int(_FINEST_STEP / model.grid.z_step), model.grid.rows // _FEWEST_ROWS))
    cube = 1 / functional.avg_pool3d(1 / models.cut([model], rng, inlines, traces), (factor, 1, 1))
    top = rng.integers(max(cube.shape[1] - _MOST_ROWS, 0) + 1) * (rng.random() < 0.5)
    cube = cube[:, top : top + _MOST_ROWS]
    velocity = (undulated(cube, rng, inlines) if cube.shape[2] < inlines else cube)[0]
    earth = Earth(velocity, torch.zeros_like(velocity), torch.zeros_like(velocity))
    return compact_example(earth, random_survey(earth, rng, imaged=0.5, dz=factor * model.grid.z_step))


def own_elastic_example(models: Models, rng: np.random.Generator, number: int) -> dict[str, Tensor]:
    if not models.held_out and rng.random() < _PROCEDURAL_SHARE:
        return procedural_elastic_example(rng, number)
    model = models.choose(rng)
    if model.vs is None or model.rho is None:
        raise InputError(f"{model.vp.name}: the elastic network needs Vs and density as well")
    # Water and gaps have no shear velocity; `as_rock` gives them the least that rock can have.
    cube = models.cut([model.vp, model.vs, model.rho], rng, 1, TRACES).nan_to_num().clamp(min=1).log()
    factor = int(rng.integers(min(max(cube.shape[1] // ROWS, 1), 3))) + 1
    cube = functional.avg_pool3d(cube, (factor, 1, 1))
    if model.vp.grid.live.size == 1:
        basin = Basin(rng, (cube.shape[1], 1, TRACES))
        level = basin.unfaulted(rng.poisson(basin.strain)) + rng.uniform(0.2, 1) * basin.folds()
        cube = torch.stack([sample_rows(log, level) for log in cube])
    top = rng.integers(max(cube.shape[1] - ROWS, 0) + 1)
    return elastic_example(as_rock(mirrored_to(cube[:, top : top + ROWS], 1, ROWS)), rng)
