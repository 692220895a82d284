"""Writing a file so that readers see the old content or the new, never a part."""

from __future__ import annotations

import os
import sys
import time

_DRAFT_SECONDS = 600
_BUSY_SECONDS = 2
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


def replace(path: str, data: bytes, mode: int = 0o666, *, durable: bool = True) -> None:
    """Put a new file at `path`, in place of whatever has that name."""
    _publish(path, data, mode, durable, None)


def rewrite(path: str, data: bytes) -> None:
    """Change a file of the user's: a link is followed, and the owner and permissions stay."""
    target = os.path.realpath(path)
    _clear_old_drafts(target)
    _publish(target, data, 0o666, True, os.stat(target) if os.path.exists(target) else None)


def create(
    path: str,
    data: bytes,
    mode: int = 0o666,
    *,
    durable: bool = True,
    like: os.stat_result | None = None,
) -> None:
    """Write a file under an unused name. It takes the owner and permissions of `like`."""
    with open(os.open(path, _CREATE, like.st_mode & 0o777 if like else mode), "wb") as stream:
        stream.write(data)
        if durable:
            stream.flush()
            os.fsync(stream.fileno())
    if like:
        os.chmod(path, like.st_mode & 0o777)
        if sys.platform != "win32" and os.geteuid() == 0:
            os.chown(path, like.st_uid, like.st_gid)


def move(source: str, target: str) -> None:
    """Windows refuses while a reader or a virus scanner has either open, which is seldom long."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            return os.replace(source, target)
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
        time.sleep(0.02)


def remove(path: str) -> bool:
    try:
        os.unlink(path)
    except FileNotFoundError:
        return False
    except PermissionError:
        if sys.platform != "win32" or os.path.islink(path):
            raise
        os.chmod(path, 0o666)  # Windows removes no read-only file
        os.unlink(path)
    return True


def set_aside(path: str) -> str:
    """Give what is in our way an unused name beside it, and return that."""
    kept, number = f"{path}.kept", 1
    while os.path.lexists(kept):
        number += 1
        kept = f"{path}.kept-{number}"
    move(path, kept)
    return kept


def is_draft_of(name: str, entry: str) -> bool:
    return entry.startswith(_draft_prefix(name)) and entry.endswith(".tmp")


def _draft_prefix(name: str) -> str:
    return f".{name.lstrip('.')}.tenv-"


def _clear_old_drafts(path: str) -> None:
    """Those of killed processes. A live writer is done with its own in a moment."""
    directory, name = os.path.split(path)
    try:
        for entry in os.scandir(directory):
            is_draft = is_draft_of(name, entry.name)
            if is_draft and entry.stat().st_mtime < time.time() - _DRAFT_SECONDS:
                os.unlink(entry.path)
    except OSError:
        pass


def _publish(path: str, data: bytes, mode: int, durable: bool, old: os.stat_result | None) -> None:
    directory, name = os.path.split(path)
    draft = os.path.join(directory, f"{_draft_prefix(name)}{os.urandom(4).hex()}.tmp")
    try:
        create(draft, data, mode, durable=durable, like=old)
        move(draft, path)
    except BaseException as error:
        if os.path.lexists(draft):
            remove(draft)
        if isinstance(error, OSError):
            error.filename = path
        raise
