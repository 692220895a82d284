"""What each root ran at a commit, beside what it runs now."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

from tenv import messages
from tenv.errors import TenvError
from tenv.fleet.history.past import MissingHistoryError, Past
from tenv.fleet.planning.locking import renames
from tenv.fleet.project import Project
from tenv.fleet.survey import Use, companion_uses, roots_at, survey
from tenv.project import tree
from tenv.project.lockfile import Lock
from tenv.remote import assets
from tenv.resolve.context import Context
from tenv.resolve.root import Root
from tenv.tools import Tool, find_tool
from tenv.version import Version

_ENGINE = "engine"


@dataclass(frozen=True)
class Runs:
    """What the project says of one tool in one root."""

    tool: Tool | None  # None where the engine is undecided
    version: Version | None
    wanted: str = "?"  # where there is no one version

    def __str__(self) -> str:
        return f"{self.tool or 'an engine'} {self.version or self.wanted}"


Table = dict[str, dict[str, Runs]]  # by a root's directory, and then by `slot_of` its tool


@dataclass(frozen=True)
class Move:
    was: Runs | None
    now: Runs | None
    is_renamed: bool = False

    @property
    def step(self) -> str:
        words = ["renamed"] * self.is_renamed + [self._size()] * (self.was != self.now)
        return ", ".join(words)

    @property
    def release_notes(self) -> str | None:
        now = self.now if self.now != self.was else None
        return assets.notes_url(now.tool, now.version) if now and now.tool and now.version else None

    def _size(self) -> str:
        was, now = self.was, self.now
        if not (was and now):
            return "new" if now else "removed"
        if was.tool and now.tool and was.tool is not now.tool:
            return "other engine"
        if not (was.version and now.version):
            return "unknown"
        if now.version < was.version:
            return "downgrade"
        if now.version.minor == was.version.minor:
            return "patch"
        return "minor" if now.version.minor[0] == was.version.minor[0] else "major"


def slot_of(tool: Tool | None) -> str:
    return _ENGINE if tool is None or tool.is_engine else tool.name


def of_project(project: Project, past: Past) -> dict[Move, list[str]]:
    """The names of the roots that made each move."""
    top, hidden = project.top, project.sight.hidden
    roots = [each for each in past.roots_below(top) if not project.leaves_out(each)]
    roots = [each for each in roots if each not in project.sight.possible_modules]
    then = _table(_uses_of(past.context, top, roots)) | _of_lock(past.lock_in(top), hidden)
    present = set(project.roots)
    uses = [u for u in project.stated if u.directory in present or (u.tool and u.tool.is_companion)]
    now = _table(uses) | _of_lock(project.lock, hidden)
    new = [each for each in now if each not in then]
    origins = _renamed(project.context, past, top, {d: then[d] for d in then if d not in now}, new)
    found = defaultdict(list)
    for directory in sorted({*now, *then}.difference(origins.values())):
        was, runs = then.get(origins.get(directory, directory), {}), now.get(directory, {})
        name = project.name_of(directory)
        if directory in origins:
            name += f" (was {project.name_of(origins[directory])})"
        for slot in {**runs, **was}:
            move = Move(was.get(slot), runs.get(slot), directory in origins)
            if move.step:
                found[move].append(name)
    return found


def earlier(past: Past, top: str, roots: list[str], wanted: set[str]) -> Table:
    """For the wanted ones of the roots below `top`, under their present names."""
    listed = [each for each in roots if each in wanted]
    try:
        then = _table(_uses_of(past.context, top, listed))
        if new := [each for each in listed if each not in then]:
            gone = sorted(set(past.roots_below(top)).difference(roots))
            old = _table(survey(roots_at(past.context, gone), use_lock=False))
            origins = _renamed(past.now.project_only(), past, top, old, new)
            then |= {directory: old[origin] for directory, origin in origins.items()}
    except MissingHistoryError:
        messages.warn("this clone lacks the earlier files, so the earlier versions are not known")
        return {}
    return then


def changed_hashes(old: Lock | None, new: Lock | None) -> Iterator[tuple[str, Version, str]]:
    """Each download that both have, with two hashes: its tool's name, its version and its own."""
    for (name, version), hashes in new.hashes.items() if old and new else ():
        before = old.hashes.get((name, version), {}) if old else {}
        for asset, digest in hashes.items():
            if before.get(asset, digest).lower() != digest.lower():
                yield name, version, asset


def _uses_of(context: Context, top: str, directories: list[str]) -> list[Use]:
    roots = roots_at(context, directories)
    uses = survey(roots, use_lock=False)
    return uses + companion_uses(Root(context, top), roots, use_lock=False)


def _table(uses: list[Use]) -> Table:
    found: Table = defaultdict(dict)
    for use in uses:
        found[use.directory].setdefault(slot_of(use.tool), _runs(use))
    return dict(found)


def _runs(use: Use) -> Runs:
    tool, demand = use.tool, use.demand
    locked = None
    if tool and not (demand and demand.is_fixed):
        with suppress(TenvError):  # the lock is damaged
            lock = use.root.lock
            locked = lock.version_of(use.root.name_in_lock, tool) if lock else None
    if version := locked or (demand and demand.needed):
        return Runs(tool, version)
    return Runs(tool, None, demand.wanted) if demand else Runs(tool, None)


def _of_lock(lock: Lock | None, roots: Collection[str]) -> Table:
    """For roots that are out of sight."""
    found: Table = defaultdict(dict)
    for root in roots if lock else ():
        assert lock
        for name, version in lock.roots.get(root, {}).items():
            if tool := find_tool(name):
                found[lock.directory_of(root)][slot_of(tool)] = Runs(tool, version)
    return dict(found)


def _renamed(now: Context, past: Past, top: str, gone: Table, new: list[str]) -> dict[str, str]:
    """The old directory by the new."""
    entries = {
        tree.relative(directory, top): {
            each.tool.name: each.version for each in tools.values() if each.tool and each.version
        }
        for directory, tools in gone.items()
    }
    lines = {tree.relative(d, top): renames.present_lines(past.context.world, d) for d in gone}
    names = [tree.relative(each, top) for each in new]
    found: dict[str, str] = {}
    for root, match in renames.find(now, top, entries, names, lines_before=lines).items():
        if old := next((each for each in match.olds if entries.pop(each, None) is not None), None):
            found[_joined(top, root)] = _joined(top, old)
    return found


def _joined(top: str, root: str) -> str:
    return os.path.normpath(os.path.join(top, root))
