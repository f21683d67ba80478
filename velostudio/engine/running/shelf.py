"""Where a run keeps what it has worked out for each tile."""

import tempfile
import weakref
from typing import Any

from velostudio.engine.running.crew import Shared, pack_into, unpacked


class Shelf:
    """In memory for one tile, and for several in a file with no name."""

    def __init__(self, on_disk: bool) -> None:
        self._things: dict[int, Any] = {}
        self._file = tempfile.TemporaryFile(prefix="velostudio-") if on_disk else None  # noqa: SIM115
        if self._file:
            weakref.finalize(self, self._file.close)

    def put(self, number: int, thing: object) -> None:
        if self._file:
            start = self._file.seek(0, 2)
            pack_into(self._file, thing)
            self._things[number] = (start, self._file.tell() - start)
        else:
            self._things[number] = Shared(thing)

    def argument(self, number: int) -> Any:
        """That tile's, for a call; None if it has none."""
        if not self._file or number not in self._things:
            return self._things.get(number)
        start, size = self._things[number]
        self._file.seek(start)
        return unpacked(self._file.read(size))
