"""Opening and replacing files."""

import os
import shutil
import tempfile
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from velostudio.survey.errors import InputError

LARGEST_TEXT_FILE = 500_000_000


def _partial_prefix(path: Path) -> str:
    """By which the next write to `path` knows what a killed one left."""
    return f".partial-{zlib.crc32(os.fsencode(path.name)):08x}-"


@contextmanager
def atomic_write(path: Path, size: int = 0) -> Iterator[Path]:
    """A path to write, which takes the place of `path` only once it is whole and on disk."""
    for abandoned in path.parent.glob(f"{_partial_prefix(path)}*"):
        with suppress(OSError):
            abandoned.unlink()
    check_writable(path, size)
    partial = path.with_name(f"{_partial_prefix(path)}{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {os.strerror(error.errno) if error.errno else error}") from error
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A folder to fill, which appears as `folder` only once it is complete."""
    if folder.exists():
        raise InputError(f"{folder}: it exists already; choose a new folder")
    check_writable(folder)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as staging:
        (draft := Path(staging, "draft")).mkdir()
        yield draft
        draft.rename(folder)


def check_writable(path: Path, size: int = 0) -> None:
    if path.is_dir():
        raise InputError(f"{path}: that is a folder")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: the folder is not writable")
    free = shutil.disk_usage(path.parent).free
    if size > free:
        raise InputError(
            f"{path}: not enough disk space: it needs {size / 1e6:,.0f} MB and {free / 1e6:,.0f} MB is free"
        )


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name in front of whatever goes wrong in reading it."""
    try:
        if path.is_dir():
            raise InputError("that is a folder, not a file")
        if path.stat().st_size == 0:
            raise InputError("the file is empty")
        yield
    except InputError as error:
        error.args = (f"{path}: {error}",)
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror or error}") from error


def read_text(path: Path) -> str:
    from charset_normalizer import from_path

    if path.stat().st_size > LARGEST_TEXT_FILE:
        raise InputError(f"text files are limited to {LARGEST_TEXT_FILE // 10**6} MB")
    text = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252", "latin_1"], threshold=1.0).best()
    return "\n".join(str(text).splitlines())
