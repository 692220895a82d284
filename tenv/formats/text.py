"""Files as people save them, and places within them."""

from __future__ import annotations

import os
import sys

from tenv.errors import TenvError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BETWEEN_WORDS = dict.fromkeys(b"!\"$%&'()*+,.:;<=>?@[\\]^`{|}~", " ")


class Origin:
    """Where something was said: a file and line, or the name of a variable or flag."""

    __slots__ = ("line", "name")

    def __init__(self, name: str, line: int = 0) -> None:
        self.name = name
        self.line = line

    @property
    def is_file(self) -> bool:
        return os.path.isabs(self.name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Origin) and (self.name, self.line) == (other.name, other.line)

    def __hash__(self) -> int:
        return hash((self.name, self.line))

    def __str__(self) -> str:
        return f"{self.name}:{self.line}" if self.line else self.name


def encoding_of(data: bytes) -> str:
    if data[:2].isascii() and b"\0" not in data[:2]:  # spares the shim an import
        return "utf-8"
    import json

    return json.detect_encoding(data)


def as_utf8(data: bytes) -> bytes:
    encoding = encoding_of(data)
    if encoding != "utf-8":
        data = data.decode(encoding, "replace").encode()
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    return data


def decode(data: bytes) -> str:
    """Text with plain line ends. Bytes of another encoding, as in old comments, do no harm."""
    text = as_utf8(data).decode("utf-8", "replace").removesuffix("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n")


class _Index:
    """A text's lines without their comments, and the lines on which each word stands."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = [line.partition("#")[0] for line in text.split("\n")]
        self._numbers: dict[str, list[int]] = {}
        for number, line in enumerate(self.lines):
            for word in set(line.translate(_BETWEEN_WORDS).split()):
                self._numbers.setdefault(word, []).append(number)

    def candidates(self, phrase: str) -> list[int]:
        """The lines that hold the phrase's rarest word."""
        words = phrase.translate(_BETWEEN_WORDS).split()
        return min((self._numbers.get(word, []) for word in words), key=len, default=[])


_last_index = [_Index("")]  # callers ask about one text many times in a row


def line_of(text: str, *phrases: str) -> int:
    """The line where the last phrase stands, each being sought after the one before.

    For TOML, whose parser gives no positions.
    """
    index = _last_index[0]
    if index.text != text:
        index = _last_index[0] = _Index(text)
    number = column = 0
    for phrase in phrases:
        for candidate in index.candidates(phrase):
            if candidate < number:
                continue
            found = _find_word(index.lines[candidate], phrase, column if candidate == number else 0)
            if found >= 0:
                number, column = candidate, found + len(phrase)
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
    """TOML 1.1. Change nothing in the result: values that are written alike may be one object."""
    from tenv.formats import plain_toml

    table = plain_toml.read(text)
    if table is not None:
        return table
    if sys.flags.no_site and "tomli" not in sys.modules:
        _reach_libraries()
    import tomli

    try:
        return tomli.loads(text)
    except (ValueError, RecursionError) as error:
        problem, _, place = str(error).partition(" (at line ")
        line = int(place.partition(",")[0]) if place else text.rstrip().count("\n") + 1
        raise FileError(Origin(path, line), f"not valid TOML ({problem})", next_step) from None


def _reach_libraries() -> None:
    """Look where the full program does. To start that instead would double a shim's time."""
    import site

    site.main()
    sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(__file__))))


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
        self.fault = TenvError(problem, next_step)  # the same, without its place
