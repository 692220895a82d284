"""Adding and removing versions, so that a binary is whole or absent at every instant."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tenv import files
from tenv.store import locks, receipt
from tenv.store.layout import Store
from tenv.tools import Tool
from tenv.version import Version

_STAGING = ".staging"


def lock_path(store: Store, name: str) -> str:
    directory = store.world.variable("TENV_LOCK_PATH") or os.path.join(store.root, ".locks")
    return os.path.join(directory, f"{name}.lock")


@contextmanager
def staging(store: Store, tool: Tool, version: Version) -> Iterator[str]:
    """Hold the version's lock, and give an empty directory on the store's file system."""
    name = f"{tool.title}-{version}"
    os.makedirs(store.folder(tool), exist_ok=True)
    is_mounted = os.stat(store.folder(tool)).st_dev != os.stat(store.root).st_dev
    area = os.path.join(store.folder(tool) if is_mounted else store.root, _STAGING)
    with locks.held(lock_path(store, name), f"{tool} {version}"):
        os.makedirs(area, exist_ok=True)
        _clear_debris(store, area, name)
        directory = os.path.join(area, f"{name}@{os.urandom(4).hex()}")
        os.mkdir(directory)
        try:
            yield directory
        finally:
            shutil.rmtree(directory, ignore_errors=True)


def _clear_debris(store: Store, area: str, own_name: str) -> None:
    """Remove what killed processes left. A free lock shows that nobody is at work."""
    for entry in os.listdir(area):
        name = entry.partition("@")[0]
        with suppress(OSError), locks.held_if_free(lock_path(store, name)) as free:
            if free or name == own_name:
                shutil.rmtree(os.path.join(area, entry), ignore_errors=True)


def draft_binary(store: Store, tool: Tool, version: Version, stage: str) -> str:
    """The place within `stage` where the binary waits for `publish`."""
    os.mkdir(os.path.join(stage, "new"))
    return os.path.join(stage, "new", os.path.basename(store.binary(tool, version)))


def publish(store: Store, tool: Tool, version: Version, draft: str, note: receipt.Receipt) -> None:
    """Move a verified and flushed binary into the store."""
    os.chmod(draft, os.stat(os.path.dirname(draft)).st_mode & 0o755)  # as the umask allows
    files.replace(receipt.path_beside(draft), note.to_bytes())
    directory, binary = store.directory(tool, version), store.binary(tool, version)
    if not os.path.isdir(directory):
        files.move(os.path.dirname(draft), directory)
        return
    # Until both files have moved, the receipt fits no lock and has the next install start again.
    files.replace(receipt.path_beside(binary), receipt.UNFINISHED.to_bytes())
    files.move(draft, binary)
    files.move(receipt.path_beside(draft), receipt.path_beside(binary))


def remove(store: Store, tool: Tool, version: Version) -> None:
    with staging(store, tool, version) as stage, suppress(FileNotFoundError):
        files.move(store.directory(tool, version), os.path.join(stage, "old"))
