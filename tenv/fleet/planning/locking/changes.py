"""How a new lock differs from the old one, and why."""

from __future__ import annotations

from tenv.fleet import staleness
from tenv.fleet.planning.locking.baseline import Baseline
from tenv.fleet.planning.moves import Move, Phrase
from tenv.fleet.planning.step import Step
from tenv.project.lockfile import Lock
from tenv.resolve.reasons import CHOSEN, GUESSED, Locked, Reason
from tenv.tools import Tool, find_tool


def between(start: Baseline, lock: Lock, steps: dict[tuple[str, Tool], Step]) -> list[Move]:
    """A rename is the removal of one entry and the addition of another."""
    before = start.old.roots if start.old else {}
    found = []
    for root in sorted({*before, *lock.roots}):
        old, new = before.get(root, {}), lock.roots.get(root, {})
        for name in sorted({*old, *new}):
            tool = find_tool(name)
            if tool is None or old.get(name) == new.get(name):
                continue
            step = steps.get((root, tool))
            reason: Reason
            if name not in new:
                reason, basis = Phrase(text=_why_removed(start, lock, root, tool, bool(step))), None
            elif step and not isinstance(step.reason, Locked):
                reason, basis = step.reason, step.basis
            else:
                reason = Phrase(text=_why_inherited(start, root))
                basis = GUESSED if tool.is_engine and root in lock.marks else CHOSEN
            found.append(Move(root, tool, old.get(name), new.get(name), reason, basis))
    return found


def confirmed(start: Baseline, lock: Lock) -> list[str]:
    """The roots that have only lost their marks."""
    old = start.old
    if old is None:
        return []
    lifted = (root for root in old.marks if root not in lock.marks)
    return [
        root for root in lifted if root in old.roots and old.roots[root] == lock.roots.get(root)
    ]


def _why_removed(start: Baseline, lock: Lock, root: str, tool: Tool, is_used: bool) -> str:
    new_name = start.new_names.get(root)
    if new_name and tool.name in lock.roots.get(new_name, ()):
        return f"renamed to {new_name}"
    if tool.is_engine and lock.has_engine(root):
        return "it uses the other engine"
    if is_used:
        return "the entry above it has that version"
    return staleness.why_unneeded(start.project, new_name or root)


def _why_inherited(start: Baseline, root: str) -> str:
    if root in start.renamed:
        return f"renamed from {start.renamed[root]}"
    if start.is_merge:
        return "from the other side of the merge"
    return "the version that it had before"
