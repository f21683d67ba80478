"""Where a study that has no project file yet is kept."""

import shutil
import time
import uuid
from datetime import datetime
from pathlib import Path

from platformdirs import user_data_path

from velostudio.formats.kinds import PROJECT_SUFFIX
from velostudio.project.storage import data_folder
from velostudio.project.study import Study

KEPT = 5
_SECONDS_TO_ABANDON = 86_400


def autosaves() -> list[Path]:
    """Newest first."""
    return sorted(_folder().glob(f"*{PROJECT_SUFFIX}"), key=lambda path: path.stat().st_mtime, reverse=True)


def path_for(study: Study) -> Path | None:
    """Where it is saved, which is settled now if need be. The demo, which has no file behind it, has no place."""
    if study.path is None and any(item.source for item in study.state.items):
        study.path = _new_autosave()
    return study.path


def _new_autosave() -> Path:
    """A fresh name, for which the oldest autosaves make room."""
    for old in autosaves()[KEPT - 1 :]:
        discard(old)
    for data in _folder().glob(f"*{PROJECT_SUFFIX}.data"):
        # A run goes on writing here after its study is saved under a name.
        if not data.with_suffix("").exists() and time.time() - data.stat().st_mtime > _SECONDS_TO_ABANDON:
            discard(data.with_suffix(""))
    _folder().mkdir(parents=True, exist_ok=True)
    return _folder() / f"{datetime.now():%Y-%m-%d %H.%M} {uuid.uuid4().hex[:4]}{PROJECT_SUFFIX}"


def command_folder(project: Path | None) -> Path:
    """A new place for the files that a copied command reads: beside a named project, or else with the user's data."""
    parent = data_folder(project) if project and not is_autosave(project) else _folder().parent
    return parent / "commands" / uuid.uuid4().hex[:8]


def is_autosave(path: Path) -> bool:
    return path.parent == _folder()


def discard(path: Path) -> None:
    path.unlink(missing_ok=True)
    shutil.rmtree(data_folder(path), ignore_errors=True)


def _folder() -> Path:
    return user_data_path("velostudio", appauthor=False) / "autosave"
