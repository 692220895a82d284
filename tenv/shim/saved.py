"""Saving a decision, with all that it rests on, for the native launcher to check and repeat.

The file is a run of entries, each three NUL-ended fields: a letter, a subject and a value.
Ten digits of checksum end it. shims/native/decision.c is the reader.
"""

from __future__ import annotations

import os
import sys
import time

from tenv import files, quick_import, settings
from tenv.shim.process import PROTOCOL
from tenv.store import last_use
from tenv.store.layout import Shims
from tenv.world import World, checksum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tenv.shim.launch import Launch

    Entry = tuple[str, str, str]

_SHIM = "H"  # the protocol, and the path of the shim that may use this
_PERIOD = "T"  # from and until, in seconds since the epoch
_ANSWER = "b"  # the checks from here to the program are this answer's alone
_APPEND = "a"  # to a log, with the time filled in
_SET_VARIABLE = "e"
_WRITE = "w"  # a small file, unless it has that content already
_MESSAGE = "m"
_PROGRAM = "x"

_LARGEST = 1024 * 1024
_SLOTS = 4096


def is_wanted(world: World) -> bool:
    """Not where each run has work for Python."""
    return not (settings.captures_output(world) or settings.switch(world, "TENV_NO_CACHE"))


class Decision:
    """The answers that one world gave. Each rests on all that had been read by then."""

    def __init__(self, shim: str, world: World) -> None:
        self._shim, self._world, self._now = shim, world, time.time()
        self._entries: list[Entry] = []
        self._shared = 0  # how much of the world's record is among them
        world.variable("TZ")

    def add(self, launch: Launch) -> None:
        """Unless the world has met something that its record cannot show."""
        world, actions = self._world, self._actions(launch)
        if not world.repeatable:
            return
        shared = list(world.record.items())[self._shared :]
        self._shared += len(shared)
        self._entries += [(*key, value) for key, value in shared]
        self._entries.append((_ANSWER, "", ""))
        self._entries += [(*key, value) for key, value in world.record_of_call.items()]
        self._entries += actions

    def _actions(self, launch: Launch) -> list[Entry]:
        found = []
        if launch.audit_log:
            from tenv.shim import audit

            found.append((_APPEND, launch.audit_log, audit.line_pattern(launch)))
        if launch.has_last_use:
            found.append((_WRITE, last_use.path_beside(launch.program), last_use.day_of(self._now)))
        found += [(_SET_VARIABLE, *pair) for pair in launch.variables.items()]
        return [*found, (_MESSAGE, "", launch.stderr), (_PROGRAM, "", launch.program)]

    def save(self, slot: str, second_slot: str = "") -> None:
        """Any failure only costs speed."""
        if not (self._entries and slot):
            return
        try:
            own = _own_files(self._shim)
            entries = [(_SHIM, PROTOCOL, self._shim), (_PERIOD, *_rest_of_the_day(self._now))]
            entries += [(*key, value) for key, value in own.record.items()]
            data = encode(entries + self._entries)
            if own.repeatable and len(data) <= _LARGEST and _is_private(os.path.dirname(slot)):
                files.remove(slot)  # ext4 flushes a file that is renamed over another
                files.replace(slot, data, 0o600, durable=False)
                if second_slot not in ("", slot):
                    files.remove(second_slot)
                    os.link(slot, second_slot)
        except (OSError, ValueError):
            return


def _own_files(shim: str) -> World:
    """Our own code is among what a decision rests on."""
    world = World({})
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "tenv" and module.__file__:
            world.stamp(module.__file__, quick_import.statuses.get(module.__file__))
    world.stamp(Shims.around(shim).manifest)
    return world


def slot_of(shim: str, directory: str, words: Sequence[str]) -> str:
    """As `find_slot` in shims/native/decision.c. An empty last word stands for any."""
    cache = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(cache):
        cache = os.path.join(os.environ.get("HOME", ""), ".cache")
    digest = 2166136261  # FNV-1a
    for byte in os.fsencode("\0".join([shim, directory, *words, ""])):
        digest = (digest ^ byte) * 16777619 & 0xFFFFFFFF
    name = f"{(digest ^ digest >> 16) % _SLOTS:03x}"
    return os.path.join(cache, "tenv", "decisions", name) if os.path.isabs(cache) else ""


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
