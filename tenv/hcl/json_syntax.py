"""HCL's JSON syntax, behind the same Body as the native one; `jsondecode` and `jsonencode`."""

from __future__ import annotations

import json
import re

from tenv.formats.text import Origin
from tenv.hcl.scanner import Attribute, Body, UnknownValueError
from tenv.hcl.values import EvaluationError, number_or_unknown, string, table_of

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"(\s*+:)?')
_GO_S_ESCAPES = {ord(char): f"\\u{ord(char):04x}" for char in "<>&\u2028\u2029"}


class JsonObject(list[tuple[str, object, int]]):
    """Keys, values and lines. Keys may repeat: that is one way to write several blocks."""


def _json_object(pairs: list[tuple[str, object]]) -> JsonObject:
    return JsonObject((key, value, 0) for key, value in pairs)


def parse(path: str, data: bytes) -> Body:
    text = data.decode("utf-8", "replace")
    try:
        value = json.loads(text, object_pairs_hook=_json_object, parse_float=number_or_unknown)
    except (ValueError, RecursionError) as error:
        body = _JsonBody(Origin(path, getattr(error, "lineno", 1)), None)
        body.is_unreadable = True
        return body
    _add_lines(value, text)
    return _JsonBody(Origin(path, 1), value)


def _add_lines(root: object, text: str) -> None:
    """Keys stand in the text in the order of a depth-first walk."""
    offsets = (match.start() for match in _STRING.finditer(text) if match[1])
    line, counted = 1, 0
    pending: list[tuple[object, int]] = [(root, 0)]
    while pending:
        container, index = pending.pop()
        if isinstance(container, list) and index < len(container):
            child = container[index]
            if isinstance(container, JsonObject):
                offset = next(offsets)
                line += text.count("\n", counted, offset)
                counted = offset
                container[index] = (child[0], child[1], line)
                child = child[1]
            pending += [(container, index + 1), (child, 0)]


def _objects(value: object) -> list[JsonObject]:
    if isinstance(value, JsonObject):
        return [value]
    return [each for each in value if isinstance(each, JsonObject)] if type(value) is list else []


class _JsonBody(Body):
    def __init__(self, origin: Origin, value: object, label: str = "") -> None:
        self.origin = origin
        self.label = label
        self._members = [member for each in _objects(value) for member in each]

    def blocks(self, name: str, *, labelled: bool = False) -> list[Body]:
        named = [("", value, line) for key, value, line in self._members if key == name]
        if labelled:
            named = [member for _, value, _ in named for each in _objects(value) for member in each]
        return [
            _JsonBody(Origin(self.origin.name, line), each, label)
            for label, value, line in named
            for each in _objects(value)
        ]

    def names(self) -> list[str]:
        return [key for key, _, _ in self._members]

    def attributes(self, name: str | None = None) -> list[Attribute]:
        return [
            Attribute(key, Origin(self.origin.name, line), value)
            for key, value, line in self._members
            if name in (None, key)
        ]


def decode(text: str) -> object:
    try:
        return _decoded(
            json.loads(
                text,
                object_pairs_hook=_json_object,
                parse_int=number_or_unknown,
                parse_float=number_or_unknown,
                parse_constant=_refuse_constant,
            )
        )
    except json.JSONDecodeError as error:
        is_certain = error.msg != "Extra data"  # Go overlooks some of it
        raise (EvaluationError if is_certain else UnknownValueError)("it is not JSON") from None


def _refuse_constant(_: str) -> None:
    raise EvaluationError("it is not JSON")


def _decoded(value: object) -> object:
    if isinstance(value, JsonObject):
        members = {string(key): _decoded(each) for key, each, _ in value}
        if len(members) < len(value):
            raise UnknownValueError("its JSON has one key twice")
        return table_of(members)
    if isinstance(value, list):
        return [_decoded(each) for each in value]
    return string(value) if isinstance(value, str) else value


def encode(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    if "\\b" in text or "\\f" in text:  # versions of Go differ on these
        raise UnknownValueError("it encodes an unusual character")
    return text.translate(_GO_S_ESCAPES)
