"""Train from files: find the models in them, keep a record of the run, and write the weights."""

import csv
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from velostudio.engine.progress import Progress, TrainingReport, relay
from velostudio.engine.training.settings import SHIPPED, Source, TrainingModel, TrainingRequest
from velostudio.formats.files import atomic_write, check_writable
from velostudio.formats.kinds import kind_of
from velostudio.formats.options import ReadOptions
from velostudio.formats.volumes import READABLE, array_keys
from velostudio.formats.wells import read_well
from velostudio.project.items import Item
from velostudio.project.loading import read_density, read_image, read_velocity
from velostudio.project.state import State
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Grid
from velostudio.survey.volume import Volume
from velostudio.survey.well import Well

PICTURE, HISTORY = "progress.png", "history.csv"
_IMAGE_KEYS = {"3d": "seis", "3d-conv": "seis", "2d": "ref", "2d-background": "mig"}
_LOG_STEP = 3.0
_BYTES_AN_EXAMPLE = {"compact": 6_000_000, "elastic": 900_000}


def sources_in(path: Path, options: ReadOptions, network: str | None) -> list[Source]:
    """A file, or every volume and LAS file under a folder."""
    files = sorted(f for f in path.rglob("*") if f.suffix.lower() in (*READABLE, ".las")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path}: the folder holds no volumes")
    return [Source(file.name, _version(file), partial(_read_model, file, options, network)) for file in files]


def source_of_three(paths: Sequence[Path], options: Sequence[ReadOptions]) -> Source:
    """From a file each of Vp, Vs and density."""
    return Source(paths[0].name, " ".join(map(_version, paths)), partial(_read_three, tuple(paths), tuple(options)))


def source_of(model: TrainingModel, version: object) -> Source:
    return Source(model.vp.name, str(version), partial(replace, model))


def sources_of_study(state: State) -> list[tuple[Source, bool]]:
    """What the current scenario's network could learn from, and whether each looks like geology."""
    if not state.scenario.stacks:
        volumes = [(item, v) for item, v in state.of_type(Volume) if item.is_velocity and v.grid.domain == "depth"]
        return [(_source_of_item(item, volume), not item.is_smooth) for item, volume in volumes]
    wells = [(item, well) for item, well in state.of_type(Well) if well.vs is not None and well.rho is not None]
    return [(Source(item.name, str(item.fingerprint), partial(model_of_log, well)), True) for item, well in wells]


def _source_of_item(item: Item, volume: Volume) -> Source:
    """The processes that make the examples map a file for themselves, and are sent only what has none."""
    if item.source:
        return sources_in(item.source.path, item.source.options, None)[0]
    return source_of(TrainingModel(replace(volume, name=item.name)), item.fingerprint)


def _version(path: Path) -> str:
    return f"{path.stat().st_size} {path.stat().st_mtime_ns}"


@lru_cache(maxsize=32)
def _read_model(path: Path, options: ReadOptions, network: str | None) -> TrainingModel:
    if kind_of(path, options) == "well":
        return model_of_log(read_well(path, options))
    keys = {key.lower() for key in array_keys(path)}
    if {"vp", "vs", "rho"} <= keys:
        return _read_three((path,) * 3, tuple(replace(options, key=key) for key in ("vp", "vs", "rho")))
    wanted = [_IMAGE_KEYS[network]] if network in _IMAGE_KEYS else [] if network else ["seis", "mig", "ref"]
    images = [read_image(path, replace(options, key=key)) for key in wanted if key in keys][:1]
    return _on_one_grid(TrainingModel(read_velocity(path, options), *images))


@lru_cache(maxsize=32)
def _read_three(paths: tuple[Path, ...], options: tuple[ReadOptions, ...]) -> TrainingModel:
    vp, vs = (read_velocity(*pair) for pair in zip(paths[:2], options, strict=False))
    return _on_one_grid(TrainingModel(vp, None, vs, read_density(paths[2], options[2])))


