"""What the window remembers from one start to the next."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings
from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QSplitter, QWidget

from velostudio.survey.resources import Resources
from velostudio.ui.dialogs import FormDialog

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

    def resources(self) -> Resources:
        return Resources(float(str(self.value("memory", 0))) * 1e9 or None, str(self.value("scheduler", "")) or None)

    def save_layout(self, window: QWidget, splitters: Mapping[str, QSplitter]) -> None:
        self.setValue("layout/window", window.saveGeometry())
        for name, splitter in splitters.items():
            self.setValue(f"layout/{name}", splitter.saveState())

    def restore_layout(self, window: QWidget, splitters: Mapping[str, QSplitter]) -> None:
        restorers = {"window": window.restoreGeometry, **{name: each.restoreState for name, each in splitters.items()}}
        for name, restore in restorers.items():
            if isinstance(stored := self.value(f"layout/{name}"), QByteArray):
                restore(stored)


def resources_dialog(parent: QWidget, settings: Preferences) -> FormDialog:
    now = settings.resources()
    memory = QDoubleSpinBox(maximum=100_000, decimals=1, suffix=" GB")
    memory.setSpecialValueText("Half of the machine's")
    memory.setValue((now.memory or 0) / 1e9)
    scheduler = QLineEdit(now.scheduler or "", placeholderText="None: run on this machine")
    scheduler.setToolTip("Such as tcp://head:8786. The survey's data is sent to its workers.")

    def keep() -> None:
        settings.setValue("memory", memory.value())
        settings.setValue("scheduler", scheduler.text().strip())

    return FormDialog(parent, "Memory and cluster", {"Memory budget": memory, "Dask scheduler": scheduler}, keep)
