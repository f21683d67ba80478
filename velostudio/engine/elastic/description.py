"""A Gaussian posterior as the network reads it. Training and sampling both come through here."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from velostudio.engine.elastic.gaussian import Gaussian
from velostudio.engine.filters import centred_difference, smooth

_OCTAVES = (0, 0.1, 0.25, 0.5, 1.0, 1.8, 3.2)
_RESOLUTION = 3 * (len(_OCTAVES) - 1)


@dataclass(frozen=True)
class Description:
    """Each property is in its own `unit`, the prior's deviation. The tables are a `Filter`'s."""

    sections: Tensor
    summary: Tensor
    unit: Tensor
    """(property, 1, 1, 1)."""
    prior_root: Tensor
    posterior_root: Tensor
    """Turns white noise into the Gaussian posterior's, so that noising a model keeps its fit to the stacks."""
    freedom: Tensor
    """Keeps the part of a change that the stacks do not contradict."""

    @property
    def mean(self) -> Tensor:
        return self.sections[:3]

    def without_stacks(self) -> "Description":
        return replace(
            self,
            sections=torch.cat([torch.zeros_like(self.sections[:6]), self.sections[6:]]),
            summary=torch.cat([torch.zeros_like(self.summary[:_RESOLUTION]), self.summary[_RESOLUTION:]]),
            posterior_root=self.prior_root,
            freedom=torch.eye(3).to(self.freedom).expand_as(self.freedom),
        )


def describe(gaussian: Gaussian, exact: bool) -> Description:
    initial, statistics, device = gaussian.problem.initial, gaussian.statistics, gaussian.device
    mean, residual = gaussian.fit(exact)
    deviation = gaussian.deviation(gaussian.prior_root).clamp(min=1e-4)
    unit, rock = deviation[:, None, None, None], statistics.rock / deviation.cpu()[:, None]
    sections = [
        mean / unit,
        2 * gaussian.trace_by_trace(residual) / unit,
        (4 * centred_difference(initial, 1) / unit).asinh(),
        (8 * (initial - smooth(initial, [0, 4])) / unit).asinh(),
        3 * (initial[1:2] - initial[:1] + 0.7),
        2 * (initial[:1] - math.log(3000)),
    ]
    prior_root = gaussian.power.sqrt() * rock
    posterior_root = prior_root @ gaussian.unresolved
    before, after = (gaussian.share @ root.square().sum(dim=3) for root in (prior_root, posterior_root))
    octave = torch.bucketize(torch.linspace(0, math.pi, len(before)), torch.tensor(_OCTAVES[1:]))
    left = [after[octave == n].sum(dim=0) / before[octave == n].sum(dim=0) for n in range(len(_OCTAVES) - 1)]
    directions = rock / rock.norm(dim=1, keepdim=True)
    summary = [
        *(torch.cat(left).log() / 2).tolist(),
        *(deviation / deviation.new_tensor([0.06, 0.09, 0.025])).log().tolist(),
        *(2 * (directions @ directions.T)[[0, 0, 1], [1, 2, 2]] - 1).tolist(),
        math.log(statistics.blur[0] / 7),
        math.log(statistics.blur[1] / 15),
        math.log(statistics.trend_doubt / 0.02) / 2,
    ]
    tables = (prior_root, posterior_root, rock @ gaussian.unresolved @ torch.linalg.inv(rock))
    return Description(
        torch.cat(sections), initial.new_tensor(summary), unit, *(table.to(device, torch.float32) for table in tables)
    )
