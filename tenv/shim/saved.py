"""Saving a decision, with all that it rests on, for the native launcher to check and repeat.

The file is a run of entries, each three NUL-ended fields: a letter, a subject and a value.
Ten digits of checksum end it. shims/launcher.c is the reader.
"""

from __future__ import annotations

import os
import sys
import time

from tenv import files, quick_import, settings
from tenv.shim.process import PROTOCOL, Start
from tenv.store import last_use
from tenv.world import ABSENT, CONTENT, World, checksum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenv.shim.launch import Launch

    Entry = tuple[str, str, str]

_SHIM = "H"  # the protocol, and the path of the shim that may use this
_PERIOD = "T"  # from and until, in seconds since the epoch
_SET_VARIABLE = "e"
_WRITE = "w"  # a small file, unless it has that content already
_MESSAGE = "m"
_PROGRAM = "x"

_LARGEST = 1024 * 1024


def marked_use(binary: str, now: float) -> Entry:
    """Note today's use. The entry holds for as long as that note stays."""
    path, content = last_use.path_beside(binary), last_use.mark(binary, now)
    return (ABSENT, path, "") if content is None else (CONTENT, path, os.fsdecode(content))


def coming_use(binary: str, now: float) -> Entry:
    """For a call that has not happened yet: the launcher notes the use when it does."""
    return _WRITE, last_use.path_beside(binary), last_use.day_of(now)


def is_wanted(world: World) -> bool:
    """Not where each run has work for Python."""
    has_work = world.is_set("TENV_AUDIT_LOG") or settings.captures_output(world)
    return not has_work and not settings.switch(world, "TENV_NO_CACHE")


def save(start: Start, launch: Launch, use: Entry | None, now: float) -> None:
    """Any failure only costs speed."""
    world = launch.context.world
    try:
        # Our own code is among what the decision rests on.
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] == "tenv" and module.__file__:
                world.stamp(module.__file__, quick_import.statuses.get(module.__file__))
        world.stamp(launch.context.shims.manifest)
        world.variable("TZ")
        if not world.repeatable:
            return
        entries = [(_SHIM, PROTOCOL, start.shim), (_PERIOD, *_rest_of_the_day(now))]
        entries += [(what, subject, value) for (what, subject), value in world.record.items()]
        if use:
            entries.append(use)
        entries += [(_SET_VARIABLE, *pair) for pair in launch.variables.items()]
        entries += [(_MESSAGE, "", launch.stderr), (_PROGRAM, "", launch.program)]
        data = encode(entries)
        if len(data) <= _LARGEST and _is_private(os.path.dirname(start.slot)):
            files.remove(start.slot)  # ext4 flushes a file that is renamed over another
            files.replace(start.slot, data, 0o600, durable=False)
    except (OSError, ValueError):
        return


def encode(entries: list[Entry]) -> bytes:
    body = os.fsencode("\0".join(["\0".join(entry) for entry in entries]) + "\0")
    if body.count(0) != 3 * len(entries):
        raise ValueError("a field holds a NUL")
    return b"%b%010d" % (body, checksum(body))


def _rest_of_the_day(now: float) -> tuple[str, str]:
    """At midnight the last-use date is due again."""
    year, month, day = time.localtime(now)[:3]
    midnight = time.mktime((year, month, day + 1, 0, 0, 0, 0, 0, -1))
    return str(int(now) - 1), str(int(midnight))


def _is_private(directory: str) -> bool:
    """Make the directory, but never in another user's home, as `sudo` would have us do."""
    existing = directory
    while not os.path.exists(existing) and os.path.dirname(existing) != existing:
        existing = os.path.dirname(existing)
    status = os.stat(existing)
    if sys.platform == "win32" or status.st_uid != os.geteuid():
        return False
    if existing != directory:
        os.makedirs(directory, 0o700, exist_ok=True)
    return existing != directory or not status.st_mode & 0o077
