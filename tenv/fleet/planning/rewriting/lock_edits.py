"""Bringing `tenv.lock` in step."""

from __future__ import annotations

from tenv.fleet.edits import lock_text
from tenv.fleet.edits.pending import Edits
from tenv.fleet.planning.hashes import Hashes
from tenv.project.lockfile import Lock
from tenv.resolve.tables import locks_from_0_1
from tenv.tools import COMPANIONS


def stage(edits: Edits, hashes: Hashes, new: Lock, old: Lock | None) -> bool:
    """Add the lock to the edits, with its hashes, unless it says what the old one does."""
    hashes.complete(new)
    _drop_repeated_companions(new)
    if old and _content(old) == _content(new):
        return False
    new.line_end = old.line_end if old else new.line_end
    first_layout = bool(old and locks_from_0_1.must_keep_layout(old, new))
    edits.write(new.path, lock_text.render(new, first_layout=first_layout))
    return True


def _content(lock: Lock) -> object:
    return lock.roots, lock.marks, lock.hashes, lock.is_enforced


def _drop_repeated_companions(lock: Lock) -> None:
    """A companion is locked once for all the roots that agree."""
    for root in lock.roots.keys() - {"."}:
        tools, parent = lock.roots[root], root.rpartition("/")[0] or "."
        for tool in COMPANIONS:
            if tool.name in tools and tools[tool.name] == lock.version_of(parent, tool):
                del tools[tool.name]
        if not tools:
            del lock.roots[root]
