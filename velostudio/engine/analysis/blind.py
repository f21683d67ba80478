"""Leave each well out in turn. The fit at a well that was used proves nothing."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from velostudio.engine.analysis.scores import covered
from velostudio.engine.progress import Progress, relay
from velostudio.survey.errors import InputError, OutsideError
from velostudio.survey.request import BuildRequest
from velostudio.survey.resources import Resources


@dataclass(frozen=True)
class BlindScore:
    """Along the well below the known rows. The figures are None where it has no log there."""

    well: str
    mae: float | None
    start_mae: float | None
    """Of the starting model, made from the same other wells."""
    cover80: float | None


def blind_steps(
    request: BuildRequest, resources: Resources | None = None
) -> Generator[Progress, None, list[BlindScore]]:
    from velostudio.engine.building.job import build_steps

    wells = list(request.wells)
    if not wells:
        raise InputError("a blind test needs at least one well")

    def overall(number: int, event: Progress) -> Progress:
        share = event.share if event.stage == "Sampling" else 0
        return Progress("Blind wells", (number + share) / len(wells), f"without {wells[number].name}")

    scores = []
    for number, well in enumerate(wells):
        others = replace(request, wells=wells[:number] + wells[number + 1 :], reference=None)
        ensemble = yield from relay(build_steps(others, resources), partial(overall, number))
        try:
            log = well.upscaled(ensemble.grid)
            below = log.cells[:, 0] >= ensemble.known_rows
        except OutsideError:
            if not request.skip_wells_outside:
                raise
            below = np.zeros(0, bool)
        if not below.any():
            scores.append(BlindScore(well.name, None, None, None))
            continue
        index, truth = tuple(log.cells[below].T), log.velocity[below]
        mae, start_mae = (float(np.abs(cube[index] - truth).mean()) for cube in (ensemble.mean, ensemble.start))
        scores.append(
            BlindScore(well.name, mae, start_mae, float(covered(ensemble.members[:, *index].T, truth).mean()))
        )
    return scores
