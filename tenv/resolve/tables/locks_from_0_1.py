"""All that serves only the locks that tenv 0.1 wrote.

That release did not heed some pins. They must not move a root that it locked, unasked. Its locks
are known by their layout, so a lock keeps that layout for as long as such a pin stands.
"""

from __future__ import annotations

import os
from contextlib import suppress

from tenv.errors import TenvError
from tenv.formats.text import Origin
from tenv.project import config
from tenv.project.lockfile import Lock
from tenv.project.pins import pin_files
from tenv.project.pins.pin import Pin
from tenv.resolve import declarations, requests
from tenv.resolve.context import Context
from tenv.resolve.reasons import Pinned
from tenv.resolve.root import Root
from tenv.tools import TOOLS, Tool, find_tool
from tenv.version import Version
from tenv.world import World

_FILES_OF_ALL_TOOLS = (".tool-versions", "mise.toml", ".mise.toml")  # in the order that it read
_FILES_THAT_IT_READ = frozenset(
    [config.FILE_NAME, *_FILES_OF_ALL_TOOLS, *(name for tool in TOOLS for name in tool.pin_files)]
)


def overlooked_pin(root: Root, tool: Tool, locked: Version) -> str:
    """A notice, where the root's entry differs from its exact pin only since 0.1 wrote the lock."""
    if not (root.lock and _is_one(root.lock)):
        return ""
    meant = ((reason, pin) for reason, pin in requests.meant(root, tool) if not pin.is_malformed)
    reason, pin = next(meant, (None, None))
    if not (pin and isinstance(reason, Pinned)) or pin.request().exact in (None, locked):
        return ""
    heeded = _pin_that_it_heeded(root, tool)
    if _is_local(pin.origin) or (
        heeded and (heeded.fault or not heeded.request().filter([locked]))
    ):
        return ""
    return (
        f"{pin.origin} pins {tool} {pin.request()}, but tenv 0.1 overlooked that and locked "
        f"{locked}, which still runs; change the pin to {locked}, or run `tenv lock` to follow "
        "the pin"
    )


def overlooked_engine(root: Root) -> bool:
    """Whether the root's entry has another engine than its pin only since 0.1 wrote the lock."""
    pinned = declarations.turning_the_entry(root)
    origin = pinned.reason.origin if pinned else None
    if not (origin and root.lock and _is_one(root.lock)):
        return False
    folder, name = os.path.split(origin.name)
    was_read = name in _FILES_THAT_IT_READ and pin_files.directory_of(origin.name) in (folder, None)
    return not (was_read or _is_local(origin))


def must_keep_layout(old: Lock, new: Lock) -> bool:
    """Whether an entry that stays holds only while the layout shows that 0.1 wrote it."""
    if not _is_one(old):
        return False
    context = Context(World()).project_only()
    for name, tools in new.roots.items():
        root = Root(context, new.directory_of(name))
        for tool in filter(None, map(find_tool, tools)):
            with suppress(TenvError):
                version = tools[tool.name]
                if tool.is_engine and old.version_of(name, tool) and overlooked_engine(root):
                    return True
                if old.version_of(name, tool) == version and overlooked_pin(root, tool, version):
                    return True
    return False


def _is_one(lock: Lock) -> bool:
    """It wrote no comment above each entry."""
    return lock.text.startswith("# Written by `tenv lock`") and '[roots]\n"' in lock.text


def _is_local(origin: Origin) -> bool:
    """Such a file is one user's own wish, whatever the lock says."""
    return ".local." in os.path.basename(origin.name)


def _pin_that_it_heeded(root: Root, tool: Tool) -> Pin | None:
    for directory in root.project_directories:
        pins = root.world.once(pin_files.pins_in, tool, directory)
        by_path = {pin.origin.name: pin for pin in pins}
        for name in (*tool.pin_files, *_FILES_OF_ALL_TOOLS):
            if pin := by_path.get(os.path.join(directory, name)):
                return pin
    return None
