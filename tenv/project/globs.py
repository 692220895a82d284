"""Patterns for the directories of a project."""

from fnmatch import fnmatchcase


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


def _names(path: str) -> list[str]:
    return [name for name in path.split("/") if name not in ("", ".")]
