"""Pins that tenv 0.1 did not heed. They must not move a root that it locked, unasked."""

from __future__ import annotations

import os

from tenv.project import config, lockfile
from tenv.project.pins import pin_files
from tenv.resolve.demand import PIN, Demand
from tenv.resolve.inputs import directories
from tenv.tools import TOOLS
from tenv.version import Version
from tenv.world import World

_FILES_OF_ALL_TOOLS = (".tool-versions", "mise.toml", ".mise.toml")  # in the order that it read
_FILES_THAT_IT_READ = frozenset(
    [config.FILE_NAME, *_FILES_OF_ALL_TOOLS, *(name for tool in TOOLS for name in tool.pin_files)]
)


def pin_was_overlooked(world: World, demand: Demand, locked: Version) -> bool:
    """Whether the root's entry differs from its exact pin only since 0.1 wrote the lock."""
    if demand.source != PIN or demand.origin is None or demand.request.exact in (None, locked):
        return False
    if not _may_be_overlooked(world, demand.directory, demand.origin.name):
        return False
    heeded = _pin_that_it_heeded(world, demand)
    return heeded is None or (not heeded.fault and bool(heeded.request().filter([locked])))


def file_was_overlooked(world: World, directory: str, path: str) -> bool:
    folder, name = os.path.split(path)
    was_read = name in _FILES_THAT_IT_READ and pin_files.directory_of(path) in (folder, None)
    return not was_read and _may_be_overlooked(world, directory, path)


def _may_be_overlooked(world: World, directory: str, path: str) -> bool:
    """A local file is one user's own wish, whatever the lock says."""
    lock = lockfile.lock_for(world, directory)
    return bool(lock and lock.has_first_layout) and ".local." not in os.path.basename(path)


def _pin_that_it_heeded(world: World, demand: Demand) -> pin_files.Pin | None:
    for directory in directories.of_project(world, demand.directory):
        by_path = {
            pin.origin.name: pin for pin in world.once(pin_files.pins_in, demand.tool, directory)
        }
        for name in (*demand.tool.pin_files, *_FILES_OF_ALL_TOOLS):
            if pin := by_path.get(os.path.join(directory, name)):
                return pin
    return None


def warning(demand: Demand, locked: Version) -> str:
    return (
        f"{demand.origin} pins {demand.tool} {demand.request}, but tenv 0.1 overlooked that and "
        f"locked {locked}, which still runs; change the pin to {locked}, or run `tenv lock` to "
        "follow the pin"
    )