def _on_one_grid(model: TrainingModel) -> TrainingModel:
    for other in (model.image, model.vs, model.rho):
        if other and other.grid.shape != model.vp.grid.shape:
            raise InputError(
                f"{other.name}: its shape is {other.grid.shape}, and {model.vp.name}'s {model.vp.grid.shape}"
            )
    return model


def model_of_log(well: Well) -> TrainingModel:
    """One trace, over the interval where the well has all of its curves."""
    curves = [curve for curve in (well.vp, well.vs, well.rho) if curve is not None]
    logged = np.isfinite(curves).all(axis=0)
    if logged.sum() < 2:
        raise InputError(f"{well.name}: its sonic, shear and density curves do not overlap")
    rows = ((well.md[logged] - well.md[logged][0]) // _LOG_STEP).astype(int)
    counts, grid = np.bincount(rows), Grid.regular((len(np.unique(rows)), 1, 1), (_LOG_STEP, 25, 25))
    means = (np.bincount(rows, curve[logged])[counts > 0] / counts[counts > 0] for curve in curves)
    vp, *others = (Volume(well.name, grid, mean.reshape(-1, 1, 1)) for mean in means)
    return TrainingModel(vp, None, *(others if len(others) == 2 else []))


def training_steps(
    request: TrainingRequest, output: Path, folder: Path | None = None
) -> Generator[Progress, None, Path]:
    """`folder` holds the examples, the checkpoints and the record; it is `output` with the suffix .work by default."""
    yield Progress("Reading", 0)
    from velostudio.engine.training.recipe import train

    check_writable(output)
    for source in request.sources[:1]:
        source.read()
    folder = folder or work_folder(output)
    folder.mkdir(parents=True, exist_ok=True)
    if (network := request.settings.network or "compact") in SHIPPED and not any(folder.glob("*.checkpoint")):
        count = request.settings.examples or request.settings.completed(network, bool(request.sources)).examples or 0
        check_writable(folder / "examples", (count - len(list(folder.glob("example-*")))) * _BYTES_AN_EXAMPLE[network])

    def recorded(event: Progress) -> Progress:
        if event.report:
            _record(event.report, folder)
        return event

    if weights := (yield from relay(train(request, folder), recorded)):
        with atomic_write(output) as partial_file:
            partial_file.write_bytes(weights)
    return output


def work_folder(output: Path) -> Path:
    return output.with_suffix(".work")


def _history(folder: Path) -> Iterator[list[str]]:
    if (folder / HISTORY).exists():
        yield from list(csv.reader((folder / HISTORY).read_text().splitlines()))[1:]


def _record(report: TrainingReport, folder: Path) -> None:
    from matplotlib.figure import Figure

    rows = [row for row in _history(folder) if row[0] != report.name or int(row[1]) < report.step]
    rows.append([report.name, str(report.step), f"{report.loss:.6g}", f"{report.held_out:.6g}"])
    with atomic_write(folder / HISTORY) as file:
        file.write_text("".join(",".join(row) + "\n" for row in [["part", "step", "loss", "held_out_loss"], *rows]))
    figure = Figure((9, 2.8), layout="constrained")
    curve, *panels = figure.subplots(1, 3 if report.picture else 1, squeeze=False)[0]
    steps, *losses = np.array([row[1:] for row in rows if row[0] == report.name], float).T
    for loss, label in zip(losses, ("Training", "Held out"), strict=True):
        curve.plot(steps, loss, marker=".", label=label)
    curve.set(xlabel="Step", title=f"Loss of the {report.name}")
    curve.legend()
    for panel, section, title in zip(panels, report.picture or (), ("Held-out truth", "The network's"), strict=False):
        assert report.picture
        panel.imshow(section, aspect="auto", vmin=report.picture[0].min(), vmax=report.picture[0].max())
        panel.set(title=title, xticks=[], yticks=[])
    with atomic_write(folder / PICTURE) as file:
        figure.savefig(file)
