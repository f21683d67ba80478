"""What the window remembers from one start to the next."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings
from PySide6.QtWidgets import QSplitter, QWidget

_RECENT_FILES = 12


class Preferences(QSettings):
    def __init__(self) -> None:
        super().__init__(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "velostudio", "velostudio")

    def recent_files(self) -> list[Path]:
        return [path for path in map(Path, json.loads(str(self.value("recent", "[]")))) if path.exists()]

    def remember(self, paths: Sequence[Path]) -> None:
        recent = dict.fromkeys(str(path.absolute()) for path in [*paths, *self.recent_files()])
        self.setValue("recent", json.dumps(list(recent)[:_RECENT_FILES]))

    def folder(self) -> Path:
        """Where the user last worked."""
        return next((path.parent for path in self.recent_files()), Path.cwd())

    def save_layout(self, window: QWidget, splitters: Mapping[str, QSplitter]) -> None:
        self.setValue("layout/window", window.saveGeometry())
        for name, splitter in splitters.items():
            self.setValue(f"layout/{name}", splitter.saveState())

    def restore_layout(self, window: QWidget, splitters: Mapping[str, QSplitter]) -> None:
        restorers = {"window": window.restoreGeometry, **{name: each.restoreState for name, each in splitters.items()}}
        for name, restore in restorers.items():
            if isinstance(stored := self.value(f"layout/{name}"), QByteArray):
                restore(stored)
