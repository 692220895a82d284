"""The user's cache of lists and keys. Losing it, or being unable to write it, only costs time."""

from contextlib import suppress
from pathlib import Path

import platformdirs

from tenv import files
from tenv.world import World

LISTS = "lists"


def _path(name: str) -> Path | None:
    with suppress(RuntimeError, KeyError):  # there may be no home directory
        if (directory := platformdirs.user_cache_path("tenv", appauthor=False)).is_absolute():
            return directory / name
    return None


def folder_of_lists(world: World) -> str:
    """Empty where there is no cache."""
    for name in ("XDG_CACHE_HOME", "HOME"):  # platformdirs goes by these
        world.variable(name)
    return str(_path(LISTS) or "")


def load(name: str) -> bytes | None:
    with suppress(OSError):
        if (path := _path(name)) and path.is_file():
            return path.read_bytes()
    return None


def save(name: str, data: bytes) -> None:
    with suppress(OSError):
        if path := _path(name):
            path.parent.mkdir(parents=True, exist_ok=True)
            files.replace(str(path), data, durable=False)
