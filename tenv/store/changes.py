"""Adding and removing versions, so that a binary is whole or absent at every instant."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tenv import files
from tenv.store import last_use, locks, receipt
from tenv.store.layout import Store
from tenv.tools import EXE, TOOLS, Tool
from tenv.version import Version

_STAGING, _LOCKS = ".staging", ".locks"
_WORK = rf"(?:{'|'.join(tool.title for tool in TOOLS)})-[0-9][\w.+-]*"  # a tool and a version
# What the Go tenv unpacks beside a binary, and what macOS leaves in any folder that it has shown.
_LITTER = r"(?:LICENSE|README|CHANGELOG)(?:\.md|\.txt)?|\.DS_Store"


def lock_path(store: Store, name: str) -> str:
    directory = store.world.variable("TENV_LOCK_PATH") or os.path.join(store.root, _LOCKS)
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


def _clear_debris(store: Store, area: str, own_name: str = "") -> None:
    """Remove what killed processes left. A free lock shows that nobody is at work."""
    for entry in os.listdir(area):
        if not re.fullmatch(_WORK + "@[0-9a-f]{8}", entry):
            continue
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


def remove(store: Store, tool: Tool, version: Version) -> bool:
    """Returns whether the directory is gone. It stays for the sake of any file of the user's."""
    directory = store.directory(tool, version)
    with staging(store, tool, version) as stage, suppress(FileNotFoundError):
        if _holds_only_the_tool(store, tool, version):
            files.move(directory, os.path.join(stage, "old"))
        else:
            for path in _own_files(store, tool, version):
                files.move(path, os.path.join(stage, os.path.basename(path)))
    return not os.path.lexists(directory)


def is_removable(store: Store, tool: Tool, version: Version) -> bool:
    """False for what only has a version's name, and nothing of the tool in it."""
    try:
        return bool(_own_files(store, tool, version)) or _holds_only_the_tool(store, tool, version)
    except PermissionError:  # which the removal reports
        return True


def _own_files(store: Store, tool: Tool, version: Version) -> list[str]:
    """The binary comes first, so that it never stands without its receipt."""
    binary = store.binary(tool, version)
    paths = (binary, receipt.path_beside(binary), last_use.path_beside(binary))
    return [path for path in paths if os.path.isfile(path) or os.path.islink(path)]


def _holds_only_the_tool(store: Store, tool: Tool, version: Version) -> bool:
    directory = store.directory(tool, version)
    if not os.path.isdir(directory) or os.path.islink(directory):
        return os.path.islink(directory)  # only the link would go
    own = {os.path.basename(path) for path in _own_files(store, tool, version)}
    own.add(f"{tool.name}-ls{EXE}")  # Terramate's archive has its language server
    notes = (receipt.FILE_NAME, last_use.FILE_NAME)
    return all(
        name in own
        or (re.fullmatch(_LITTER, name) and os.path.isfile(os.path.join(directory, name)))
        or any(files.is_draft_of(note, name) for note in notes)
        for name in os.listdir(directory)
    )


def clear_work_areas(store: Store) -> None:
    """Remove what installs left, their locks included, as the last step in emptying a store."""
    areas = [os.path.join(each, _STAGING) for each in (store.root, *map(store.folder, TOOLS))]
    for area in filter(os.path.isdir, areas):
        _clear_debris(store, area)
    directory = os.path.join(store.root, _LOCKS)
    for name in os.listdir(directory) if os.path.isdir(directory) else ():
        if re.fullmatch(_WORK + r"\.lock", name):
            with locks.held_if_free(os.path.join(directory, name)) as is_free:
                if is_free:
                    files.remove(os.path.join(directory, name))
    for each in (*areas, directory):
        with suppress(OSError):
            os.rmdir(each)
