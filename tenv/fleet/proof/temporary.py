"""The directory for the copy. It holds state, and so secrets, which must not stay behind."""

from __future__ import annotations

import glob
import os
import shutil
import signal
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tenv.store import locks

_PREFIX = "tenv-copy-"
_LOCK, _FILES = "tenv.in-use", "files"

# These cannot be caught, end no process, or would strike again as soon as a handler returned.
_LEFT_ALONE = (
    "SIGKILL", "SIGSTOP", "SIGCHLD", "SIGCONT", "SIGINFO", "SIGTSTP", "SIGTTIN", "SIGTTOU",
    "SIGURG", "SIGWINCH", "SIGBUS", "SIGFPE", "SIGILL", "SIGSEGV",
)  # fmt: skip


@contextmanager
def directory() -> Iterator[str]:
    """A signal ends the work as Ctrl-C does, but cannot end the removal."""
    received: list[int] = []
    is_working = False

    def stop(number: int, _: object) -> None:
        received.append(number)
        if is_working and len(received) == 1:
            raise KeyboardInterrupt

    numbers = signal.valid_signals() - {getattr(signal, name, None) for name in _LEFT_ALONE}
    caught = [each for each in numbers if signal.getsignal(each) is signal.SIG_DFL]
    for number in caught:
        signal.signal(number, stop)
    top = os.path.realpath(tempfile.mkdtemp(prefix=_PREFIX))
    try:
        with locks.held(os.path.join(top, _LOCK), top):
            os.mkdir(os.path.join(top, _FILES))
            is_working = True
            if not received:
                yield os.path.join(top, _FILES)
            is_working = False
    finally:
        is_working = False
        _remove(top)
        for number in caught:
            signal.signal(number, signal.SIG_DFL)
        if received:
            raise KeyboardInterrupt


def clear_abandoned() -> None:
    """Those of commands that were killed. A free lock shows that nobody is at work there."""
    for lock in glob.glob(os.path.join(glob.escape(tempfile.gettempdir()), f"{_PREFIX}*", _LOCK)):
        top = os.path.dirname(lock)
        with suppress(OSError):
            status = os.lstat(top)
            is_own = not hasattr(os, "getuid") or status.st_uid == os.getuid()
            # A command makes the inner directory only once it holds the lock.
            if is_own and stat.S_ISDIR(status.st_mode) and os.path.isdir(f"{top}/{_FILES}"):
                with locks.held_if_free(lock) as is_free:
                    pass
                if is_free:
                    _remove(top)


def _remove(top: str) -> None:
    """The lock goes last, so that a later command can finish a removal that was cut short."""
    files = os.path.join(top, _FILES)
    shutil.rmtree(files, ignore_errors=True)
    for parent, directories, others in os.walk(files):  # a plan may have made some read-only
        names = directories + others if os.name == "nt" else directories
        for path in (os.path.join(parent, name) for name in names):
            with suppress(OSError):
                if not os.path.islink(path):
                    os.chmod(path, stat.S_IRWXU)
    shutil.rmtree(files, ignore_errors=True)
    if not os.path.lexists(files):
        shutil.rmtree(top, ignore_errors=True)
