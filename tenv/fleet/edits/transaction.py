"""Changing several files of a project: all of them, or none.

A journal at the project's top first names the files. Beside each, the new bytes go into a draft
and the old into a backup. Only then are the drafts renamed into place. So undoing takes nothing
but renames, and works on a full disk. After a kill, the next command undoes by the journal.
"""

from __future__ import annotations

import hashlib
import json
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from os.path import islink

from tenv import files, messages
from tenv.errors import TenvError
from tenv.project import tree
from tenv.store import locks
from tenv.world import DIRECTORY, SPECIAL, World

_JOURNAL = ".tenv-journal"
_TURN = ".tenv-journal.lock"
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


@dataclass(frozen=True)
class Edit:
    path: str  # absolute, with no link among its directories
    old: bytes | None  # as it was read; None where there was no file
    new: bytes | None  # None to delete the file


class ChangedError(TenvError):
    def __init__(self, path: str) -> None:
        problem = f"nothing was changed, since {path} changed while tenv was working"
        super().__init__(problem, "run the command again")


@dataclass(frozen=True)
class _Step:
    """An edit as the journal knows it."""

    path: str
    existed: bool
    digest: str | None  # of the new bytes
    number: int  # names the draft and the backup

    @property
    def draft(self) -> str:
        return os.path.join(os.path.dirname(self.path), f".tenv-{self.number:x}.new")

    @property
    def backup(self) -> str:
        return os.path.join(os.path.dirname(self.path), f".tenv-{self.number:x}.old")

    def has_new_bytes(self) -> bool:
        try:
            return _digest(World().read(self.path)) == self.digest
        except TenvError:
            return False

    def was_made(self) -> bool:
        return os.path.lexists(self.backup) and not os.path.lexists(self.draft)


def apply(top: str, edits: list[Edit]) -> None:
    """A file that no longer holds the bytes that were read stops the whole change."""
    if not edits:
        return
    top = os.path.realpath(top)
    # Recovery leaves a linked file outside the project alone, so that one must be the last.
    # A link is deleted or replaced before its target changes.
    edits = sorted(edits, key=lambda e: (not _is_in_project(e.path, top), not islink(e.path)))
    first = int.from_bytes(os.urandom(6))
    steps = [
        _Step(edit.path, edit.old is not None, _digest(edit.new), number)
        for number, edit in enumerate(edits, first)
    ]
    recover(top)  # waits for another writer while Ctrl-C can still end the wait
    with _signals_put_off() as stop_if_asked, _turn(top):
        _recover(top)
        try:
            files.create(os.path.join(top, _JOURNAL), _journal_of(top, steps))
            for stage in (_prepare, _make):
                for edit, step in zip(edits, steps, strict=True):
                    _refuse_if_changed(edit)
                    with _blamed_on(edit.path):
                        stage(edit, step)
                    stop_if_asked()
        except BaseException:
            _undo(steps)
            _clear(top, steps)
            raise
        _clear(top, steps)


def recover(top: str) -> None:
    """Undo the change of a command that was killed, unless it had written every file."""
    top = os.path.realpath(top)
    if any(os.path.lexists(os.path.join(top, name)) for name in (_JOURNAL, _TURN)):
        with _turn(top):
            _recover(top)


def _recover(top: str) -> None:
    data = World().read(os.path.join(top, _JOURNAL))
    if data is None:
        return
    steps = _steps_in(top, data)
    is_begun = any(step.was_made() for step in _in_project(steps, top))
    if is_begun and not all(step.has_new_bytes() for step in steps):
        messages.warn(f"a tenv command was killed while it changed {top}, so its change is undone")
        _undo(_in_project(steps, top))
    _clear(top, _in_project(steps, top))


def _prepare(edit: Edit, step: _Step) -> None:
    if edit.new is None:
        return
    like = os.stat(edit.path) if step.existed else None
    files.create(step.draft, edit.new, like=like)
    if islink(edit.path):
        os.symlink(os.readlink(edit.path), step.backup)
    else:
        files.create(step.backup, edit.old or b"", like=like)


