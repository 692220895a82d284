"""Copying a state before another binary writes it."""

from __future__ import annotations

import os
import shutil
import tempfile

from tenv import files, messages
from tenv.errors import TenvError, explained
from tenv.resolve.inputs import git_program
from tenv.resolve.question import Backup


def make(backup: Backup) -> None:
    """A failure is told but stops nothing, since somebody chose the binary that runs."""
    if os.path.lexists(backup.copy):  # an earlier call copied this very state
        return
    try:
        _copy(backup.state, backup.copy)
    except OSError as error:
        error.filename = backup.copy
        messages.warn(f"the state was not copied: {explained(error)}")
        return
    if _is_seen_by_git(backup.copy):
        messages.warn(
            f"git would pick up {os.path.basename(backup.copy)}, which holds the state's secrets; "
            f"add the line `{os.path.basename(backup.state)}.*` to .gitignore"
        )


def _is_seen_by_git(path: str) -> bool:
    directory, name = os.path.split(path)
    try:
        done = git_program.run(directory, "check-ignore", "--quiet", f"./{name}")
    except TenvError:
        return False
    return done.returncode == 1  # outside a repository it is 128


def _copy(state: str, copy: str) -> None:
    directory, name = os.path.split(copy)
    descriptor, draft = tempfile.mkstemp(".tmp", f"{name}.", directory)  # private to the user
    try:
        with open(descriptor, "wb") as target, open(state, "rb") as source:
            status = os.fstat(source.fileno())
            shutil.copyfileobj(source, target)
            target.flush()
            os.fsync(descriptor)
        os.utime(draft, ns=(status.st_atime_ns, status.st_mtime_ns))
        try:
            os.link(draft, copy)  # which, unlike a rename, never replaces a file
        except OSError:  # another call was quicker, or the file system has no links
            if not os.path.lexists(copy):
                files.move(draft, copy)
    finally:
        files.remove(draft)
