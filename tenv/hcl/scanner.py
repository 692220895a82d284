"""A tolerant scanner for the structure of HCL: blocks, attributes and where they end.

It takes linear time, never recurses, and reports no syntax error: those are the engine's.
"""

from __future__ import annotations

from tenv.formats.text import Origin

_QUOTE, _LESS, _BACKSLASH, _NEWLINE, _COMMA, _EQUALS, _OPEN = b'"<\\\n,={'
_NAME_BYTES = frozenset(
    b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-." + bytes(range(128, 256))
)
_LONGEST_MARKER = 128


def _marking(special: bytes) -> bytes:
    table = bytearray(256)
    for byte in special:
        table[byte] = 1
    return bytes(table)


# Translated through one of these, `find(1)` leaps to the next byte that matters, at C speed.
_IN_BLOCK = _marking(b'"#/<\\{}')
_IN_VALUE = _marking(b'"#/<\\{}[](),\n')
_IN_STRING = _marking(b'"\\{\n')


class Attribute:
    __slots__ = ("name", "origin", "source")

    def __init__(self, name: str, origin: Origin, source: object) -> None:
        self.name = name
        self.origin = origin
        self.source = source  # an expression's bytes, or a value from JSON

    def literal(self) -> str | None:
        """The value where it is a plain string, as it nearly always is."""
        source = self.source
        if isinstance(source, bytes) and len(source) > 1 and source[0] == source[-1] == _QUOTE:
            text = source[1:-1].decode("utf-8", "replace")
            return None if '"' in text or "\\" in text or "{" in text else text
        return source if isinstance(source, str) and "{" not in source else None


class UnknownValueError(Exception):
    """An expression is beyond what tenv evaluates. The message says what in it."""

    def about(self, attribute: Attribute) -> str:
        return f"{attribute.name} at {attribute.origin} could not be evaluated ({self})"


class Body:
    """A file, or the inside of a block."""

    label = ""
    is_unreadable = False  # JSON, unlike the native syntax, cannot be read in part
    origin: Origin
    span = (0, 0)  # in the native syntax: from after a block's `{` to after its `}`

    def blocks(self, name: str, *, labelled: bool = False) -> list[Body]:
        raise NotImplementedError

    def attributes(self, name: str | None = None) -> list[Attribute]:
        raise NotImplementedError

    def names(self) -> list[str]:
        """Those of its blocks and attributes."""
        raise NotImplementedError

    def attribute(self, name: str) -> Attribute | None:
        return next(iter(self.attributes(name)), None)


def parse(path: str, data: bytes, until: int | None = None, first_line: int = 1) -> Body:
    """Scan UTF-8 text. No top-level item that starts after `until` is looked at."""
    end = len(data) if until is None else min(until + 1, len(data))
    return _NativeBody(_Scanner(data), Origin(path, first_line), 0, end)


class _NativeBody(Body):
    def __init__(self, scanner: _Scanner, origin: Origin, start: int, end: int) -> None:
        self.origin = origin
        self._scanner = scanner
        self.span = (start, end)
        self._items: list[tuple[bytes, bytes, int, int, int, bool]] | None = None

    def _named(self, name: str | None) -> list[tuple[bytes, bytes, int, int, int, bool]]:
        if self._items is None:
            self._items = self._scanner.items(*self.span, self.origin.line)
        wanted = name and name.encode()
        return [item for item in self._items if wanted in (None, item[0])]

    def names(self) -> list[str]:
        return [item[0].decode("utf-8", "replace") for item in self._named(None)]

    def blocks(self, name: str, *, labelled: bool = False) -> list[Body]:
        found: list[Body] = []
        for _, label, line, start, end, _ in self._named(name):
            # Terraform 0.11 also wrote blocks as `name = { ... }`.
            if self._scanner.data[start : start + 1] == b"{":
                body = _NativeBody(self._scanner, Origin(self.origin.name, line), start + 1, end)
                body.label = label.decode("utf-8", "replace")
                found.append(body)
        return found

    def attributes(self, name: str | None = None) -> list[Attribute]:
        return [
            Attribute(
                key.decode("utf-8", "replace"),
                Origin(self.origin.name, line),
                self._scanner.data[start:end].rstrip(),
            )
            for key, _, line, start, end, is_block in self._named(name)
            if not is_block
        ]


