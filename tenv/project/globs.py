"""Patterns for the directories of a project."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from tenv import limits
from tenv.errors import TenvError

_ALTERNATIVES = re.compile(r"(?<!\\)\{([^{}]*)\}")


def matches(pattern: str, path: str) -> bool:
    """Both are relative, with `/`. A `*` stays within one name, and `**` is any number of names."""
    names = _names(path)
    reached = {0}  # how many names the pattern so far can have matched
    for part in _names(pattern):
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(names) and fnmatchcase(names[n], part)}
        if not reached:
            return False
    return len(names) in reached


def matches_extended(pattern: str, path: str) -> bool:
    """As in Atlantis and Terragrunt: also `{a,b}`, `[^a]`, and `\\` before a plain character."""
    for count, each in enumerate(_expanded(pattern)):
        if count == limits.GLOB_ALTERNATIVES:
            problem = f"the path '{pattern[:60]}' stands for more than {count} patterns"
            raise TenvError(problem, "write it with fewer `{a,b}`")
        plain = re.sub(r"\\([*?\[])|\\(.)", _escaped, each.replace("[^", "[!"))
        if matches(plain, path):
            return True
    return False


def _expanded(pattern: str) -> Iterator[str]:
    waiting = [pattern]
    while waiting:
        each = waiting.pop()
        if braces := _ALTERNATIVES.search(each):
            before, after = each[: braces.start()], each[braces.end() :]
            waiting += [before + alternative + after for alternative in braces[1].split(",")]
        else:
            yield each


def _escaped(match: re.Match[str]) -> str:
    return f"[{match[1]}]" if match[1] else match[2]


def _names(path: str) -> list[str]:
    return [name for name in path.split("/") if name not in ("", ".")]
