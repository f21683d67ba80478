"""The starting model: a depth trend, bent to the wells and joined to the known rows."""

import torch
from torch import Tensor

from velostudio.engine.building.evidence import Evidence
from velostudio.engine.filters import smooth

_GRADIENT = 0.8
"""Of velocity just below the known rows, in m/s per metre, when nothing else says."""
_COMPACTED = 7000.0
_WELL_TREND_ROWS = 14
_JOIN_ROWS = 8
_LARGEST_SHARED_DEPARTURE = 0.15
_LOCK_REACH = (4, 8, 8)


def depth_trend(evidence: Evidence) -> Tensor:
    """Log velocity without layering: the migration velocity, or else compaction fitted to the wells."""
    if evidence.background is not None:
        return evidence.background.log()
    known, rows = evidence.known, evidence.rows
    top = known[-1].mean()
    headroom = (_COMPACTED - top).clamp(min=300)
    below = (torch.arange(rows, device=known.device) - len(known) + 1).clamp(min=0) * evidence.dz
    trend = torch.log(top + headroom * torch.tanh(_GRADIENT * below / headroom))
    trend[: len(known)] = known.log().mean(dim=(1, 2))
    if evidence.logs:
        misfits = torch.stack([log.by_row(log.velocity.log(), rows) - trend for log in evidence.logs], dim=1)
        total, count = misfits.nansum(dim=1), misfits.isfinite().sum(dim=1).float()
        # The wide average takes over beyond the ends of the logs.
        sums = [smooth(x, [_WELL_TREND_ROWS / 2]) + 0.05 * smooth(x, [4 * _WELL_TREND_ROWS]) for x in (total, count)]
        trend = trend + sums[0] / (sums[1] + 0.005)
    return trend[:, None, None].expand(evidence.shape)


def join_to_known(log_velocity: Tensor, evidence: Evidence) -> Tensor:
    """Put in the known and locked cells, and let the step under the known top die away downward."""
    held = torch.full_like(log_velocity, torch.nan) if evidence.locked is None else evidence.locked.log()
    held[: len(evidence.known)] = evidence.known.log()
    departure = held - log_velocity
    step = smooth(departure.gather(0, evidence.known_depth[None] - 1)[0], [1.5, 1.5])
    below = torch.arange(1, evidence.rows + 1, device=held.device)[:, None, None] - evidence.known_depth
    joined = log_velocity + step * torch.exp(-below.clamp(min=0) / _JOIN_ROWS)
    if evidence.locked is not None:
        # Locked rock informs its neighbours, unless it is so unlike the trend that it must be salt or water.
        departure = held - joined
        alike = (departure.abs() < _LARGEST_SHARED_DEPARTURE) & (below > 0)
        joined += smooth(torch.where(alike, departure, 0), _LOCK_REACH) / (smooth(alike.float(), _LOCK_REACH) + 0.03)
    return torch.where(held.isnan(), joined, held)
