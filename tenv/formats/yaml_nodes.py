"""YAML as nodes, which keep their lines and leave `1.10` a string. Needs the full program.

PyYAML's own nodes take 300 bytes each, and a file can have one for every two of its bytes. So its
parser's events are kept in arrays, and a node is made only when a reader asks for it.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, overload

import yaml

from tenv.formats.text import FileError, Origin

_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULL_TAG = "tag:yaml.org,2002:null"
_NULLS = ("", "~", "null", "Null", "NULL")


class _Form(NamedTuple):
    """What many nodes have alike."""

    event: type
    tag: str
    style: str


class _Document:
    """Its nodes are numbered in the order of the text."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.forms: list[_Form] = []
        self.texts: list[str | None] = []
        self.lines, self.columns = array("I"), array("I")
        self.starts, self.ends = array("I"), array("I")
        self.after = array("I")  # the first node that is not inside it
        self.targets = array("I")  # for an alias the node with its anchor, and else its own number
        self._anchors: dict[str, int] = {}
        self._known_forms: dict[_Form, _Form] = {}

    def add(self, event: Any, events: Iterator[Any]) -> None:
        number, mark, form = len(self.forms), event.start_mark, _form_of(event)
        self.targets.append(self._target(event, number))
        self.forms.append(self._known_forms.setdefault(form, form))
        self.texts.append(event.value if form.event is yaml.ScalarEvent else None)
        self.lines.append(mark.line + 1)
        self.columns.append(mark.column)
        self.starts.append(mark.index)
        self.ends.append(0)
        self.after.append(0)
        if isinstance(event, yaml.CollectionStartEvent):
            event = self._add_children(events)
        self.ends[number], self.after[number] = event.end_mark.index, len(self.forms)

    def _add_children(self, events: Iterator[Any]) -> Any:
        """Returns the event that ends them."""
        while not isinstance(event := next(events), yaml.CollectionEndEvent):
            self.add(event, events)
        return event

    def _target(self, event: Any, number: int) -> int:
        is_alias = isinstance(event, yaml.AliasEvent)
        if event.anchor is None:
            return number
        if is_alias != (event.anchor in self._anchors):  # it is missing, or set twice
            raise yaml.MarkedYAMLError(problem_mark=event.start_mark)
        return self._anchors.setdefault(event.anchor, number)


def _form_of(event: Any) -> _Form:
    tag = getattr(event, "tag", None)
    tag = "" if tag in (None, "!") else tag
    if not isinstance(event, yaml.ScalarEvent):
        return _Form(type(event), tag, "flow" if getattr(event, "flow_style", False) else "")
    is_null = event.implicit[0] and event.value in _NULLS
    return _Form(yaml.ScalarEvent, tag or (_NULL_TAG if is_null else ""), event.style or "")


class Node(NamedTuple):
    """An alias is equal to the node with its anchor."""

    document: _Document
    number: int

    @property
    def path(self) -> str:
        return self.document.path

    @property
    def scalar(self) -> str | None:
        """None for a mapping or a list."""
        return self.document.texts[self.number]

    @property
    def tag(self) -> str:
        """Empty where none is written, but for a null."""
        return self.document.forms[self.number].tag

    @property
    def style(self) -> str:
        """A scalar's quote, `|` or `>`. For a collection in brackets it is `flow`."""
        return self.document.forms[self.number].style

    @property
    def line(self) -> int:
        return self.document.lines[self.number]

    @property
    def column(self) -> int:
        return self.document.columns[self.number]

    @property
    def start(self) -> int:
        """In the text."""
        return self.document.starts[self.number]

    @property
    def end(self) -> int:
        return self.document.ends[self.number]


class _Nodes(Sequence[Node]):
    def __init__(self, document: _Document, numbers: array[int]) -> None:
        self._document, self._numbers = document, numbers

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> Node: ...
    @overload
    def __getitem__(self, index: slice) -> _Nodes: ...
    def __getitem__(self, index: int | slice) -> Node | _Nodes:
        if isinstance(index, slice):
            return _Nodes(self._document, self._numbers[index])
        return Node(self._document, self._numbers[index])


def parse(text: str, path: str, *, last: bool = False) -> Node | None:
    """The file's first document, or its last."""
    node = None
    try:
        events = yaml.parse(text, _PARSER)
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = Node(_Document(path), 0)
                node.document.add(next(events), events)
            elif isinstance(event, yaml.DocumentEndEvent) and not last:
                break
    except (yaml.YAMLError, RecursionError) as error:
        # The parser's own message quotes the line, which may hold a password.
        mark = getattr(error, "problem_mark", None)
        origin = Origin(path, mark.line + 1 if mark else 1)
        raise FileError(origin, "not valid YAML", "correct it") from None
    return node


def _children(node: Node | None, kind: type) -> Iterator[Node]:
    if node and node.document.forms[node.number].event is kind:
        document, number = node.document, node.number + 1
        while number < document.after[node.number]:
            yield Node(document, document.targets[number])
            number = document.after[number]


def pairs(node: Node | None) -> Iterator[tuple[Node, Node]]:
    """A mapping's keys and values, as they are written."""
    children = _children(node, yaml.MappingStartEvent)
    return zip(children, children, strict=True)


def members(node: Node | None) -> dict[str, Node]:
    """A mapping's members, with those merged in by `<<`."""
    found: dict[str, Node] = {}
    mappings, seen = [node], {node}
    for mapping in mappings:  # grows with each merge
        for key, value in pairs(mapping):
            if (name := key.scalar) == "<<":
                merged = [each for each in items(value) or [value] if each not in seen]
                mappings += merged
                seen.update(merged)
            elif name is not None:
                found.setdefault(name, value)
    return found


def items(node: Node | None) -> Sequence[Node]:
    numbers = array("I", (each.number for each in _children(node, yaml.SequenceStartEvent)))
    return _Nodes(node.document, numbers) if node and numbers else ()


def at(node: Node | None, *keys: str) -> Node | None:
    for key in keys:
        node = members(node).get(key)
    return node


def text_of(node: Node | None) -> str:
    return (node.scalar or "").strip() if node and node.tag != _NULL_TAG else ""


def origin_of(node: Node, path: str) -> Origin:
    return Origin(path, node.line)


def is_true(node: Node | None) -> bool:
    return text_of(node).lower() in ("true", "yes", "on")
