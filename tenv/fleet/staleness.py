"""Whether the lock still says what the project asks for."""

from __future__ import annotations

from tenv.fleet.survey import Project, Use
from tenv.project.lockfile import Entry, Lock
from tenv.resolve.demand import Demand
from tenv.version import Version


def of_entry(lock: Lock, root: str, demand: Demand, version: Version | None) -> str:
    """What is wrong with one root's version of one tool; empty where nothing is."""
    tool = demand.tool
    if version is None:
        return f"{root} uses {tool}, but has no entry for it"
    if not demand.admits(version):
        wanted = f"'{demand.wanted}' ({demand.reason})"
        return f"{root} is locked to {tool} {version}, but asks for {wanted}"
    if not lock.hashes.get((tool.name, version)):
        return f"{tool} {version} has no hashes"
    return ""


def of_lock(project: Project, lock: Lock, uses: list[Use]) -> list[tuple[Entry, str]]:
    """Each way in which `tenv lock` would change the lock. `uses` come from `lockable`."""
    found = []
    unneeded = {(root, name) for root, tools in lock.roots.items() for name in tools}
    for use in uses:
        root = project.name_of(use.directory)
        if not (use.tool and use.demand):  # reported on its own account
            unneeded.difference_update((root, name) for name in lock.roots.get(root, ()))
            continue
        unneeded.discard((root, use.tool.name))
        if problem := of_entry(lock, root, use.demand, lock.version_of(root, use.tool)):
            found.append((lock.origin(root), problem))
    for root, name in sorted(unneeded):
        found.append((lock.origin(root), f"{root} is locked for {name}, which it does not use"))
    return found
