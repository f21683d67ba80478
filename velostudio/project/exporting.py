"""Write volumes and results, whole or cropped, resampled or in the other domain."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from velostudio.engine.analysis.depth_conversion import MOST_ROWS, convert_domain
from velostudio.engine.progress import Progress, relay
from velostudio.formats import results
from velostudio.formats.files import atomic_write
from velostudio.formats.units import z_unit
from velostudio.formats.volumes import write_volume
from velostudio.survey.elastic import ElasticEnsemble
from velostudio.survey.ensemble import QUANTITIES, Ensemble, result_bytes
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Domain, Grid
from velostudio.survey.resampling import filled_by_inlines, match_rows
from velostudio.survey.volume import Samples, Volume

Range = tuple[float, float]


@dataclass(frozen=True)
class Reshaping:
    """Ranges are inclusive. `z` and `step` are in the output's metres, feet or milliseconds."""

    inlines: Range | None = None
    crosslines: Range | None = None
    z: Range | None = None
    step: float | None = None
    to: Domain | None = None
    velocity: Volume | None = None
    """What to convert through; a volume of velocities can serve for itself."""


def reshaped(volume: Volume, how: Reshaping, is_velocity: bool) -> Volume:
    if how.step is not None and how.step <= 0:
        raise InputError(f"the new sample interval must be positive, not {how.step:g}")
    grid = volume.grid
    volume = volume.cropped(
        slice(None),
        _within(grid.inlines, how.inlines, "inline"),
        _within(grid.crosslines, how.crosslines, "crossline"),
    )
    unit = z_unit(how.to or grid.domain, grid.feet)
    if how.to and how.to != grid.domain:
        if how.velocity is None and not is_velocity:
            raise InputError(f"{volume.name}: converting it to {how.to} needs a velocity volume (--velocity)")
        volume = convert_domain(volume, how.velocity or volume, how.to, how.step and how.step * unit, is_velocity)
    elif how.step:
        rows = int((grid.z_end - grid.z_start) / (how.step * unit) + 1e-6) + 1
        if rows > MOST_ROWS:
            raise InputError(
                f"{volume.name}: that interval gives {rows:,} samples a trace, and the limit is {MOST_ROWS:,}"
            )
        target = replace(volume.grid, z_step=how.step * unit, rows=rows)
        harmonic = is_velocity and grid.domain == "depth"

        def resampled(part: Volume, _: Grid) -> Samples:
            return match_rows(part.velocities() if is_velocity else part.read(), grid, target, harmonic)

        volume = Volume(volume.name, target, filled_by_inlines(volume, volume.grid, rows, resampled))
    return volume.cropped(_within(volume.grid.z / unit, how.z, "z"), slice(None), slice(None))


def _within(axis: np.ndarray, limits: Range | None, name: str) -> slice:
    if limits is None:
        return slice(None)
    inside = np.flatnonzero((axis >= min(limits) - 1e-6) & (axis <= max(limits) + 1e-6))
    if len(inside) == 0:
        raise InputError(f"{name} {limits[0]:g} to {limits[1]:g} is outside the volume's {axis[0]:g} to {axis[-1]:g}")
    return slice(int(inside[0]), int(inside[-1]) + 1)


def export_volume(
    volume: Volume, path: Path, how: Reshaping, is_velocity: bool, provenance: Sequence[str] = ()
) -> Generator[Progress, None, Path]:
    yield Progress("Exporting", 0)
    lines = [
        *(
            provenance
            or [f"QUANTITY: {'VELOCITY IN M/S' if is_velocity else 'AS IN THE SOURCE'}", f"SOURCE: {volume.name}"]
        )
    ]
    if how.to and how.to != volume.grid.domain:
        lines.append(f"CONVERTED TO {how.to.upper()} THROUGH: {(how.velocity or volume).name}")
    lines.append(f"VELOSTUDIO VERSION: {version('velostudio')}")
    yield from relay(
        write_volume(reshaped(volume, how, is_velocity), path, lines), lambda share: Progress("Exporting", share)
    )
    return path


def export_cube(ensemble: Ensemble, cube: str, path: Path, how: Reshaping) -> Generator[Progress, None, Path]:
    """A spread is converted to time through the mean, and a velocity through itself."""
    yield Progress("Exporting", 0)
    part, cube = ensemble.select(cube)
    volume, (title, unit) = part.cube(cube), QUANTITIES[part.quantity]
    is_velocity = volume.name not in ("std", "error") and part.quantity == "vp"
    if how.velocity is None and not is_velocity:
        how = replace(how, velocity=ensemble.cube("mean"))
    quantity = f"{'interval velocity' if part.quantity == 'vp' else title}{unit and f' in {unit}'}".replace(
        "³", "3"
    ).replace("·", " ")
    request = {**ensemble.request, "members": len(ensemble)}
    provenance = [
        f"QUANTITY: {quantity.upper()}. CUBE: {volume.name.upper()} OF AN ENSEMBLE",
        *(
            f"{key.upper()}: {', '.join(value) if isinstance(value, list) else value}"
            for key, value in request.items()
            if value != []
        ),
    ]
    return (yield from export_volume(volume, path, how, is_velocity, provenance))


def save_result(ensemble: Ensemble, path: Path) -> Generator[Progress, None, Path]:
    properties = 3 if isinstance(ensemble, ElasticEnsemble) else 1
    with atomic_write(path, properties * result_bytes(ensemble.grid.shape, len(ensemble))) as partial:
        yield from relay(results.write_result(ensemble, partial), lambda share: Progress("Saving", share))
    return path
