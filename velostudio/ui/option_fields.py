"""Dialogs for settings that describe themselves."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from velostudio.survey.errors import InputError
from velostudio.ui.dialogs import FormDialog, choice_box


class OptionFields:
    """A widget for each option of the dataclass `kind`. One that is left blank keeps its default."""

    def __init__(self, kind: Any, values: Mapping[str, Any], without: tuple[str, ...] = ()) -> None:
        self.options = [option for option in fields(kind) if option.name not in without]
        self.widgets: dict[str, QComboBox | QLineEdit] = {}
        for option in self.options:
            value = values.get(option.name)
            if choices := option.metadata["choices"]:
                box = self.widgets[option.name] = choice_box([("Default", None), *((name, name) for name in choices)])
                box.setCurrentIndex(max(box.findData(value), 0))
            else:
                self.widgets[option.name] = QLineEdit("" if value is None else f"{value:g}", placeholderText="Default")

    @property
    def rows(self) -> dict[str, QWidget]:
        return {option.metadata["label"]: self.widgets[option.name] for option in self.options}

    def values(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for option in self.options:
            widget = self.widgets[option.name]
            text = widget.currentData() if isinstance(widget, QComboBox) else widget.text().strip()
            try:
                found |= {option.name: option.metadata["kind"](text)} if text else {}
            except ValueError:
                wanted = "a whole number" if option.metadata["kind"] is int else "a number, with a decimal point"
                raise InputError(f"{option.metadata['label']}: {text!r} is not {wanted}.") from None
        return found


def options_dialog(
    parent: QWidget, title: str, kind: Any, values: Mapping[str, Any], keep: Callable[[dict[str, Any]], object]
) -> FormDialog:
    options = OptionFields(kind, values)

    def accept() -> None:
        kind(**options.values())
        keep(options.values())

    return FormDialog(parent, title, options.rows, accept)
