"""The functions that Terragrunt takes from Terraform, and that depend only on their arguments."""

from __future__ import annotations

import os

from tenv.errors import require_libraries
from tenv.hcl.scanner import UnknownValueError
from tenv.hcl.values import (
    Budget,
    EvaluationError,
    Function,
    Table,
    as_bool,
    as_is,
    as_list,
    as_number,
    as_plain,
    as_table,
    as_text,
    as_texts,
    as_whole_number,
    check_length,
    equal,
    known,
    loosened,
    table_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_BLANKS = " \t\n\v\f\r"


def _as_ascii(value: object) -> str:
    """For where Go's idea of a letter, a blank or a character may not be Python's."""
    text = as_text(value)
    if not text.isascii():
        raise UnknownValueError("it needs the rules for text that is not ASCII")
    return text


def _as_characters(value: object) -> str:
    text = _as_ascii(value)
    if "\r\n" in text:  # one character to HCL
        raise UnknownValueError("it counts the characters of a line end")
    return text


def _as_count(value: object) -> int:
    count = as_whole_number(value)
    if count < 0:
        raise UnknownValueError("it counts from the end")
    return count


def _trimspace(text: str) -> str:
    trimmed = text.strip(_BLANKS)
    if trimmed != trimmed.strip():
        raise UnknownValueError("it trims an unusual blank")
    return trimmed


def _split(separator: str, text: str) -> list[str]:
    return text.split(separator) if separator else list(_as_ascii(text))


def _join(separator: str, *lists: list[str]) -> str:
    texts = [text for each in lists for text in each]
    check_length(sum(map(len, texts)) + len(separator) * len(texts))
    return separator.join(texts)


def _replace(budget: Budget, text: str, old: str, new: str) -> str:
    if len(old) > 1 and old[0] == old[-1] == "/":
        from tenv.hcl import regex

        return regex.replace(budget, old[1:-1], text, new)
    check_length(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def _regexall(budget: Budget, pattern: str, text: str) -> list[object]:
    from tenv.hcl import regex

    return regex.find_all(budget, pattern, text)


def _regex(budget: Budget, pattern: str, text: str) -> object:
    from tenv.hcl import regex

    return regex.find(budget, pattern, text)


def _substr(text: str, start: int, length: int) -> str:
    if start < 0:
        start = _as_count(start + len(text))
        if length == 0:
            raise UnknownValueError("it takes no characters from the end")
    return text[start:] if length < 0 else text[start : start + length]


def _indent(count: int, text: str) -> str:
    check_length(len(text) + count * (text.count("\n") + 1))
    return text.replace("\n", "\n" + " " * count)


def _format(form: str, *values: object) -> str:
    if None in values:
        raise UnknownValueError("it formats a null")
    remaining = list(values[::-1])
    texts = []
    for index, part in enumerate(form.split("%%")):
        first, *verbs = part.split("%")
        texts.append("%" + first if index else first)
        for verb in verbs:
            if verb[:1] not in ("s", "d", "v") or not remaining:
                raise UnknownValueError("it has a format that tenv does not evaluate")
            texts += [_formatted(verb[0], remaining.pop()), verb[1:]]
    if remaining:
        raise UnknownValueError("it has more values than its format")
    return _join("", texts)


def _formatted(verb: str, value: object) -> str:
    if verb == "v" and not isinstance(value, str | bool):
        raise UnknownValueError("it has a format that tenv does not evaluate")
    return as_text(as_whole_number(value) if verb == "d" else value)


def _dirname(path: str) -> str:
    """Go keeps no second slash at the start."""
    return os.path.normpath(os.path.dirname(path)).replace("//", "/")


def _basename(path: str) -> str:
    return os.path.basename(path.rstrip("/" + os.sep)) or (os.sep if path else ".")


def _length(value: object) -> int:
    if isinstance(value, str):
        return len(_as_characters(value))
    return len(value) if isinstance(value, list) else len(as_table(value).names())


def _element(items: list[object], index: int) -> object:
    if not items:
        raise EvaluationError("it takes an element of an empty list")
    return items[index % len(items)]


def _slice(items: list[object], start: int, end: int) -> list[object]:
    if not 0 <= start <= end <= len(items):
        raise EvaluationError("its slice is not within the list")
    return items[start:end]


def _concat(*lists: list[object]) -> list[object]:
    return [item for each in lists for item in each]


def _flatten(budget: Budget, items: list[object]) -> list[object]:
    budget.spend_on(items)
    if None in items:
        raise UnknownValueError("it flattens a null")
    flat = []
    for item in map(known, items):
        flat += _flatten(budget, item) if isinstance(item, list) else [item]
    return flat


def _as_strings(value: object) -> list[str]:
    """For where a list of anything else would have its items converted."""
    texts = as_list(value)
    if not all(isinstance(item, str) for item in texts):
        raise UnknownValueError("it has a list of more than strings")
    return as_texts(texts)


def _contains(items: list[object], value: object) -> bool:
    if not isinstance(value, str | bool | int | float):
        raise UnknownValueError("it looks in a list for more than a string or a number")
    return any(equal(item, value) for item in items)


def _index(items: list[object], value: object) -> int:
    for index, item in enumerate(items):
        if _contains([item], value):
            return index
    raise EvaluationError("its list has no such item")


def _merge(*values: object) -> Table:
    tables = [as_table(value) for value in values if value is not None]
    if not tables:
        raise UnknownValueError("it merges nothing")
    members = {name: table.later(name) for table in tables for name in table.names()}
    return Table(members, may_be_map=all(table.may_be_map for table in tables))


def _lookup(table: Table, key: str, *default: object) -> object:
    if table.may_be_map and default and default[0] is not None:
        # A map's default takes the type of its members, or fails.
        kinds = {type(table.get(name)) for name in table.names()[:1]}
        if kinds != {str} or not isinstance(default[0], str):
            raise UnknownValueError("it looks up a default whose type Terragrunt may change")
    if table.has(key):
        return table.get(key)
    if not default:
        raise EvaluationError("it looks up a key that is not there")
    return default[0]


def _zipmap(keys: list[str], values: list[object]) -> Table:
    if len(keys) != len(values):
        raise EvaluationError("it has not as many keys as values")
    return table_of(dict(zip(keys, values, strict=True)), may_be_map=True)


def _coalesce(budget: Budget, *values: object) -> object:
    given = [value for value in values if value is not None]
    if {type(value) for value in given} not in (set(), {str}, {bool}, {int}):
        raise UnknownValueError("it coalesces more than strings, numbers or bools of one kind")
    for value in given:
        if value != "":
            # A null has a type too, which may be string.
            return value if len(given) == len(values) else loosened(budget, value)
    raise EvaluationError("all that it coalesces is null or empty")


def _coalescelist(*lists: object) -> object:
    if None in lists:
        raise UnknownValueError("it coalesces a null list")
    for each in [as_list(each) for each in lists]:
        if each:
            return each
    raise EvaluationError("all the lists that it coalesces are empty")


def _unless_null(convert: Callable[[object], object]) -> Function:
    def run(value: object) -> object:
        if value is None:
            raise UnknownValueError("it converts a null")
        return convert(value)

    return Function(run, as_is)


def _jsondecode(budget: Budget, text: str) -> object:
    from tenv.hcl import json_syntax

    budget.spend(len(text) // 8)
    return json_syntax.decode(text)


def _jsonencode(budget: Budget, value: object) -> str:
    from tenv.hcl import json_syntax

    return json_syntax.encode(as_plain(budget, value))


def _yamldecode(budget: Budget, text: str) -> object:
    require_libraries()
    from tenv.hcl import yaml_decode

    budget.spend(len(text) // 2)
    return yaml_decode.decode(text)


FUNCTIONS = {
    # Text
    "chomp": Function(lambda text: text.rstrip("\r\n"), as_text),
    "endswith": Function(str.endswith, as_text, as_text),
    "format": Function(_format, as_text, as_is, optional=1, repeats=True),
    "indent": Function(_indent, _as_count, as_text),
    "join": Function(_join, as_text, as_texts, repeats=True),
    "lower": Function(str.lower, _as_ascii),
    "regex": Function(_regex, _as_ascii, _as_ascii, takes_budget=True),
    "regexall": Function(_regexall, _as_ascii, _as_ascii, takes_budget=True),
    "replace": Function(_replace, as_text, as_text, as_text, takes_budget=True),
    "split": Function(_split, as_text, as_text),
    "startswith": Function(str.startswith, as_text, as_text),
    "strcontains": Function(str.__contains__, as_text, as_text),
    "substr": Function(_substr, _as_characters, as_whole_number, as_whole_number),
    "trim": Function(str.strip, as_text, _as_ascii),
    "trimprefix": Function(str.removeprefix, as_text, as_text),
    "trimspace": Function(_trimspace, as_text),
    "trimsuffix": Function(str.removesuffix, as_text, as_text),
    "upper": Function(str.upper, _as_ascii),
    # Paths
    "basename": Function(_basename, as_text),
    "dirname": Function(_dirname, as_text),
    # Collections
    "coalesce": Function(_coalesce, as_is, repeats=True, takes_budget=True),
    "coalescelist": Function(_coalescelist, as_is, repeats=True),
    "compact": Function(lambda texts: [text for text in texts if text], as_texts),
    "concat": Function(_concat, as_list, repeats=True),
    "contains": Function(_contains, as_list, as_is),
    "distinct": Function(lambda texts: list(dict.fromkeys(texts)), _as_strings),
    "element": Function(_element, as_list, _as_count),
    "flatten": Function(_flatten, as_list, takes_budget=True),
    "index": Function(_index, as_list, as_is),
    "keys": Function(Table.names, as_table),
    "length": Function(_length, as_is),
    "lookup": Function(_lookup, as_table, as_text, as_is, optional=1),
    "merge": Function(_merge, as_is, repeats=True),
    "reverse": Function(lambda items: items[::-1], as_list),
    "slice": Function(_slice, as_list, as_whole_number, as_whole_number),
    "sort": Function(sorted, as_texts),
    "tolist": _unless_null(_as_strings),
    "values": Function(lambda table: [table.get(name) for name in table.names()], as_table),
    "zipmap": Function(_zipmap, as_texts, as_list),
    # Numbers and conversions
    "max": Function(lambda *numbers: max(numbers), as_number, repeats=True),
    "min": Function(lambda *numbers: min(numbers), as_number, repeats=True),
    "tobool": _unless_null(as_bool),
    "tonumber": _unless_null(as_number),
    "tostring": _unless_null(as_text),
    # Encodings
    "jsondecode": Function(_jsondecode, as_text, takes_budget=True),
    "jsonencode": Function(_jsonencode, as_is, takes_budget=True),
    "yamldecode": Function(_yamldecode, as_text, takes_budget=True),
}