def _make(edit: Edit, step: _Step) -> None:
    if edit.new is None:
        files.move(edit.path, step.backup)
    else:
        files.move(step.draft, edit.path)


def _undo(steps: Iterable[_Step]) -> None:
    for step in filter(_Step.was_made, steps):
        if not step.has_new_bytes():
            messages.warn(f"{step.path} has been changed since, and stays as it is")
        elif step.existed:
            files.move(step.backup, step.path)
        else:
            files.move(step.path, step.draft)


def _clear(top: str, steps: Iterable[_Step]) -> None:
    # The backup goes first: one without its draft means that the edit was made.
    debris = (path for step in steps for path in (step.backup, step.draft))
    for path in filter(os.path.lexists, debris):
        files.remove(path)
    files.remove(os.path.join(top, _JOURNAL))


def _refuse_if_changed(edit: Edit) -> None:
    if World().read(edit.path) != edit.old:
        raise ChangedError(edit.path)


def _digest(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


def _journal_of(top: str, steps: list[_Step]) -> bytes:
    rows = [(tree.relative(s.path, top), s.existed, s.digest, s.number) for s in steps]
    return json.dumps(rows).encode()


def _steps_in(top: str, journal: bytes) -> list[_Step]:
    """No steps where the journal was cut short, since nothing else had been written by then."""
    try:
        return [
            _Step(os.path.normpath(os.path.join(top, name)), existed, digest, int(number))
            for name, existed, digest, number in json.loads(journal)
            if "\0" not in name
        ]
    except (ValueError, TypeError, OverflowError, RecursionError):
        return []


def _in_project(steps: list[_Step], top: str) -> Iterator[_Step]:
    """A journal may have come with a clone, so it may write only where a checkout could.

    Each step is judged when its turn comes, since the one before may have restored a link.
    """
    return (step for step in steps if _is_in_project(step.path, top))


def _is_in_project(path: str, top: str) -> bool:
    directory = os.path.dirname(path)
    names = {name.lower().rstrip(". ") for name in tree.relative(path, top).split("/")}
    return (
        tree.is_within(directory, top)
        and os.path.realpath(directory) == directory
        and names.isdisjoint((".git", "git~1"))
    )


@contextmanager
def _blamed_on(path: str) -> Iterator[None]:
    """The user knows the file, and not its draft."""
    try:
        yield
    except OSError as error:
        error.filename = path
        raise


@contextmanager
def _turn(top: str) -> Iterator[None]:
    """One writer at a time. The last one removes the lock's file, so a waiter may hold a stray."""
    path = os.path.join(top, _TURN)
    while True:
        if islink(path) or World().kind(path) in (DIRECTORY, SPECIAL):
            raise TenvError(f"{path} is not a file that tenv wrote", "remove it")
        try:
            with open(os.open(path, os.O_RDONLY | os.O_CREAT, 0o666)) as own, locks.held(path, top):
                if not _still_names(path, own.fileno()):
                    continue
                try:
                    yield
                finally:
                    if sys.platform != "win32":
                        files.remove(path)
                return
        finally:
            if sys.platform == "win32":  # which removes no file that anyone has open
                with suppress(OSError):
                    os.unlink(path)


def _still_names(path: str, descriptor: int) -> bool:
    try:
        return os.path.samestat(os.lstat(path), os.fstat(descriptor))
    except FileNotFoundError:
        return False


@contextmanager
def _signals_put_off() -> Iterator[Callable[[], None]]:
    """Ctrl-C and its like raise only in the function that is yielded, and strike at the end."""
    received: list[int] = []

    def stop_if_asked() -> None:
        if received:
            raise KeyboardInterrupt

    numbers = [getattr(signal, name) for name in _STOP_SIGNALS if hasattr(signal, name)]
    before = {
        number: signal.signal(number, lambda caught, _: received.append(caught))
        for number in numbers
        if signal.getsignal(number) is not signal.SIG_IGN
    }
    try:
        yield stop_if_asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
