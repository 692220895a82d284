"""Reading CI files, whose values keep the place where they were written."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from typing import NamedTuple

from tenv import limits
from tenv.errors import TenvError
from tenv.fleet.clues.clue import Layout
from tenv.fleet.clues.text import spellings
from tenv.fleet.notes import Notes
from tenv.fleet.roots.finding import Tree
from tenv.formats import yaml_nodes as yaml
from tenv.formats.text import Origin, decode
from tenv.project import tree
from tenv.project.pins import pin_files
from tenv.tools import Tool
from tenv.world import World

UNKNOWN = "$?"  # stands for a value that only a run would show
LONGEST_VALUE = 2000  # the rest of a line is not looked at

_SHELL_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^{}]*))?\})")
_ASSIGNED = re.compile(r"(?<![\w-])(\w+)=")


class Value(NamedTuple):
    text: str
    origin: Origin
    is_unsure: bool = False  # a run may replace it, as with a fallback or a variable that is reset


def value_of(node: yaml.Node) -> Value:
    return Value(yaml.text_of(node)[:LONGEST_VALUE], yaml.origin_of(node, node.path))


def values_of(node: yaml.Node | None) -> dict[str, Value]:
    return {name: value_of(member) for name, member in yaml.members(node).items()}


def lines_of(node: yaml.Node | None) -> list[Value]:
    """The lines of a script, as far as it takes to pass the limit of steps."""
    if node is None:
        return []
    origin, is_literal = value_of(node).origin, node.style == "|"
    text = (node.scalar or "") if is_literal else yaml.text_of(node)
    lines = (
        Value(line, Origin(origin.name, number) if is_literal else origin)
        for number, line in enumerate(text.split("\n"), origin.line + 1)
        if line
    )
    return list(islice(lines, limits.CI_STEPS + 1))


def substituted(
    value: Value, pattern: re.Pattern[str], lookup: Callable[[re.Match[str]], Value]
) -> Value:
    """A version that comes from a variable was written where the variable was set."""
    origin, is_unsure = value.origin, value.is_unsure

    def replace(match: re.Match[str]) -> str:
        nonlocal origin, is_unsure
        found = lookup(match)
        if spellings.request_of(found.text):
            origin = found.origin
        is_unsure |= found.is_unsure and found.text != UNKNOWN
        return found.text

    text = pattern.sub(replace, value.text[:LONGEST_VALUE])
    return Value(text[:LONGEST_VALUE], origin, is_unsure)


def with_variables(value: Value, variables: Mapping[str, Value]) -> Value:
    """With `$NAME`, `${NAME}` and `${NAME:-default}` filled in."""

    def lookup(match: re.Match[str]) -> Value:
        default = Value(match[3] or UNKNOWN, value.origin, is_unsure=True)
        return variables.get(match[1] or match[2]) or default

    return substituted(value, _SHELL_VARIABLE, lookup)


def assigned_in(lines: list[Value]) -> set[str]:
    return {name for line in lines for name in _ASSIGNED.findall(line.text[:LONGEST_VALUE])}


def unsure(variables: Mapping[str, Value], names: Iterable[str]) -> dict[str, Value]:
    """Those of the variables that have one of the names, since a run may set them anew."""
    return {name: variables[name]._replace(is_unsure=True) for name in names if name in variables}


def script_with(lines: list[Value], variables: dict[str, Value]) -> list[Value]:
    variables = variables | unsure(variables, assigned_in(lines))
    return [with_variables(line, variables) for line in lines]


class Files:
    """The repository as the readers see it."""

    def __init__(self, world: World, scanned: Tree, roots: list[str], notes: Notes) -> None:
        self.world = world
        self.top = scanned.top
        self.repository = tree.repository_root(world, self.top) or self.top
        self.layout = Layout(scanned, self.repository, roots)
        self._scanned = scanned
        self._notes = notes
        self._documents: dict[str, yaml.Node | None] = {}
        self._counted, self._steps = "", 0

    def listings(self) -> list[tuple[str, Collection[str]]]:
        """The names in each of the project's directories, and in those above it."""
        above = [d for d in tree.upwards(self.top)[1:] if tree.is_within(d, self.repository)]
        return [*self._scanned.files.items(), *((d, self.world.names(d)) for d in above)]

    def named(self, pattern: str) -> list[str]:
        """The files whose names match in any case."""
        matches = re.compile(pattern, re.IGNORECASE).fullmatch
        listings = self.listings()
        return sorted(os.path.join(d, n) for d, names in listings for n in names if matches(n))

    def name_of(self, path: str) -> str:
        return tree.relative(path, self.top)

    def text(self, path: str) -> str:
        """Empty for a file that is missing, or that lies outside the repository."""
        with self.skipping(path):
            if tree.is_within(self.world.real_path(path), self.world.real_path(self.repository)):
                return decode(self.world.read(path, limits.CI_FILE_BYTES) or b"")
        return ""

    def version_in(self, written: Value, tool: Tool) -> Value | None:
        """What a file that a setup action is given says of the tool."""
        if UNKNOWN in written.text:
            return written._replace(text=UNKNOWN)
        path = os.path.normpath(os.path.join(self.repository, written.text.lstrip("/")))
        with suppress(TenvError):
            pin = self.world.is_file(path) and pin_files.parse_pin(tool, path, self.text(path))
            if pin and not pin.fault:
                return Value(pin.text[:LONGEST_VALUE], pin.origin, written.is_unsure)
        return None

    def document(self, path: str, also_with: str = "") -> yaml.Node | None:
        """None unless the file may name a tool, or matches `also_with`."""
        if path not in self._documents:
            self._documents[path] = None
            text = self.text(path)
            if spellings.may_name_a_tool(text) or (also_with and re.search(also_with, text)):
                with self.skipping(path):
                    # GitLab's files may start with a document that declares their inputs.
                    self._documents[path] = yaml.parse(text, path, last=True)
        return self._documents[path]

    @contextmanager
    def skipping(self, path: str) -> Iterator[None]:
        try:
            yield
        except TenvError as error:
            problem = error.problem.replace(path, self.name_of(path))
            self._notes.info(f"{problem}, so it gives no clue to versions")

    @contextmanager
    def counting_steps(self, path: str) -> Iterator[None]:
        """Anchors, matrices and actions that use each other can make a short file endless."""
        self._counted, self._steps = path, 0
        with self.skipping(path):
            yield

    def count(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > limits.CI_STEPS:
            raise TenvError(f"{self._counted} expands to more than {limits.CI_STEPS} steps")
