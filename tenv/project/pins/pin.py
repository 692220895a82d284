"""A pin, and the plainest file that holds one."""

from __future__ import annotations

from tenv.errors import TenvError
from tenv.formats.text import FileError, Origin
from tenv.request import Request

_BLANK = " \t\f\v\xa0\u200b\ufeff"
_QUOTES = ('""', "''", "\u201c\u201d", "\u2018\u2019")


class Pin:
    """A request as written. A faulty one fails only when it is the one that counts."""

    is_malformed = False  # its fault is one that asdf and mise pass over in silence
    depends_on_start = False  # mise's files in a directory below can change it
    variable = ""  # the one of mise's `vars` that holds the whole text

    def __init__(self, text: str, origin: Origin, fault: TenvError | None = None) -> None:
        self.text = text
        self.origin = origin
        self.fault = fault

    @staticmethod
    def failed(fault: TenvError, path: str, *, is_malformed: bool = False) -> Pin:
        pin = Pin("", fault.origin if isinstance(fault, FileError) else Origin(path, 1), fault)
        pin.is_malformed = is_malformed
        return pin

    def request(self) -> Request:
        if self.fault:
            raise self.fault
        try:
            return Request(self.text)
        except TenvError as error:
            raise FileError(self.origin, error.problem, error.next_step) from None

    @property
    def is_range(self) -> bool:
        try:
            request = self.request()
        except TenvError:
            return False
        return not (request.exact or request.is_system)

    def narrows(self, other: Pin) -> bool:
        """Whether this is one version, and the other a range that holds it."""
        try:
            version = self.request().exact
            return bool(version and other.is_range and other.request().filter([version]))
        except TenvError:
            return False


def parse_plain(path: str, text: str) -> Pin:
    pins = [Pin(unquoted(line), origin) for origin, line in lines(path, text)]
    if pins:
        return only(pins)
    fault = FileError(Origin(path, 1), "the file names no version", "write one, or delete it")
    return Pin.failed(fault, path)


def lines(path: str, text: str) -> list[tuple[Origin, str]]:
    """The lines that say something, without their comments."""
    stripped = (line.partition("#")[0].strip(_BLANK) for line in text.split("\n"))
    return [(Origin(path, number), line) for number, line in enumerate(stripped, 1) if line]


def unquoted(text: str) -> str:
    return text[1:-1].strip() if len(text) > 1 and text[0] + text[-1] in _QUOTES else text


def only(pins: list[Pin]) -> Pin:
    """What one file says of one tool, which may be said twice but not in two ways."""
    for pin in pins[1:]:
        if pin.text != pins[0].text:
            problem = f"a second version follows '{pins[0].text[:40]}'"
            return Pin(pin.text, pin.origin, FileError(pin.origin, problem, "keep one of them"))
    return pins[0]


def toml_string(value: object, origin: Origin) -> str:
    if not isinstance(value, str):  # as a number, 1.10 would be 1.1
        raise FileError(origin, "the version is not a string", 'write it in quotes, as "1.9.8"')
    return value
