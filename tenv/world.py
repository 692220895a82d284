"""The one way for the resolver to read anything, which records all that it looked at.

`tenv why` prints the record. The native launcher checks it again to learn whether a saved
decision still holds, so each letter below has a twin in shims/native/checks.c.
"""

from __future__ import annotations

import os
import stat
import sys
import time

from tenv import limits
from tenv.errors import NeedsFullProgram, TenvError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Mapping, Sequence
    from typing import Any, TypeVar

    T = TypeVar("T")

VARIABLE = "V"  # its value, "" where unset
VARIABLE_IS_SET = "S"
VARIABLE_CONTAINS = "G"  # the subject is its name, "=" and the text
VARIABLE_IS_ABSENT = "U"  # not even empty
ARGUMENT = "A"  # "=" and the argument at an index, "" where there is none
ARGUMENT_IS_OPTION = "O"
ARGUMENTS_WITH_PREFIX = "P"  # how many there are
ARGUMENT_POSITION = "I"  # of the first that is exactly so, "" where none is
ARGUMENTS_START_WITH = "M"  # one of these phrases, at an index: "INDEX:plan|state list"
ARGUMENT_IS_PATH = "J"  # whether any from an index on is, in a directory: "INDEX:DIRECTORY"
WORKING_DIRECTORY = "W"
REAL_PATH = "R"
ABSENT = "N"
KIND = "K"
FILE = "F"  # its stamp
FILE_CONTAINS = "Q"  # the subject is the text, "=" and the path
CHECKSUM = "Z"  # a small file's size and checksum
LISTING = "L"  # the suffixes, then the names that have one
DISCARDS_OUTPUT = "D"
USER = "Y"  # the real user's number

MISSING, DIRECTORY, PROGRAM, PLAIN_FILE, SPECIAL = "-dxf?"

_MODULUS = 4294967291
_READ_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_NOT_THERE = (FileNotFoundError, NotADirectoryError, PermissionError)

# A second write within a file system's clock tick leaves the timestamps as they were.
_FINE_TICK_NS = 50_000_000
_COARSE_TICK_NS = 2_100_000_000


class NotAFileError(TenvError):
    """Something other than a regular file stands where one is read."""


