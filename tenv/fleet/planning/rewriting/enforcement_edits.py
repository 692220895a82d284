"""Keeping the generated constraints in step with the lock."""

from __future__ import annotations

from tenv.errors import TenvError
from tenv.fleet import enforcement
from tenv.fleet.edits.pending import Edits
from tenv.fleet.project import Project
from tenv.project.lockfile import Lock


def stage(project: Project, edits: Edits, lock: Lock) -> None:
    for each in enforcement.drifts(project, lock, is_on=lock.is_enforced):
        if each.found is not None and enforcement.HEADER not in each.found:
            problem = f"nothing was changed, since {each.path} is not a file that tenv wrote"
            raise TenvError(problem, "rename or delete it")
        if each.wanted is None:
            edits.delete(each.path)
        else:
            edits.replace(each.path, each.wanted.replace("\n", lock.line_end).encode())
