"""Locked roots that still exist but cannot be seen: in a sparse checkout, or unreadable."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import dataclass

from tenv.errors import TenvError
from tenv.fleet import git
from tenv.project import lockfile, modules, tree
from tenv.project.lockfile import Lock
from tenv.tools import Tool, find_tool
from tenv.world import World


@dataclass(frozen=True)
class Sight:
    hidden: frozenset[str] = frozenset()  # as the lock names them
    hidden_tools: frozenset[Tool | None] = frozenset()
    # Directories that may look like roots only because what calls them is hidden.
    possible_modules: frozenset[str] = frozenset()


def of(world: World, top: str, roots: list[str], keep: Collection[str]) -> Sight:
    try:
        lock = world.once(lockfile.lock_in, top)
    except TenvError:  # whoever needs the lock says what is wrong with it
        return Sight()
    if lock is None:
        return Sight()
    names = {tree.relative(root, top): root for root in roots}
    missing = [root for root in lock.roots if root not in names and root != "."]
    hidden = out_of_sight(lock, missing)
    if not hidden:
        return Sight()
    # The lock was made with every root in sight, so it has the real ones of the last commit.
    committed = {path.rpartition("/")[0] for path in git.files_in(top, "HEAD")}
    unlocked = [
        root for name, root in names.items() if name not in lock.roots and name in committed
    ]
    return Sight(
        frozenset(hidden),
        frozenset(find_tool(name) for root in hidden for name in lock.roots[root]),
        frozenset(root for root in unlocked if root not in keep and not _has_backend(world, root)),
    )


def out_of_sight(lock: Lock, missing: list[str]) -> list[str]:
    if not missing:
        return []
    listed = os.fsdecode(git.answer(lock.directory, "ls-files", "-z", "-t")).split("\0")
    skipped = {row[2:] for row in listed if row.startswith("S ")}
    skipped |= {path.rpartition("/")[0] for path in skipped}
    return [root for root in missing if root in skipped or _is_unreadable(lock, root)]


def _is_unreadable(lock: Lock, root: str) -> bool:
    return any(
        os.path.isdir(each) and not os.access(each, os.R_OK | os.X_OK)
        for each in tree.upwards(lock.directory_of(root))
        if tree.is_within(each, lock.directory)
    )


def _has_backend(world: World, directory: str) -> bool:
    try:
        return modules.holds_state(world, directory)
    except TenvError:
        return False
