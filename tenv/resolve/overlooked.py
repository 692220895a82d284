"""Pins that tenv 0.1 did not heed. They must not move a root that it locked, unasked."""

from __future__ import annotations

import os

from tenv.project import lockfile, pins
from tenv.resolve.demand import PIN, Demand
from tenv.version import Version
from tenv.world import World

_FILES_THAT_IT_READ = (".tool-versions", "mise.toml", ".mise.toml")


def pin_was_overlooked(world: World, demand: Demand, locked: Version) -> bool:
    """Whether the root's entry differs from its exact pin only since 0.1 wrote the lock."""
    if demand.source != PIN or demand.origin is None or demand.request.exact in (None, locked):
        return False
    lock, path = lockfile.lock_for(world, demand.directory), demand.origin.name
    if not (lock and lock.has_first_layout) or ".local." in os.path.basename(path):
        return False
    directory, tool = pins.directory_of(path) or "", demand.tool
    if path not in (os.path.join(directory, n) for n in (*tool.pin_files, *_FILES_THAT_IT_READ)):
        return True
    beside = world.once(pins.pins_in, tool, directory)
    return any(not pin.fault and pin.is_range and pin.request().filter([locked]) for pin in beside)


def warning(demand: Demand, locked: Version) -> str:
    return (
        f"{demand.origin} pins {demand.tool} {demand.request}, but tenv 0.1 overlooked that and "
        f"locked {locked}, which still runs; change the pin to {locked}, or run `tenv lock` to "
        "follow the pin"
    )
