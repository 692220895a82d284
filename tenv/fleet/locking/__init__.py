"""Making `tenv.lock`. Here is what other commands share with `lock`; `planner` has the rest."""

from __future__ import annotations

from tenv.fleet import lock_text
from tenv.fleet.edits import Edits
from tenv.fleet.survey import Project, Use
from tenv.project.lockfile import Lock
from tenv.tools import COMPANIONS


def lockable(project: Project) -> list[Use]:
    """What the project itself says, less the roots that run the system's binary."""
    return [use for use in project.needs(use_lock=False) if not use.runs_system]


def stage(edits: Edits, new: Lock, old: Lock | None) -> bool:
    """Add the lock to the edits, unless it says what the old one does."""
    _drop_repeated_companions(new)
    if old and (old.roots, old.hashes) == (new.roots, new.hashes):
        return False
    new.line_end = old.line_end if old else new.line_end
    edits.write(new.path, lock_text.render(new))
    return True


def _drop_repeated_companions(lock: Lock) -> None:
    """A companion is locked once for all the roots that agree."""
    for root in lock.roots.keys() - {"."}:
        tools, parent = lock.roots[root], root.rpartition("/")[0] or "."
        for tool in COMPANIONS:
            if tool.name in tools and tools[tool.name] == lock.version_of(parent, tool):
                del tools[tool.name]
        if not tools:
            del lock.roots[root]
