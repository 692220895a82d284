"""A lock that the kernel holds, so that it ends with its process however that dies."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tenv import limits, messages
from tenv.errors import TenvError

if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

else:
    import fcntl

    def _try_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


@contextmanager
def _opened(path: str) -> Iterator[int]:
    # The file is never deleted: two processes could then lock two files of one name.
    os.makedirs(os.path.dirname(path), exist_ok=True)
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    except PermissionError:
        if not os.path.exists(path):
            raise
        descriptor = os.open(path, os.O_RDONLY)  # another user's, in a shared store
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def held(path: str, subject: str) -> Iterator[None]:
    with _opened(path) as descriptor:
        started = time.monotonic()
        told = False
        while not _try_lock(descriptor):
            waited = time.monotonic() - started
            if waited > limits.LOCK_WAIT_SECONDS:
                raise TenvError(
                    f"another process has held {path} for {limits.LOCK_WAIT_SECONDS // 60} minutes",
                    "end that process and try again",
                )
            if waited > 2 and not told:
                messages.info(f"waiting for another process that is working on {subject}")
                told = True
            time.sleep(min(0.01 + waited / 10, 0.25))
        yield


@contextmanager
def held_if_free(path: str) -> Iterator[bool]:
    with _opened(path) as descriptor:
        yield _try_lock(descriptor)
