"""Terragrunt's filters, such as `./live/** | !name=legacy`, `...vpc` and `[main...HEAD]`."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from tenv.errors import TenvError
from tenv.hcl.scanner import UnknownValueError
from tenv.project import globs, tree
from tenv.project.terragrunt.unit import Unit
from tenv.resolve.inputs import git_program, unit_search, units
from tenv.world import World

_TERM = re.compile(
    r"(?:(?P<up>\d*)\.\.\.)?\s*(?P<without>\^?)(?P<target>\[.*\]|\{.*\}|.+?)"
    r"(?:\s*\.\.\.(?P<down>\d*))?"
)


class _UnreadFilterError(Exception):
    pass


class Filters:
    def __init__(self, world: World, top: str, below: list[str]) -> None:
        self._world = world
        self._top = top
        self._below = below

    def select(self, queries: list[str], always: list[str]) -> list[str]:
        """Empty where a query is beyond tenv. Only a negation removes one of `always`."""
        negative = [query for query in queries if query.lstrip().startswith("!")]
        positive = [query for query in queries if query not in negative]
        try:
            found = set(always if positive else self._below)
            for query in positive:
                found |= self._narrowed(set(self._below), query)
            for query in negative:
                found -= self._narrowed(found, query.replace("!", "", 1))
        except (_UnreadFilterError, UnknownValueError, TenvError):
            return []
        return sorted(found)

    def _narrowed(self, found: set[str], query: str) -> set[str]:
        for term in map(str.strip, query.split("|")):
            matching = self._term(found, term.lstrip("! "))
            found = found - matching if term.startswith("!") else matching
        return found

    def _term(self, among: set[str], term: str) -> set[str]:
        parts = _TERM.fullmatch(term)
        if parts is None:
            raise _UnreadFilterError
        start = set(filter(self._test(parts["target"]), among))
        found = set() if parts["without"] else set(start)
        if parts["up"] is not None:
            found |= _reached(start, self._dependents.__getitem__, parts["up"])
        if parts["down"] is not None:
            found |= _reached(start, self._dependencies, parts["down"])
        return found

    def _test(self, target: str) -> Callable[[str], bool]:
        if target.startswith("["):
            changed = self._changed(target[1:-1])
            folders = set(map(os.path.dirname, changed))
            return lambda each: each in folders or not changed.isdisjoint(self._reads(each))
        key, has_key, value = map(str.strip, target.partition("="))
        if target.startswith("{") or (not has_key and ("/" in target or target == ".")):
            path = target[1:-1] if target.startswith("{") else target
            return lambda each: self._is_at(path, each)
        tests: dict[str, Callable[[str], bool]] = {
            "name": lambda each: _matches(value or key, os.path.basename(each)),
            "type": lambda each: (value == "unit") == bool(self._unit(each)),
            "external": lambda each: (value == "true") != tree.is_within(each, self._top),
            "reading": lambda each: any(self._is_at(value, path) for path in self._reads(each)),
            "source": lambda each: _matches(value, self._source(each)),
        }
        if has_key and key not in tests:
            raise _UnreadFilterError
        return tests[key if has_key else "name"]

    def _is_at(self, pattern: str, path: str) -> bool:
        pattern = os.path.normpath(pattern).replace(os.sep, "/")
        name = path if os.path.isabs(pattern) else tree.relative(path, self._top)
        return _matches(pattern, name.replace(os.sep, "/"))

    def _unit(self, directory: str) -> Unit | None:
        return units.unit_in(self._world, directory)

    def _reads(self, directory: str) -> set[str]:
        unit = self._unit(directory)
        return unit.files_read() if unit else set()

    def _source(self, directory: str) -> str:
        unit = self._unit(directory)
        source = unit and unit.source()
        return source[0] if source else ""

    def _dependencies(self, directory: str) -> list[str]:
        unit = self._unit(directory)
        return unit.dependencies() if unit else []

    @cached_property
    def _repository(self) -> str:
        return tree.repository_root(self._world, self._top) or self._top

    @cached_property
    def _dependents(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for directory in unit_search.units_below(self._world, self._repository):
            for dependency in self._dependencies(directory):
                found[dependency].append(directory)
        return found

    def _changed(self, commits: str) -> set[str]:
        """With no commits, since the default branch."""
        old, _, new = map(str.strip, commits.partition("..."))
        if not old:
            named = self._git(
                "for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/origin/HEAD"
            )
            old = named.strip() or "main"
        listing = self._git(
            "diff-tree", "-r", "-z", "--name-only", "--end-of-options", old, new or "HEAD"
        )
        return {
            os.path.normpath(os.path.join(self._repository, n)) for n in listing.split("\0") if n
        }

    def _git(self, *arguments: str) -> str:
        result = git_program.run(self._repository, *arguments)
        if result.returncode:
            raise _UnreadFilterError
        return os.fsdecode(result.stdout)


def _matches(pattern: str, text: str) -> bool:
    """Here `**` crosses names even within one, and `live/**` does not match `live`."""
    names = pattern.split("/")
    for index, name in enumerate(names):
        if name != "**" or 0 < index == len(names) - 1:
            names[index] = name.replace("**", "{*,*/**/*}")
    return globs.matches_extended("/".join(names), text)


def _reached(start: set[str], next_of: Callable[[str], Iterable[str]], depth: str) -> set[str]:
    found: set[str] = set()
    steps = 0
    while start and (not depth or steps < int(depth[:9])):
        start = {other for each in start for other in next_of(each)} - found
        found |= start
        steps += 1
    return found
