"""How a new lock differs from the old one, and why."""

from __future__ import annotations

from tenv.fleet import staleness
from tenv.fleet.locking.baseline import Baseline
from tenv.fleet.locking.versions import Pick
from tenv.fleet.moves import Move
from tenv.project.lockfile import Lock
from tenv.tools import Tool, find_tool


def between(start: Baseline, lock: Lock, picks: dict[tuple[str, Tool], Pick]) -> list[Move]:
    """A rename is the removal of one entry and the addition of another."""
    before = start.old.roots if start.old else {}
    new_names = {old: new for new, old in start.renamed.items()}
    found = []
    for root in sorted({*before, *lock.roots}):
        old, new = before.get(root, {}), lock.roots.get(root, {})
        for name in sorted({*old, *new}):
            tool = find_tool(name)
            if tool is None or old.get(name) == new.get(name):
                continue
            pick = picks.get((root, tool))
            if name in new:
                reason = pick.reason if pick and pick.reason else _why_inherited(start, root)
            elif name in lock.roots.get(new_names.get(root, ""), ()):
                reason = f"renamed to {new_names[root]}"
            elif pick:
                reason = "the entry above it has that version"
            else:
                reason = staleness.why_unneeded(start.project, new_names.get(root, root))
            found.append(Move(root, tool, old.get(name), new.get(name), reason))
    return found


def _why_inherited(start: Baseline, root: str) -> str:
    if root in start.renamed:
        return f"renamed from {start.renamed[root]}"
    if start.is_merge:
        return "from the other side of the merge"
    return "the version that it had before"
