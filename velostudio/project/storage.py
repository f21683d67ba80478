"""Projects: one JSON file that refers to the user's data, and a folder beside it for what the study made."""

import json
import os
import re
from collections.abc import Generator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from velostudio.engine.progress import Progress, relay
from velostudio.formats import hdf5
from velostudio.formats.files import atomic_write, check_writable, naming
from velostudio.formats.options import FILE_OPTIONS, ReadOptions
from velostudio.formats.volumes import read_volume, write_volume
from velostudio.project.exporting import save_result
from velostudio.project.items import Item, Pick, Source, measure, read_items
from velostudio.project.loading import read_result
from velostudio.project.state import Scenario, State
from velostudio.project.study import Cursor
from velostudio.project.unfinished import clear_saved_members
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.errors import InputError
from velostudio.survey.horizon import Horizon
from velostudio.survey.volume import Volume
from velostudio.survey.well import Well

FORMAT_VERSION = 2
_CURVES = ("md", "vp", "vs", "rho", "two_way_time")


@dataclass(frozen=True)
class Project:
    state: State
    cursor: Cursor
    view: dict[str, Any]


class MissingFileError(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path}: the project needs this file, and it is missing")
        self.path = path


def data_folder(path: Path) -> Path:
    return path.with_name(path.name + ".data")


def save_project(project: Project, path: Path) -> Generator[Progress, None, Path]:
    """Data files are written first and never rewritten, so a kill leaves the last saved project whole."""
    path = path.absolute()
    check_writable(path)
    records = []
    for item in project.state.items:
        record: dict[str, Any] = {
            "id": item.id,
            "name": item.name,
            "is_velocity": item.is_velocity,
            "built_from": item.built_from,
            "revision": item.revision,
        }
        if item.source:
            texts = item.source.options.texts()
            files = {
                "file": item.source.path,
                **{name: Path(texts.pop(name)) for name in FILE_OPTIONS if name in texts},
            }
            record |= {"options": texts, "files": {name: _reference(file, path.parent) for name, file in files.items()}}
        elif isinstance(item.data, Pick):
            record["pick"] = asdict(item.data)
        elif isinstance(item.data, Well):
            record["well"] = {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in vars(item.data).items()}
        else:
            stored = data_folder(path) / f"{item.id}-{item.fingerprint:08x}.h5"
            record["ensemble" if isinstance(item.data, Ensemble) else type(item.data).__name__.lower()] = stored.name
            if not stored.exists():
                yield from _store(item, stored)
        records.append(record)
    document = {
        "velostudio_project": FORMAT_VERSION,
        "data_folder": data_folder(path).name,
        "items": records,
        "scenarios": [asdict(scenario) for scenario in project.state.scenarios],
        "current": project.state.current,
        "cursor": asdict(project.cursor),
        "view": project.view,
    }
    text = json.dumps(document, indent=1)
    with atomic_write(path) as partial:
        partial.write_text(text, encoding="utf-8")
    for file in data_folder(path).glob("*.h5"):
        if re.fullmatch(r"([0-9a-f]{12}|\.partial-[0-9a-f]{8})-[0-9a-f]{8}\.h5", file.name) and file.name not in text:
            with suppress(OSError):
                file.unlink()
    clear_saved_members(data_folder(path), project.state)
    return path


def _store(item: Item, file: Path) -> Generator[Progress, None, None]:
    file.parent.mkdir(exist_ok=True)
    if isinstance(item.data, Ensemble):
        yield from save_result(item.data, file)
    elif isinstance(item.data, Horizon):
        with atomic_write(file) as partial:
            hdf5.write_horizon(item.data, partial)
    elif isinstance(item.data, Volume):
        yield from relay(write_volume(item.data, file), lambda share: Progress("Saving", share))


def _reference(file: Path, folder: Path) -> list[str]:
    """Where to look, in order: a project may move with its data, or without it."""
    file = file.absolute()
    return [Path(os.path.relpath(file, folder)).as_posix(), str(file)] if file.drive == folder.drive else [str(file)]


def open_project(path: Path, found: Mapping[Path, Path] | None = None) -> Generator[Progress, None, Project]:
    """`found` gives the new places of missing files; their neighbours are looked for beside them."""
    path, found = path.absolute(), found or {}
    document = _document(path)

    def locate(places: list[str]) -> Path:
        candidates = [Path(os.path.normpath(path.parent / place)) for place in places]
        wanted = candidates[0]
        candidates = [found.get(wanted, wanted), *candidates, *(other.parent / wanted.name for other in found.values())]
        for candidate in candidates:
            if candidate.is_file():
                return candidate
        raise MissingFileError(wanted)

    def read(record: dict[str, Any]) -> Item:
        if "files" in record:
            files = {name: locate(places) for name, places in record["files"].items()}
            file = files.pop("file")
            options = ReadOptions.parse({**record["options"], **{name: str(other) for name, other in files.items()}})
            return replace(read_items(file, options)[0], source=Source(file, options))
        if "pick" in record:
            return Item("", Pick(**record["pick"]))
        if "well" in record:
            well = record["well"] | {k: np.array(v) for k in _CURVES if (v := record["well"][k]) is not None}
            return Item(
                "", Well(**well | {"head": well["head"] and tuple(well["head"]), "notes": tuple(well["notes"])})
            )
        name = record.get("ensemble") or record.get("horizon") or record["volume"]
        file = locate([f"{data_folder(path).name}/{name}", f"{document['data_folder']}/{name}"])
        if "horizon" in record:
            with naming(file):
                return Item("", hdf5.read_horizon(file, record["name"]))
        if "ensemble" in record:
            return Item("", read_result(file))
        return Item(
            "", replace(read_volume(file, ReadOptions()), name=record["name"]), is_velocity=record["is_velocity"]
        )

    try:
        items = []
        for number, record in enumerate(document["items"]):
            yield Progress("Opening", number / len(document["items"]), record["name"])
            items.append(
                replace(read(record), **{key: record[key] for key in ("id", "name", "built_from", "revision")})
            )
            measure(items[-1], next((item.data.grid for item in items if isinstance(item.data, Volume)), None))
        scenarios = tuple(Scenario(**{**record, "wells": tuple(record["wells"])}) for record in document["scenarios"])
        state = State(tuple(items), scenarios, document["current"])
        for scenario in (state.scenario, *scenarios):
            state.is_stale(scenario), state.signature(scenario)
        cursor = document["cursor"]
        return Project(state, Cursor(**{**cursor, "xy": cursor["xy"] and tuple(cursor["xy"])}), document["view"])
    except (KeyError, TypeError, IndexError, AttributeError) as error:
        raise InputError(f"{path}: the project file is damaged ({error!r})") from error


def outline(path: Path) -> dict[str, list[str]]:
    document = _document(path)
    return {part: [record.get("name") for record in document.get(part, [])] for part in ("items", "scenarios")}


def _document(path: Path) -> dict[str, Any]:
    with naming(path):
        try:
            document: dict[str, Any] = json.loads(path.read_bytes())
            newer = document["velostudio_project"] > FORMAT_VERSION
        except (ValueError, KeyError, TypeError) as error:
            raise InputError("it is not a velostudio project") from error
        if newer:
            raise InputError("it was written by a newer velostudio; upgrade to open it")
        return document
