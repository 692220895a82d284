"""The plain lines that tenv's own files are made of, read without the cost of a TOML parser.

This never judges a file. Whatever it is not sure of, it leaves to tomli.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BARE = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
_LONGEST_LINE = 1000
_BOOLEANS = {"true": True, "false": False}


class _NotPlainError(Exception):
    pass


def read(text: str) -> dict[str, Any] | None:
    """What tomli would give, or None. Values that are written alike are one object."""
    if "\\" in text or not text.replace("\n", " ").replace("\t", " ").isprintable():
        return None
    try:
        return _document(text.split("\n"))
    except _NotPlainError:
        return None


def _document(lines: list[str]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    tables: dict[tuple[str, ...], dict[str, Any]] = {(): table}
    values: dict[str, Any] = {}  # by their text, from the `=` on
    for line in lines:
        pieces = line.split('"', 2)
        if len(pieces) == 3 and not pieces[0]:  # a lock has thousands, with a few values
            _, key, rest = pieces
        else:
            line = line.lstrip()  # noqa: PLW2901
            if not line or line[0] == "#":
                continue
            if line[0] == "[":
                table = _new_table(tables, line)
                continue
            key, rest = _first_word(line)
        if key in table:
            raise _NotPlainError
        if rest not in values:
            values[rest] = _value(rest)
        table[key] = values[rest]
    return tables[()]


def _new_table(tables: dict[tuple[str, ...], dict[str, Any]], header: str) -> dict[str, Any]:
    shape, keys = _scan(header)
    path = tuple(keys)
    if shape.replace("s", "w") != f"[{'.'.join('w' * len(path))}]" or path in tables:
        raise _NotPlainError
    for depth, key in enumerate(path):
        parent, child = path[:depth], path[: depth + 1]
        if child not in tables:
            if key in tables[parent]:
                raise _NotPlainError
            tables[child] = tables[parent][key] = {}
    return tables[path]


def _value(text: str) -> Any:
    shape, words = _scan(text)
    if shape == "=s":
        return words[0]
    if shape == "=w" and words[0] in _BOOLEANS:
        return _BOOLEANS[words[0]]
    if shape == "=w" and _is_count(words[0]):
        return int(words[0])
    if shape == f"=[{','.join('s' * len(words))}]":
        return words
    members = dict(zip(words[::2], words[1::2], strict=False))
    if shape.replace("s=s", "w=s") == "={" + ",".join(["w=s"] * len(members)) + "}":
        return members
    raise _NotPlainError


def _is_count(word: str) -> bool:
    return word.isdigit() and len(word) < 10 and (word == "0" or word[0] != "0")


def _scan(text: str) -> tuple[str, list[str]]:
    """The text up to any comment, with `s` for a string and `w` for a bare word; and those."""
    if len(text) > _LONGEST_LINE:
        raise _NotPlainError
    shape, words = "", []
    while (text := text.lstrip()) and text[0] != "#":
        if text[0] in "=.,[]{}":
            shape += text[0]
            text = text[1:]
        else:
            shape += "w" if text[0] in _BARE else "s"
            word, text = _first_word(text)
            words.append(word)
    return shape, words


def _first_word(text: str) -> tuple[str, str]:
    """A string or a bare word, and what follows it."""
    if text[0] in "\"'":
        word, closed, rest = text[1:].partition(text[0])
        if closed:
            return word, rest
    elif text[0] in _BARE:
        rest = text.lstrip(_BARE)
        return text[: len(text) - len(rest)], rest
    raise _NotPlainError
