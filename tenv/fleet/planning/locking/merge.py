"""Resolving git's conflict markers in `tenv.lock`, with both sides' changes kept."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeVar

from tenv.errors import TenvError
from tenv.fleet import git
from tenv.fleet.planning.locking import renames
from tenv.formats.text import FileError, decode
from tenv.project import lockfile
from tenv.project.lockfile import NO_MARK, Lock, Mark
from tenv.resolve.context import Context
from tenv.tools import ENGINES, Tool
from tenv.version import Version

T = TypeVar("T")
_Entry = dict[str, Version]

_BASE, _OURS, _THEIRS = "1", "2", "3"  # git's stages
_MARKERS = {lockfile.CONFLICT_START: _OURS, "|||||||": _BASE, "=======": _THEIRS, ">>>>>>>": ""}


@dataclass(frozen=True)
class Merge:
    ours: Lock
    lock: Lock  # with our side's version where the two clash
    clashes: dict[tuple[str, str], list[Version]]  # by root and tool name


def resolve(context: Context, top: str, data: bytes) -> Merge:
    marked = _from_markers(top, data)
    sides = _from_stages(top) or marked
    if not sides:
        raise TenvError(
            f"the two sides of the merge conflict in {Lock(top).path} cannot be read",
            "correct them, or restore the file from version control",
        )
    base, ours, theirs = (sides.get(each, Lock(top)).copy() for each in (_BASE, _OURS, _THEIRS))
    _follow_renames(context, base, ours, theirs)
    _follow_renames(context, base, theirs, ours)

    lock, clashes = Lock(top), {}
    lock.line_end = "\r\n" if b"\r" in data else "\n"
    for root in {**ours.roots, **theirs.roots}:
        entries = [each.roots.get(root, {}) for each in (base, ours, theirs)]
        if _is_migrated_and_moved(*entries):
            entries[1:] = [_entry_kept_by_hand(marked, root, entries[1], entries[2])] * 2
        for name in {**entries[1], **entries[2]}:
            versions = _survivors(*(entry.get(name) for entry in entries))
            if len(versions) > 1:
                versions = _kept_by_hand(marked, root, name) or versions
            if len(versions) > 1:
                clashes[root, name] = versions
            if versions:
                lock.roots.setdefault(root, {})[name] = versions[0]
    for root in {*ours.marks, *theirs.marks}:
        is_clash = any((root, engine.name) in clashes for engine in ENGINES)
        kept = _engines_in(lock.roots.get(root, {}))
        lock.set_mark(root, _mark(root, None if is_clash else kept, base, ours, theirs))
    lock.is_enforced = any(_survivors(*(each.is_enforced for each in (base, ours, theirs))))
    lock.hashes = _hashes(base, ours, theirs)
    return Merge(sides[_OURS], lock, clashes)


def _survivors(base: T | None, ours: T | None, theirs: T | None) -> list[T]:
    """A change beats no change, and a new value beats a removal. Two new values clash."""
    changed = [value for value in (ours, theirs) if value != base]
    if ours == theirs:
        changed = [ours]
    return [value for value in changed if value is not None]


def _mark(root: str, kept: dict[Tool, Version] | None, base: Lock, *sides: Lock) -> Mark:
    """It goes with the entry that is kept. While that is open, it has the doubts of both."""
    having = [side for side in sides if kept in (None, _engines_in(side.roots.get(root, {})))]
    marks = [side.mark_of(root) for side in having]
    if kept and len(having) > 1:
        marks = _survivors(base.mark_of(root), marks[0], marks[1])
    return NO_MARK.union(*marks)


def _is_migrated_and_moved(base: _Entry, ours: _Entry, theirs: _Entry) -> bool:
    """Whether one side changed the root's engine, and the other the old engine's version."""
    old, first, second = map(_engines_in, (base, ours, theirs))
    are_changes = first and second and old not in (first, second)
    return bool(old and are_changes) and first.keys().isdisjoint(second)


def _engines_in(entry: _Entry) -> dict[Tool, Version]:
    return {engine: entry[engine.name] for engine in ENGINES if engine.name in entry}


def _entry_kept_by_hand(marked: dict[str, Lock], root: str, ours: _Entry, theirs: _Entry) -> _Entry:
    if marked and (kept := marked[_OURS].roots.get(root)) == marked[_THEIRS].roots.get(root):
        return kept or {}
    moves = (f"{tool} {v}" for each in (ours, theirs) for tool, v in _engines_in(each).items())
    raise TenvError(
        f"the two sides of the merge moved {root} to {' and to '.join(moves)}",
        "find out which has written its state, keep only that line in tenv.lock, "
        "and run `tenv lock`",
    )


def _kept_by_hand(marked: dict[str, Lock], root: str, name: str) -> list[Version]:
    """The version of a root whose own conflict the user has already resolved in the file."""
    kept = {marked[side].roots.get(root, {}).get(name) for side in (_OURS, _THEIRS) if marked}
    return list(filter(None, kept)) if len(kept) == 1 else []


def _hashes(base: Lock, ours: Lock, theirs: Lock) -> dict[tuple[str, Version], dict[str, str]]:
    """Also those that one side dropped, since the other may have a new use for them."""
    found = {**base.hashes, **theirs.hashes, **ours.hashes}
    for pair in ours.hashes.keys() & theirs.hashes.keys():
        first, *others = _survivors(*(each.hashes.get(pair) for each in (base, ours, theirs)))
        for other in others:
            if any(first[asset] != other[asset] for asset in first.keys() & other.keys()):
                raise TenvError(
                    f"the two sides of the merge have different hashes for {pair[0]} {pair[1]}",
                    "find out why the release changed, and then edit tenv.lock by hand",
                )
        found[pair] = first
    return found


def _follow_renames(context: Context, base: Lock, side: Lock, other: Lock) -> None:
    """Where one side renamed a root and the other moved it, the move goes to the new name."""
    gone = {root: entry for root, entry in base.roots.items() if root not in side.roots}
    moved = {
        root
        for root, entry in gone.items()
        if other.roots.get(root, entry) != entry or other.mark_of(root) != base.mark_of(root)
    }
    added = [root for root in side.roots if root not in base.roots and root not in other.roots]
    if not moved:
        return
    for root, (olds, _) in renames.find(context, base.directory, gone, added).items():
        alike = [old for old in olds if gone[old] == side.roots[root]] or olds
        if len(alike) == 1 and alike[0] in moved and alike[0] in other.roots:
            for lock in (base, other):
                lock.roots[root] = lock.roots.pop(alike[0])
                lock.set_mark(root, lock.marks.pop(alike[0], NO_MARK))


def _from_stages(top: str) -> dict[str, Lock]:
    """Empty once the conflict is staged or committed, and outside git."""
    stages = (_BASE, _OURS, _THEIRS)
    texts = {n: git.answer(top, "cat-file", "blob", f":{n}:./{lockfile.FILE_NAME}") for n in stages}
    return _parsed(top, {stage: data for stage, data in texts.items() if data})


def _from_markers(top: str, data: bytes) -> dict[str, Lock]:
    lines: dict[str, list[str]] = {_BASE: [], _OURS: [], _THEIRS: []}
    side, has_base = "", False
    for line in decode(data).split("\n"):
        if line[:7] in _MARKERS:
            side = _MARKERS[line[:7]]
            has_base = has_base or side == _BASE
        else:
            for each in [side] if side else lines:
                lines[each].append(line)
    if not has_base:
        del lines[_BASE]
    return _parsed(top, {side: "\n".join(its).encode() for side, its in lines.items()})


def _parsed(top: str, texts: dict[str, bytes]) -> dict[str, Lock]:
    """Empty unless both sides are there and sound."""
    try:
        sides = {side: lockfile.parse(top, data) for side, data in texts.items()}
    except FileError:
        return {}
    return sides if _OURS in sides and _THEIRS in sides else {}
