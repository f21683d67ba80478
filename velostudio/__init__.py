"""Velocity model building by depth-progressive diffusion. See docs/python.md."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from velostudio.project.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """The public names load on first use, so that the command line starts at once."""
    if name.startswith("_") or name in ("ui", "cli", "project", "engine", "formats", "survey", "resources"):
        raise AttributeError(name)
    return getattr(importlib.import_module("velostudio.project.api"), name)
