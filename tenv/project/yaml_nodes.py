"""YAML as nodes, which keep their lines and leave `1.10` a string. Needs the full program."""

from __future__ import annotations

import yaml

from tenv.project.text import FileError, Origin

Node = yaml.Node


def parse(text: str, path: str) -> Node | None:
    try:
        node: Node | None = next(iter(yaml.compose_all(text, yaml.SafeLoader)), None)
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
