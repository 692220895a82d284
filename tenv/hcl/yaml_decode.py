"""`yamldecode`, with the meaning that Terragrunt gives to a scalar. Needs the full program."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

import yaml

from tenv.hcl.scanner import UnknownValueError
from tenv.hcl.values import HOLE, Incomplete, Table, number_or_unknown, string, table_of

_WORDS: dict[str, object] = {
    spelling: value
    for value, words in ((True, "y yes on true"), (False, "n no off false"), (None, "~ null"))
    for word in words.split()
    for spelling in (word, word.capitalize(), word.upper())
}
_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # Terragrunt's is a port of the first
_MOST_MERGED = 256  # each merge copies them
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_OTHER_NUMBER_OR_DATE = re.compile(
    r"[-+]?(0[xob][\w]*|[0-9_]*\.?[0-9_]*(e[-+]?[0-9]+)?)|[0-9]{4}-[0-9]{1,2}-[0-9].*",
    re.IGNORECASE,
)


@functools.lru_cache(maxsize=16)  # many units read one file
def decode(text: str) -> object:
    try:
        events = yaml.parse(text, _PARSER)
        documents = [
            _Reader(events).value(next(events))
            for event in events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
    except (yaml.YAMLError, ValueError):
        # The parser's own message quotes the line, which may hold a password.
        raise UnknownValueError("tenv cannot read its YAML") from None
    if len(documents) != 1:
        raise UnknownValueError("its YAML is not one document")
    return documents[0]


class _Reader:
    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events = events
        self._anchors: dict[str | None, object] = {}

    def value(self, event: yaml.Event) -> object:
        assert isinstance(event, yaml.NodeEvent)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise UnknownValueError("its YAML has an alias with no anchor")
            return self._anchors[event.anchor]
        if getattr(event, "tag", None):
            raise UnknownValueError("its YAML has a tag")
        self._anchors.pop(event.anchor, None)
        if isinstance(event, yaml.ScalarEvent):
            value = string(event.value) if event.style else _plain(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item) for item in self._children()]
        else:
            value = self._mapping()
        self._anchors[event.anchor] = value
        return value

    def _children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self) -> Table:
        members: dict[str, object] = {}
        for event in self._children():
            is_merge = isinstance(event, yaml.ScalarEvent) and event.value == "<<"
            key = "<<" if is_merge and not getattr(event, "style", None) else self._key(event)
            value = self.value(next(self._events))
            if key != "<<":
                members[key] = value
            elif isinstance(value, Table) and len(members) + len(value.members) <= _MOST_MERGED:
                members |= {name: value.get(name) for name in value.names()}
            else:
                raise UnknownValueError("its YAML has a merge that tenv does not read")
        return table_of(members)

    def _key(self, event: yaml.Event) -> str:
        key = self.value(event)
        if not isinstance(key, str | bool | int) or key == "<<":
            raise UnknownValueError("its YAML has a key that tenv does not read")
        return key if isinstance(key, str) else str(key).lower()


def _plain(text: str) -> object:
    if not text or text in _WORDS:
        return _WORDS.get(text)
    if text == "<<" or text.lower().lstrip("+-") in (".inf", ".nan"):
        raise UnknownValueError("its YAML has a value that tenv does not read")
    if _DECIMAL.fullmatch(text):
        return number_or_unknown(text)
    if _OTHER_NUMBER_OR_DATE.fullmatch(text):
        return Incomplete(HOLE, "its YAML has a number or a date that tenv does not read")
    return string(text)