class _Scanner:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self._in_block = data.translate(_IN_BLOCK)
        self._in_value = data.translate(_IN_VALUE)
        self._in_string = data.translate(_IN_STRING)

    def items(self, at: int, end: int, line: int) -> list[tuple[bytes, bytes, int, int, int, bool]]:
        """Each item of a body: name, first label, line, its value's span, and if it is a block."""
        data, size = self.data, len(self.data)
        found = []
        words: list[bytes] = []
        counted = at
        while at < size and (words or at < end):
            byte = data[at]
            if byte in b" \t\r\n":
                at += 1
            elif byte == _OPEN or byte == _EQUALS:
                is_block = byte == _OPEN
                start = at if is_block else self._after_blanks(at + 1)
                at = self._skip(start + 1, 1) if is_block else self._skip(start, 0)
                if words:
                    line += data.count(b"\n", counted, start)
                    counted = start
                    label = words[1] if len(words) > 1 else b""
                    found.append((words[0], label, line, start, at, is_block))
                    words = []
            elif byte == _QUOTE or byte in _NAME_BYTES:
                start = at
                at = self._skip(at + 1, 1, True) if byte == _QUOTE else self._after_name(at)
                words.append(data[start:at].strip(b'"'))
                after = self._after_blanks(at)
                if data[after : after + 1] in (b"\n", b"\r") and not self._opens_next(after):
                    words = []  # a stray word must not become the next item's name
            elif (after := self._after_comment(at)) > at:
                at = after
            else:
                words = []
                at += 1
        return found

    def _opens_next(self, at: int) -> bool:
        return self.data[at : at + 64].lstrip().startswith(b"{")

    def _after_name(self, at: int) -> int:
        data, size = self.data, len(self.data)
        while at < size and data[at] in _NAME_BYTES:
            at += 1
        return at

    def _after_blanks(self, at: int) -> int:
        data = self.data
        while True:
            if data[at : at + 1] in (b" ", b"\t"):
                at += 1
            elif data.startswith(b"/*", at):
                at = self._after_comment(at)
            else:
                return at

    def _after_comment(self, at: int) -> int:
        """Where a comment that starts here ends, before its newline; `at` where none starts."""
        data = self.data
        if data.startswith((b"#", b"//"), at):
            end = data.find(b"\n", at)
            return len(data) if end < 0 else end
        if data.startswith(b"/*", at):
            end = data.find(b"*/", at + 2)
            return len(data) if end < 0 else end + 2
        return at

    def _after_heredoc(self, at: int) -> int:
        data = self.data
        opener, newline, _ = data[at : at + _LONGEST_MARKER].partition(b"\n")
        marker = opener[2:].removeprefix(b"-").rstrip()
        if not (opener.startswith(b"<<") and newline and marker and _NAME_BYTES.issuperset(marker)):
            return at + 1
        end = at + len(opener)
        while (found := data.find(marker, end)) >= 0:
            start = data.rfind(b"\n", end, found) + 1
            end = data.find(b"\n", found)
            if end < 0:
                break
            if data[start:end].strip() == marker:
                return end
        return len(data)

    def _skip(self, at: int, depth: int, in_string: bool = False) -> int:
        """Pass the rest of a block or string (depth 1), or an attribute's value (depth 0)."""
        data = self.data
        is_value = depth == 0
        in_code = (self._in_value if is_value else self._in_block).find
        in_text = self._in_string.find
        resumes: list[int] = []  # the depths at which an interpolation returns to its string
        while (at := in_text(1, at) if in_string else in_code(1, at)) >= 0:
            byte = data[at]
            at += 1
            if byte == _BACKSLASH:
                at += 1
            elif in_string:
                if byte != _OPEN:  # the closing quote, or the line's end where that is missing
                    in_string = False
                    depth -= 1
                    at -= byte == _NEWLINE
                    if not depth and not is_value:
                        return at
                elif data[at - 2] in b"$%" and data[at - 3] != data[at - 2]:
                    in_string = False
                    resumes.append(depth)
                    depth += 1
            elif byte == _QUOTE:
                in_string = True
                depth += 1
            elif byte in b"{[(":
                depth += 1
            elif byte in b"}])":
                if not depth:
                    return at - 1
                depth -= 1
                if resumes and resumes[-1] == depth:
                    resumes.pop()
                    in_string = True
                elif not depth and not is_value:
                    return at
            elif byte == _LESS:
                at = self._after_heredoc(at - 1)
            elif byte == _NEWLINE or byte == _COMMA:
                if not depth:
                    return at - 1
            elif not depth and data.startswith((b"#", b"//"), at - 1):
                return at - 1
            else:
                at = max(at, self._after_comment(at - 1))
        return len(data)
