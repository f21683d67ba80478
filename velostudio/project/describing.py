"""What a file holds, in a few figures."""

from pathlib import Path
from typing import Any

import numpy as np

from velostudio.formats.kinds import VOLUME_KINDS, kind_of
from velostudio.formats.options import ReadOptions
from velostudio.formats.volumes import read_volume
from velostudio.project.items import read_items
from velostudio.project.storage import outline
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.horizon import Horizon
from velostudio.survey.volume import Volume
from velostudio.survey.well import Well


def describe_file(path: Path, options: ReadOptions) -> dict[str, Any]:
    kind = kind_of(path, options)
    if kind in VOLUME_KINDS:
        return _volume(read_volume(path, options))
    if kind == "project":
        return {"kind": "project", **outline(path)}
    contents = [item.data for item in read_items(path, options)]
    match contents[0]:
        case Ensemble() as result:
            return {
                **_volume(result.cube("mean")),
                "kind": "result",
                "members": len(result),
                "request": result.request,
                "notes": result.notes,
            }
        case Well() as well:
            return _well(well)
    return {"kind": "horizons", "horizons": [_horizon(horizon) for horizon in contents if isinstance(horizon, Horizon)]}


def _volume(volume: Volume) -> dict[str, Any]:
    grid = volume.grid
    low, high = np.inf, -np.inf
    for inline in range(grid.shape[1]):
        values = volume.read(np.s_[:, inline])
        finite = np.isfinite(values)
        low, high = (
            min(low, values.min(initial=np.inf, where=finite)),
            max(high, values.max(initial=-np.inf, where=finite)),
        )

    def lines(numbers: np.ndarray) -> list[int]:
        return [int(numbers[0]), int(numbers[-1]), int(numbers[1] - numbers[0]) if len(numbers) > 1 else 1]

    return {
        "kind": "line" if grid.is_line else "volume",
        "shape": list(grid.shape),
        "inline": lines(grid.inlines),
        "crossline": lines(grid.crosslines),
        "domain": grid.domain,
        "z_start": round(grid.z_start * grid.z_display_scale, 6),
        "z_step": round(grid.z_step * grid.z_display_scale, 6),
        "live_traces": int(grid.live.sum()),
        "min": float(low) if low <= high else None,
        "max": float(high) if low <= high else None,
        "first_trace_xy": [float(grid.x[0, 0]), float(grid.y[0, 0])] if grid.located else None,
        "notes": volume.all_notes,
    }


def _well(well: Well) -> dict[str, Any]:
    def span(md: np.ndarray) -> list[float]:
        return [round(float(md[0]), 4), round(float(md[-1]), 4)]

    return {
        "kind": "well",
        "name": well.name,
        "md": span(well.md),
        "logged_md": span(well.md[np.isfinite(well.vp)]),
        "vp_median": round(float(np.nanmedian(well.vp)), 2),
        "logs": [name for name in ("vp", "vs", "rho") if getattr(well, name) is not None],
        "wellhead": well.head,
        "kb": well.kb,
        "deviated": well.trajectory is not None,
        "checkshots": len(well.checkshot.md) if well.checkshot else 0,
        "tops": len(well.tops),
    }


def _horizon(horizon: Horizon) -> dict[str, Any]:
    return {"name": horizon.name, "points": len(horizon.z), "z": [float(horizon.z.min()), float(horizon.z.max())]}
