"""Files as people save them, and places within them."""

from __future__ import annotations

import os

from tenv.errors import TenvError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_UTF8_BOM = b"\xef\xbb\xbf"
_WIDE_BOMS = (
    (b"\xff\xfe\0\0", "utf-32-le"),
    (b"\0\0\xfe\xff", "utf-32-be"),
    (b"\xff\xfe", "utf-16-le"),
    (b"\xfe\xff", "utf-16-be"),
)


class Origin:
    """Where something was said: a file and line, or the name of a variable or flag."""

    __slots__ = ("line", "name")

    def __init__(self, name: str, line: int = 0) -> None:
        self.name = name
        self.line = line

    @property
    def is_file(self) -> bool:
        return os.path.isabs(self.name)

    def __str__(self) -> str:
        return f"{self.name}:{self.line}" if self.line else self.name


def encoding_of(data: bytes) -> str:
    start = data[:2]
    if start.isascii() and b"\0" not in start:
        return "utf-8"
    for mark, encoding in _WIDE_BOMS:
        if data.startswith(mark):
            return encoding
    if len(start) == 2 and start.count(0) == 1:
        return "utf-16-le" if start[0] else "utf-16-be"
    return "utf-8"


def as_utf8(data: bytes) -> bytes:
    encoding = encoding_of(data)
    if encoding != "utf-8":
        data = data.decode(encoding, "replace").encode()
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    return data.removeprefix(_UTF8_BOM)


def decode(data: bytes) -> str:
    """Text with plain line ends. Bytes of another encoding, as in old comments, do no harm."""
    text = as_utf8(data).decode("utf-8", "replace").removesuffix("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def line_of(text: str, *words: str) -> int:
    """The line where the last word stands, each being sought after the one before.

    For TOML, whose parser gives no positions.
    """
    lines = [line.partition("#")[0] for line in text.split("\n")]
    number = column = 0
    for word in words:
        for index in range(number, len(lines)):
            found = _find_word(lines[index], word, column if index == number else 0)
            if found >= 0:
                number, column = index, found + len(word)
                break
    return number + 1


def _find_word(line: str, word: str, start: int) -> int:
    while word and (found := line.find(word, start)) >= 0:
        start = found + len(word)
        neighbours = line[max(found - 1, 0) : found] + line[start : start + 1]
        if not any(char.isalnum() or char in "-_/" for char in neighbours):
            return found
    return -1


def parse_toml(text: str, path: str, next_step: str = "correct it") -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        problem, _, place = str(error).partition(" (at line ")
        line = int(place.partition(",")[0]) if place else text.rstrip().count("\n") + 1
        raise FileError(Origin(path, line), f"not valid TOML ({problem})", next_step) from None


def check_format(found: object, supported: int, origin: Origin) -> None:
    if type(found) is not int or found < 1:
        raise FileError(origin, "the format number is missing or wrong", "restore the file")
    if found > supported:
        raise FileError(origin, f"format {found} is newer than this tenv reads", "upgrade tenv")


class FileError(TenvError):
    """A fault at one place in a file."""

    def __init__(self, origin: Origin, problem: str, next_step: str) -> None:
        super().__init__(f"{origin}: {problem}", next_step)
        self.origin = origin
