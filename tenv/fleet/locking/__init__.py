"""Making `tenv.lock`. Here is what other commands share with `lock`; `planner` has the rest."""

from __future__ import annotations

from tenv.fleet.edits import lock_text
from tenv.fleet.edits.pending import Edits
from tenv.fleet.survey import Project, Use, use_of
from tenv.project.lockfile import Lock
from tenv.resolve.context import Context
from tenv.resolve.overlooked import pin_was_overlooked
from tenv.tools import COMPANIONS, find_tool
from tenv.world import World


def lockable(project: Project) -> list[Use]:
    """What the project itself says, less the roots that run the system's binary."""
    return [use for use in project.needs(use_lock=False) if not use.runs_system]


def stage(edits: Edits, new: Lock, old: Lock | None) -> bool:
    """Add the lock to the edits, unless it says what the old one does."""
    _drop_repeated_companions(new)
    if old and (old.roots, old.hashes) == (new.roots, new.hashes):
        return False
    new.line_end = old.line_end if old else new.line_end
    first_layout = bool(old and old.has_first_layout and _overrules_a_pin(new, old))
    edits.write(new.path, lock_text.render(new, first_layout=first_layout))
    return True


def _overrules_a_pin(new: Lock, old: Lock) -> bool:
    """Whether an entry that stays holds only while the layout shows that tenv 0.1 wrote it."""
    context = Context(World()).project_only()
    for root, tools in new.roots.items():
        for tool in filter(None, map(find_tool, tools)):
            if old.version_of(root, tool) == tools[tool.name]:
                demand = use_of(context, new.directory_of(root), tool, use_lock=False).demand
                if demand and pin_was_overlooked(context.world, demand, tools[tool.name]):
                    return True
    return False


def _drop_repeated_companions(lock: Lock) -> None:
    """A companion is locked once for all the roots that agree."""
    for root in lock.roots.keys() - {"."}:
        tools, parent = lock.roots[root], root.rpartition("/")[0] or "."
        for tool in COMPANIONS:
            if tool.name in tools and tools[tool.name] == lock.version_of(parent, tool):
                del tools[tool.name]
        if not tools:
            del lock.roots[root]
