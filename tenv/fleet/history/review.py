"""`check --since`: what a reviewer needs to know of a change."""

from __future__ import annotations

from tenv.errors import TenvError
from tenv.fleet import git
from tenv.fleet.checks.findings import Finding
from tenv.fleet.history import changed, moves
from tenv.fleet.history.moves import Move
from tenv.fleet.history.past import MissingHistoryError, Past
from tenv.fleet.project import Project
from tenv.formats.text import FileError, line_of


def since(project: Project, ref: str) -> tuple[dict[Move, list[str]], list[Finding]]:
    """The roots that have moved since the branches parted, and the hashes that have changed."""
    top = changed.repository_of(project.context, project.top, "--since")
    base = git.fork_point(top, git.commit(top, ref), git.commit(top, "HEAD"))
    past = Past(project.context, top, base, offline=True)
    try:
        lock = project.lock
    except FileError:  # which the check reports
        return {}, []
    try:
        found = moves.of_project(project, past)
        old = past.lock_in(project.top)
    except MissingHistoryError:
        problem = f"this clone does not have the files of {ref}"
        raise TenvError(problem, f"fetch them with `git diff --stat {base}`") from None
    findings = []
    for _, version, asset in moves.changed_hashes(old, lock):
        assert lock
        message = f"the hash of {asset} is not the one that {ref} has; restore it from there"
        line = line_of(lock.text, f'{version}"]', asset)
        findings.append(Finding("changed-hash", lock.path, line, message))
    return found, findings