class World:
    """A snapshot: make a new one to see later changes."""

    def __init__(
        self,
        environ: Mapping[str, str] | None = None,
        arguments: Sequence[str] = (),
        directory: str = "",
    ) -> None:
        """`directory` is the working one, for a call that is still to come."""
        self.environ = os.environ if environ is None else environ
        self.arguments = arguments
        self.record: dict[tuple[str, str], str] = {}
        self.record_of_call: dict[tuple[str, str], str] = {}  # what `suppose` may start afresh
        self.repeatable = True  # whether an unchanged record proves an unchanged answer
        self.personal = True  # whether the user's own files and this machine count
        self.settled_ns = 0  # from when all the files that were read are old enough to trust
        self._started_ns = time.time_ns()
        self._memo: dict[Hashable, Any] = {}
        self._remembering = 0
        self._directory = directory
        self._supposed: Mapping[str, bytes] = {}

    def suppose(self, arguments: Sequence[str], files: Mapping[str, bytes]) -> None:
        """Go on as a call that may follow, once these files have such content.

        All that was read stays known, and in the record. A wrong supposition is harmless, since
        it is recorded and checked like anything that was seen.
        """
        self.arguments, self._supposed, self.record_of_call = arguments, files, {}

    def _note(self, what: str, subject: str, value: str) -> str:
        if self.record.setdefault((what, subject), value) != value:
            self.repeatable = False
        return value

    def _note_of_call(self, what: str, subject: str, value: str) -> str:
        """A result that is remembered outlasts the call, so what it rests on must too."""
        if self._remembering:
            return self._note(what, subject, value)
        if self.record_of_call.setdefault((what, subject), value) != value:
            self.repeatable = False
        return value

    def once(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """`function(world, *arguments)`, worked out one time for this world."""
        key = (function, *arguments)
        if key not in self._memo:
            self._remembering += 1
            try:
                self._memo[key] = function(self, *arguments)
            finally:
                self._remembering -= 1
        result: T = self._memo[key]
        return result

    def variable(self, name: str) -> str:
        """For variables that are known to hold no secret: the record keeps the value."""
        return self._note(VARIABLE, name, self.environ.get(name, ""))

    def is_set(self, name: str) -> bool:
        return self._note(VARIABLE_IS_SET, name, "1" if self.environ.get(name) else "0") == "1"

    def private_variable(self, name: str) -> str:
        """For a variable that a project names: it may be a secret, so nothing is saved."""
        if self.is_set(name):
            self.repeatable = False
        return self.environ.get(name, "")

    def variable_contains(self, name: str, text: str) -> bool:
        """Lets a reader leave a private variable unread where it cannot matter."""
        if not self.is_set(name):
            return False
        found = text in self.environ[name]
        self._note(VARIABLE_CONTAINS, f"{name}={text}", str(int(found)))
        return found

    def is_absent(self, name: str) -> bool:
        """For the rare reader to which an empty variable is not an unset one."""
        return self._note(VARIABLE_IS_ABSENT, name, str(int(name not in self.environ))) == "1"

    def argument(self, index: int) -> str | None:
        found = self.arguments[index] if index < len(self.arguments) else None
        self._note_of_call(ARGUMENT, str(index), "" if found is None else f"={found}")
        return found

    def argument_is_option(self, index: int) -> bool:
        """An empty argument counts, since the engines pass over it too."""
        found = index < len(self.arguments) and self.arguments[index][:1] in ("-", "")
        self._note_of_call(ARGUMENT_IS_OPTION, str(index), str(int(found)))
        return found

    def arguments_with(self, prefix: str) -> list[int]:
        """The indexes of the arguments that start so. Other arguments stay out of the record."""
        found = [index for index, text in enumerate(self.arguments) if text.startswith(prefix)]
        self._note_of_call(ARGUMENTS_WITH_PREFIX, prefix, str(len(found)))
        for index in found:
            self.argument(index)
        return found

    def count_arguments(self) -> int:
        return int(self._note_of_call(ARGUMENTS_WITH_PREFIX, "", str(len(self.arguments))))

    def position_of(self, word: str) -> int | None:
        found = self.arguments.index(word) if word in self.arguments else None
        self._note_of_call(ARGUMENT_POSITION, word, "" if found is None else str(found))
        return found

    def arguments_start_with(self, index: int, phrases: tuple[str, ...]) -> bool:
        """Whether one of these, of one word or two, stands there. Which one is not recorded."""
        first, second, *_ = *self.arguments[index : index + 2], "", ""
        found = " " not in first and (first in phrases or f"{first} {second}" in phrases)
        self._note_of_call(ARGUMENTS_START_WITH, f"{index}:{'|'.join(phrases)}", str(int(found)))
        return found

    def has_path_argument(self, start: int, directory: str) -> bool:
        """Whether any argument from that index on names something there. None is recorded."""
        paths = (os.path.join(directory, word) for word in self.arguments[start:] if word)
        found = any(map(os.path.lexists, paths))
        self._note_of_call(ARGUMENT_IS_PATH, f"{start}:{directory}", str(int(found)))
        return found

    def user(self) -> int:
        number = 0
        if sys.platform != "win32":
            number = os.getuid()
        return int(self._note(USER, "", str(number)))

    def discards_output(self) -> bool:
        try:
            output = os.fstat(1)
            if sys.platform == "win32":  # of its devices, only a console has a size
                found = stat.S_ISCHR(output.st_mode) and not _is_console(1)
            else:
                null = os.stat(os.devnull)
                found = stat.S_ISCHR(output.st_mode) and output.st_rdev == null.st_rdev
        except OSError:
            found = False
        found = found and not self._directory  # the output of a call to come is not ours
        self._note_of_call(DISCARDS_OUTPUT, "", str(int(found)))
        return found

    def working_directory(self) -> str:
        try:
            path = self._directory or os.getcwd()
            if sys.platform == "win32":  # which keeps links, short names and case as typed
                path = os.path.realpath(path)
            return self._note(WORKING_DIRECTORY, "", path)
        except OSError:
            raise TenvError("the working directory is gone", "change to one that exists") from None

    def real_path(self, path: str) -> str:
        """The absolute path without links. One that does not exist is only tidied."""
        if not os.path.isabs(path):
            path = os.path.join(self.working_directory(), path)
        if path == self.record.get((WORKING_DIRECTORY, "")):
            return path
        found = self.record.get((REAL_PATH, path))
        if found is None:
            try:
                found = os.path.realpath(path, strict=True)
            except (OSError, ValueError):
                found = ""
        return self._note(REAL_PATH, path, found) or os.path.normpath(path)

    def kind(self, path: str) -> str:
        try:
            mode = os.stat(path).st_mode
        except (OSError, ValueError):
            # Most of a fleet's record would be these, and only a user's call is ever repeated.
            return self._note(KIND, path, MISSING) if self.personal else MISSING
        if stat.S_ISREG(mode):
            runs = mode & 0o111 or os.name == "nt"
            return self._note(KIND, path, PROGRAM if runs else PLAIN_FILE)
        return self._note(KIND, path, DIRECTORY if stat.S_ISDIR(mode) else SPECIAL)

    def is_file(self, path: str) -> bool:
        return self.kind(path) in (PLAIN_FILE, PROGRAM)

    def names(self, directory: str, suffixes: tuple[str, ...] = ("",)) -> list[str]:
        """The sorted names with one of the suffixes. Other files may come and go unnoticed."""
        try:
            names = sorted([name for name in os.listdir(directory) if name.endswith(suffixes)])
        except (FileNotFoundError, NotADirectoryError, ValueError):
            self.kind(directory)
            return []
        except OSError as error:
            raise _unreadable(directory, error) from None
        self._note(LISTING, f"{'|'.join(suffixes)}:{directory}", "/".join(names))
        return names

    def stamp(self, path: str, status: os.stat_result | None = None) -> os.stat_result:
        """Record a file's identity, so that any later change to it shows."""
        status = status or os.stat(path)
        changed = status.st_ctime_ns
        tick = _FINE_TICK_NS if changed % 10_000_000 else _COARSE_TICK_NS
        self.settled_ns = max(self.settled_ns, changed + tick)
        if changed + tick > self._started_ns:
            self.repeatable = False
        stamp = f"{status.st_dev} {status.st_ino} {status.st_size} {status.st_mtime_ns} {changed}"
        self._note(FILE, path, stamp)
        return status

    def note_bytes(self, path: str, data: bytes) -> None:
        """In place of a stamp, for a file that is often written again with the same bytes."""
        self._note(CHECKSUM, path, f"{len(data)} {checksum(data)}")

    def read(self, path: str, limit: int = limits.PROJECT_FILE_BYTES) -> bytes | None:
        """A file's bytes, or None where nothing has that name."""
        if path in self._supposed:
            raise NeedsFullProgram
        try:
            os.lstat(path)
        except (*_NOT_THERE, ValueError):
            self._note(ABSENT, path, "")
            return None
        except OSError as error:
            raise _unreadable(path, error) from None
        return self.read_existing(path, limit)

    def file_contains(self, path: str, text: str) -> bool:
        """Where that is all that matters, the file may come, go and change unnoticed."""
        data = self._supposed.get(path) or self.once(_read_aside, path)
        found = text.encode() in data
        self._note_of_call(FILE_CONTAINS, f"{text}={path}", str(int(found)))
        return found

    def read_existing(self, path: str, limit: int = limits.PROJECT_FILE_BYTES) -> bytes:
        try:
            return self._read_regular(path, limit)
        except TenvError:
            self.repeatable = False  # a caller may go on, and the record cannot show the mend
            raise

    def _read_regular(self, path: str, limit: int) -> bytes:
        try:
            descriptor = os.open(path, _READ_FLAGS)
        except OSError as error:
            if self.is_file(path):
                raise _unreadable(path, error) from None
            raise self._not_a_file(path) from None
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise self._not_a_file(path)
            if status.st_size > limit:
                raise TenvError(
                    f"{path} is larger than {limits.in_mib(limit)}", "shorten or split the file"
                )
            self.stamp(path, status)
            data = os.read(descriptor, status.st_size)
            while len(data) < status.st_size and (more := os.read(descriptor, limits.MIB)):
                data += more
            return data
        except OSError as error:
            raise _unreadable(path, error) from None
        finally:
            os.close(descriptor)

    def _not_a_file(self, path: str) -> NotAFileError:
        found = {DIRECTORY: "a directory", MISSING: "a link that loops or leads nowhere"}
        what = found.get(self.kind(path), "a pipe, socket or device")
        return NotAFileError(f"{path} is {what}", "replace it with a regular file, or remove it")


def _read_aside(world: World, path: str) -> bytes:
    try:
        return World(world.environ).read(path, limits.PIN_FILE_BYTES) or b""
    except TenvError:
        world.repeatable = False
        raise


def checksum(data: bytes) -> int:
    return int.from_bytes(data, "big") % _MODULUS


def _is_console(descriptor: int) -> bool:
    try:
        return bool(os.get_terminal_size(descriptor))
    except OSError:
        return False


def _unreadable(path: str, error: OSError) -> TenvError:
    return TenvError(f"cannot read {path} ({error.strerror})", "check the path and its permissions")
