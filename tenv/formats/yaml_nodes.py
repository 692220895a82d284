"""YAML as nodes, which keep their lines and leave `1.10` a string. Needs the full program."""

from __future__ import annotations

import io
from collections.abc import Iterator

import yaml

from tenv.formats.text import FileError, Origin

Node = yaml.Node


class _Composer(yaml.composer.Composer, yaml.resolver.Resolver):
    """Takes libyaml's events where PyYAML has it. Its own composer crashes on deep nesting."""

    def __init__(self, text: str, path: str) -> None:
        yaml.composer.Composer.__init__(self)
        yaml.resolver.Resolver.__init__(self)
        stream = io.StringIO(text)
        stream.name = path  # which each node's marks then carry
        parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)(stream)
        self.check_event = parser.check_event
        self.peek_event = parser.peek_event
        self.get_event = parser.get_event

    def documents(self) -> Iterator[Node | None]:
        while self.check_node():
            yield self.get_node()


def parse(text: str, path: str, *, last: bool = False) -> Node | None:
    """The file's first document, or its last."""
    node = None
    try:
        for node in _Composer(text, path).documents():  # noqa: B007
            if not last:
                break
    except (yaml.YAMLError, RecursionError) as error:
        # The parser's own message quotes the line, which may hold a password.
        mark = getattr(error, "problem_mark", None)
        origin = Origin(path, mark.line + 1 if mark else 1)
        raise FileError(origin, "not valid YAML", "correct it") from None
    return node


def members(node: Node | None) -> dict[str, Node]:
    """A mapping's members, with those merged in by `<<`."""
    found: dict[str, Node] = {}
    mappings = [node]
    for mapping in mappings:  # grows with each merge
        for key, value in mapping.value if isinstance(mapping, yaml.MappingNode) else ():
            if key.value == "<<":
                mappings += [each for each in items(value) or [value] if each not in mappings]
            elif isinstance(key.value, str):
                found.setdefault(key.value, value)
    return found


def items(node: Node | None) -> list[Node]:
    return list(node.value) if isinstance(node, yaml.SequenceNode) else []


def at(node: Node | None, *keys: str) -> Node | None:
    for key in keys:
        node = members(node).get(key)
    return node


def text_of(node: Node | None) -> str:
    is_text = isinstance(node, yaml.ScalarNode) and not node.tag.endswith(":null")
    return str(node.value).strip() if node and is_text else ""


def origin_of(node: Node, path: str) -> Origin:
    return Origin(path, node.start_mark.line + 1)


def is_true(node: Node | None) -> bool:
    return text_of(node).lower() in ("true", "yes", "on")
