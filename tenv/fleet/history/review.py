"""`check --since`: what a reviewer needs to know of a change."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from tenv.errors import TenvError
from tenv.fleet import git
from tenv.fleet.checks.findings import Finding
from tenv.fleet.history import changed, moves
from tenv.fleet.history.moves import Move
from tenv.fleet.history.past import MissingHistoryError, Past
from tenv.fleet.project import Project
from tenv.formats.text import FileError, line_of
from tenv.project.lockfile import Lock


@dataclass
class Review:
    moves: dict[Move, list[str]] = field(default_factory=dict)  # with the roots that made each
    findings: list[Finding] = field(default_factory=list)
    caveat: str = ""


def since(project: Project, ref: str) -> Review:
    """The roots that have moved since the branches parted, and the hashes that differ."""
    top = changed.repository_of(project.context, project.top, "--since")
    tip = git.commit(top, ref)
    base = git.answer(top, "merge-base", tip, "HEAD").decode().strip()
    found = Review()
    if not base:
        found.caveat = (
            f"this clone does not show where the branch left {ref}, so the moves on {ref} "
            "since then appear reversed; fetch the whole history"
        )
    try:
        lock = project.lock
    except FileError:  # which the check reports
        return found
    for number, commit in enumerate(dict.fromkeys([base or tip, tip])):
        past = Past(project.context, top, commit, offline=True)
        try:
            found.moves = found.moves if number else moves.of_project(project, past)
            old = past.lock_in(project.top)
        except MissingHistoryError:
            problem = f"this clone does not have the files of {ref}"
            next_step = f"fetch them with `git diff --stat {commit}`"
            raise TenvError(problem, next_step) from None
        found.findings += _of_hashes(old, lock, ref) if lock else ()
    found.findings = list(dict.fromkeys(found.findings))
    return found


def _of_hashes(old: Lock | None, lock: Lock, ref: str) -> Iterator[Finding]:
    for _, version, asset in moves.changed_hashes(old, lock):
        message = f"the hash of {asset} is not the one that {ref} has; restore it from there"
        yield Finding("changed-hash", lock.path, line_of(lock.text, f'{version}"]', asset), message)
