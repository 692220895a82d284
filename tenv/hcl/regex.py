"""The regular expressions of `regex`, `regexall` and `replace`, where Go's and Python's agree.

Go's take linear time and Python's backtrack, so a pattern is paid for by its worst case.
"""

from __future__ import annotations

import math
import re

from tenv import limits
from tenv.hcl.scanner import UnknownValueError
from tenv.hcl.values import Budget, EvaluationError, NestedList, check_length, table_of

_ATTEMPTS_A_STEP = 200
_ESCAPE = r"\\[dwDWnrt]|\\[^\w\s]"
_TOKEN = re.compile(
    rf"""
    (?P<atom> {_ESCAPE} | \\[sS] | \[\^?(?!\])(?:{_ESCAPE}|\\s|(?!--|&&|~~|\|\|)[^\[\]\\])++\]
      | [^\\\[\]()|^$*+?{{}}] )
    (?P<repeat> [*+?]\?? | \{{[1-9]\d?(?:,(?:[1-9]\d?)?)?\}} )?
    | \( (?: \?: | \?P<[A-Za-z]\w*> )? | \)\?? | [|^$]
    """,
    re.VERBOSE,
)
_REFERENCE = re.compile(r"\$(?:\{(\w+)\}|(\w+)|\$)", re.ASCII)


def _compiled(budget: Budget, pattern: str, text: str) -> re.Pattern[str]:
    """Groups may be optional, but not repeated."""
    beyond = UnknownValueError("it has a regular expression that tenv does not evaluate")
    is_plain = (pattern + text).isascii() and "\v" not in text
    if len(pattern) > limits.REQUEST_CHARACTERS or not is_plain:
        raise beyond
    tokens = list(_TOKEN.finditer(pattern))
    if "".join(token[0] for token in tokens) != pattern:
        raise beyond
    budget.spend(10 * len(tokens))
    try:
        source = "".join(r"\Z" if token[0] == "$" else token[0] for token in tokens)
        compiled = re.compile(source, re.ASCII)
    except re.error:
        raise beyond from None
    if 0 < len(compiled.groupindex) < compiled.groups:
        raise beyond
    budget.spend(_attempts(tokens, len(text)) // _ATTEMPTS_A_STEP)
    return compiled


def _attempts(tokens: list[re.Match[str]], length: int) -> int:
    """A bound on the ways to divide a text among the start and the parts of a pattern."""
    runs = forks = 0
    for index, token in enumerate(tokens):
        if token[0] in ("|", ")?") or token["repeat"] in ("?", "??"):
            forks += 1
        elif token["repeat"] and not _has_one_end(token["atom"], tokens[index + 1 :]):
            runs += 1
    return math.comb(length + runs + 2, runs + 2) << forks


def _has_one_end(atom: str, following: list[re.Match[str]]) -> bool:
    """Whether a run of the atom must stop at the next character that it does not match."""
    for token in following:
        if token[0] != ")":
            character = token[0].removeprefix("\\")
            is_literal = token[0] in ("/", "-", "_", ":", "\\.")
            return is_literal and not re.fullmatch(atom, character)
    return True


def _matches(compiled: re.Pattern[str], text: str) -> list[re.Match[str]]:
    matches = list(compiled.finditer(text))
    if not all(match[0] for match in matches):  # Go passes over some of these
        raise UnknownValueError("its regular expression matches an empty text")
    return matches


def _captured(match: re.Match[str]) -> object:
    if match.re.groupindex:
        return table_of(match.groupdict())
    return list(match.groups()) or match[0]


def find(budget: Budget, pattern: str, text: str) -> object:
    match = _compiled(budget, pattern, text).search(text)
    if match is None:
        raise EvaluationError("its regular expression does not match")
    return _captured(match)


def find_all(budget: Budget, pattern: str, text: str) -> list[object]:
    compiled = _compiled(budget, pattern, text)
    found = [_captured(match) for match in _matches(compiled, text)]
    return NestedList(found) if compiled.groups else found


def replace(budget: Budget, pattern: str, text: str, replacement: str) -> str:
    compiled = _compiled(budget, pattern, text)
    if not replacement.isascii():
        raise UnknownValueError("it needs the rules for text that is not ASCII")
    references = replacement.count("$")
    check_length((references + 1) * len(text) + len(_matches(compiled, text)) * len(replacement))
    budget.spend(references * len(text))
    return compiled.sub(lambda match: _expanded(replacement, match), text)


def _expanded(replacement: str, match: re.Match[str]) -> str:
    """`$1` and `${name}` are groups, and empty where there is none of that name."""
    groups = {str(index): match[index] for index in range(match.re.groups + 1)} | match.groupdict()

    def group(reference: re.Match[str]) -> str:
        name = reference[1] or reference[2]
        return (groups.get(name) or "") if name else "$"

    return _REFERENCE.sub(group, replacement)
