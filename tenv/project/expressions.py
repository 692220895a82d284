"""A small, safe subset of HCL's expressions. Nothing is run.

An expression is parsed into thunks, so a part that is not needed can be beyond the subset.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NoReturn

from tenv import limits
from tenv.project.hcl import Attribute, UnknownValueError

Thunk = Callable[[], object]

_BLANKS = re.compile(r"(?:\s+|#[^\n]*|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_NAME = re.compile(r"[^\W\d][\w-]*")
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")
_HEREDOC = re.compile(r"<<-?([\w-]++)\r?\n(.*?)^[ \t]*+\1[ \t\r]*+$", re.DOTALL | re.MULTILINE)
_ESCAPE = re.compile(r'\\(?:[nrt"\\]|u[0-9a-fA-F]{4})')
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}
_KEYWORDS = {"true": True, "false": False, "null": None}


class Number(str):
    """A number as it was written. It equals no string."""

    __slots__ = ()


class Table:
    """An object whose members are worked out when they are asked for."""

    def __init__(self, members: dict[str, Thunk]) -> None:
        self._members = members
        self._values: dict[str, object] = {}
        self._open: set[str] = set()

    def get(self, name: str) -> object:
        if name not in self._values:
            if name not in self._members:
                raise UnknownValueError(f"it uses '{name}', which tenv cannot see")
            if name in self._open:
                raise UnknownValueError(f"'{name}' refers to itself")
            self._open.add(name)
            try:
                self._values[name] = self._members[name]()
            finally:
                self._open.discard(name)
        return self._values[name]


class Scope:
    """The names and functions that expressions can use: here, none."""

    def name(self, name: str) -> object:
        raise UnknownValueError(f"it uses '{name}', which tenv cannot see")

    def call(self, function: str, arguments: list[Thunk]) -> object:
        raise UnknownValueError(f"it calls {function}(), which tenv does not run")

    def value(self, attribute: Attribute) -> object:
        try:
            if isinstance(attribute.source, bytes):
                return _Parser(attribute.source.decode("utf-8", "replace"), self).whole()()
            return self._from_json(attribute.source)
        except RecursionError:
            raise UnknownValueError("it is nested too deeply") from None
        except ValueError:
            raise UnknownValueError("it holds a character that no name or path can") from None

    def text(self, attribute: Attribute) -> str | None:
        value = self.value(attribute)
        return None if value is None else as_text(value)

    def _from_json(self, value: object) -> object:
        if isinstance(value, str):
            return _Parser(value, self).template(quoted=False)()
        if type(value) is list:
            return [self._from_json(each) for each in value]
        if isinstance(value, list):
            return Table({key: self._later(each) for key, each, _ in value})
        return Number(value) if type(value) is int else value

    def _later(self, value: object) -> Thunk:
        return lambda: self._from_json(value)


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        raise UnknownValueError("it is not a string")
    return str(value)


def _constant(value: object) -> Thunk:
    return lambda: value


def _member(container: Thunk, key: Thunk) -> Thunk:
    def evaluate() -> object:
        value, name = container(), as_text(key())
        if isinstance(value, Table):
            return value.get(name)
        if isinstance(value, list) and name in map(str, range(len(value))):
            return value[int(name)]
        raise UnknownValueError(f"it has no member '{name}'")

    return evaluate


def bounded(text: str) -> str:
    if len(text) > limits.EXPRESSION_CHARACTERS:
        raise UnknownValueError("its value is too long")
    return text


def _joined(parts: list[Thunk]) -> str:
    text = ""
    for part in parts:
        text = bounded(text + as_text(part()))
    return text


def _equal(left: object, right: object) -> bool:
    if any(isinstance(side, Table | list | Number) for side in (left, right)):
        raise UnknownValueError("it compares more than strings")
    return left == right


def _chosen(condition: object, then: Thunk, otherwise: Thunk) -> object:
    if not isinstance(condition, bool):
        raise UnknownValueError("its condition is not true or false")
    return then() if condition else otherwise()


class _Parser:
    def __init__(self, text: str, scope: Scope) -> None:
        if len(text) > limits.EXPRESSION_CHARACTERS:
            raise UnknownValueError("it is too long")
        self._text = text
        self._scope = scope
        self._at = 0
        self._depth = 0

    def whole(self) -> Thunk:
        thunk = self._expression()
        self._match(_BLANKS)
        return thunk if self._at == len(self._text) else self._give_up()

    def template(self, *, quoted: bool) -> Thunk:
        parts: list[Thunk] = []
        while not (self._take_here('"') if quoted else self._at == len(self._text)):
            if self._take_here("$${") or self._take_here("%%{"):
                parts.append(_constant(self._text[self._at - 2 : self._at]))
            elif self._take_here("${"):
                parts.append(self._expression())
                self._expect("}")
            elif quoted and (escape := self._match(_ESCAPE)):
                code = escape[0][1:]
                parts.append(_constant(_ESCAPED.get(code) or chr(int(code[1:], 16))))
            elif self._at == len(self._text) or self._text.startswith("%{", self._at):
                self._give_up()
            else:
                parts.append(_constant(self._text[self._at]))
                self._at += 1
        return parts[0] if len(parts) == 1 else lambda: _joined(parts)

    def _give_up(self) -> NoReturn:
        raise UnknownValueError("it uses syntax that tenv does not evaluate")

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found

    def _take_here(self, token: str) -> bool:
        found = self._text.startswith(token, self._at)
        self._at += len(token) * found
        return found

    def _take(self, token: str) -> bool:
        self._match(_BLANKS)
        return self._take_here(token)

    def _expect(self, token: str) -> None:
        if not self._take(token):
            self._give_up()

    def _expression(self) -> Thunk:
        self._depth += 1
        if self._depth > limits.EXPRESSION_DEPTH:
            raise UnknownValueError("it is nested too deeply")
        try:
            condition = self._comparison()
            if not self._take("?"):
                return condition
            then = self._expression()
            self._expect(":")
            otherwise = self._expression()
            return lambda: _chosen(condition(), then, otherwise)
        finally:
            self._depth -= 1

    def _comparison(self) -> Thunk:
        left = self._traversal()
        same = self._take("==")
        if not same and not self._take("!="):
            return left
        right = self._traversal()
        return lambda: _equal(left(), right()) == same

    def _traversal(self) -> Thunk:
        thunk = self._term()
        while True:
            if self._take_here("."):
                thunk = _member(thunk, _constant((self._match(_NAME) or self._give_up())[0]))
            elif self._take_here("["):
                thunk = _member(thunk, self._expression())
                self._expect("]")
            else:
                return thunk

    def _term(self) -> Thunk:
        if self._take('"'):
            return self.template(quoted=True)
        if self._take("("):
            inner = self._expression()
            self._expect(")")
            return inner
        if self._take("["):
            items = self._list("]")
            return lambda: [item() for item in items]
        if self._take("{"):
            return _constant(self._object())
        if heredoc := self._match(_HEREDOC):
            return _Parser(heredoc[2], self._scope).template(quoted=False)
        if number := self._match(_NUMBER):
            return _constant(Number(number[0]))
        name = (self._match(_NAME) or self._give_up())[0]
        if self._take_here("("):
            arguments = self._list(")")
            return lambda: self._scope.call(name, arguments)
        return _constant(_KEYWORDS[name]) if name in _KEYWORDS else lambda: self._scope.name(name)

    def _list(self, closer: str) -> list[Thunk]:
        items = []
        while not self._take(closer):
            items.append(self._expression())
            if not self._take(","):
                self._expect(closer)
                break
        return items

    def _object(self) -> Table:
        members = {}
        while not self._take("}"):
            name = self._match(_NAME)
            key = name[0] if name else as_text(self._term()())
            if not self._take("="):
                self._expect(":")
            members[key] = self._expression()
            self._take(",")
        return Table(members)
