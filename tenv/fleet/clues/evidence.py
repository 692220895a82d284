"""All the clues of a project, each kind read when it is first needed."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from tenv import messages
from tenv.errors import TenvError
from tenv.fleet.clues import aqua, atlantis, atmos, dockerfiles, github, gitlab
from tenv.fleet.clues.clue import Clue
from tenv.fleet.clues.files import Files
from tenv.fleet.roots.finding import Tree
from tenv.formats.text import Origin
from tenv.project import tree
from tenv.project.state.writers import Reading
from tenv.resolve.context import Context
from tenv.tools import Tool
from tenv.version import Version

# What a choice came from. These words appear in JSON output.
STATE = "state"
ATLANTIS = "atlantis"
CI = "ci"
NEIGHBOURS = "neighbours"
CONSTRAINT = "constraint"
PIN = "pin"
ARGUMENT = "argument"

_WITHOUT_A_FILE = {STATE: "its state", NEIGHBOURS: "its neighbours", ARGUMENT: "--to"}

Published = Callable[[Tool], Collection[Version]]


@dataclass(frozen=True)
class Found:
    """A root's engine, or its version of a tool, and what showed it."""

    tool: Tool
    version: Version | None
    source: str
    origin: Origin | None
    where: str  # the same for all the roots that one line of a table can stand for
    names_root: bool = False  # for a CI job: whether it is this very root's


@dataclass
class Evidence:
    context: Context
    scanned: Tree
    roots: list[str]
    published: Published
    states: Mapping[str, Reading]

    def __post_init__(self) -> None:
        self._releases: dict[Tool, Collection[Version]] = {}
        self._warned: set[str] = set()

    @cached_property
    def files(self) -> Files:
        return Files(self.context.world, self.scanned, self.roots)

    @cached_property
    def of_atlantis(self) -> list[Clue]:
        return atlantis.read(self.files, self.roots)

    @cached_property
    def of_ci(self) -> list[Clue]:
        readers = (github, gitlab, dockerfiles, aqua, atmos)
        return [clue for reader in readers for clue in reader.read(self.files)]

    def releases(self, tool: Tool) -> Collection[Version]:
        """Empty where they cannot be listed: a team's mirror may hold only its own engine."""
        if tool not in self._releases:
            try:
                self._releases[tool] = set(self.published(tool))
            except TenvError as error:
                messages.debug(f"the releases of {tool} are unknown: {error.problem}")
                self._releases[tool] = ()
        return self._releases[tool]

    def found(
        self, tool: Tool, version: Version | None, source: str, origin: Origin | None = None
    ) -> Found:
        where = _WITHOUT_A_FILE.get(source) or (self.place(origin) if origin else "")
        return Found(tool, version, source, origin, where)

    def name(self, path: str) -> str:
        return tree.relative(path, self.scanned.top)

    def place(self, origin: Origin) -> str:
        return str(Origin(self.name(origin.name), origin.line))

    def warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            messages.warn(text)
