"""All the clues of a project, each kind read when it is first needed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from tenv.errors import TenvError
from tenv.fleet.clues import search
from tenv.fleet.clues.ci import aqua, atmos, dockerfiles, github, gitlab
from tenv.fleet.clues.clue import Clue
from tenv.fleet.clues.files import Files
from tenv.fleet.clues.runners import atlantis, atmos_stacks, digger, projects, terrateam
from tenv.fleet.notes import Notes
from tenv.fleet.project import Project
from tenv.fleet.workspaces import Workspaces
from tenv.formats.text import Origin
from tenv.project.state.writers import Reading
from tenv.resolve.reasons import Inferred
from tenv.tools import OPENTOFU, Tool
from tenv.version import Version

_READERS_OF_CI = (github, gitlab, dockerfiles, aqua, atmos)
_READERS_OF_PROJECTS = (atmos_stacks, digger, terrateam)


@dataclass
class Evidence:
    project: Project
    notes: Notes
    published: Callable[[Tool], Collection[Version]] = lambda _: ()
    states: Mapping[str, Workspaces] = field(default_factory=dict)  # by directory

    def __post_init__(self) -> None:
        self._releases: dict[Tool, Collection[Version]] = {}

    @cached_property
    def files(self) -> Files:
        project = self.project
        return Files(project.context.world, project.tree, project.roots, self.notes)

    @cached_property
    def of_atlantis(self) -> list[Clue]:
        return atlantis.read(self.files, self.project.roots)

    @cached_property
    def of_projects(self) -> list[Clue]:
        """Of the other runners that are told, root by root, what to run."""
        files, roots = self.files, self.project.roots
        return list(
            projects.clues_of(r for each in _READERS_OF_PROJECTS for r in each.read(files, roots))
        )

    @cached_property
    def of_ci(self) -> list[Clue]:
        """With the versions that a runner installs for a project."""
        of_jobs = [clue for reader in _READERS_OF_CI for clue in reader.read(self.files)]
        installed = [clue for clue in self.of_projects if clue.request]
        return projects.superseding(installed, of_jobs) + installed

    @cached_property
    def of_other_text(self) -> list[Clue]:
        understood = {clue.origin.name for clue in self.of_atlantis + self.of_ci}
        return search.read(self.files, understood, self.notes)

    def workspaces_of(self, directory: str) -> Workspaces | None:
        """With the writers weighed against the releases of OpenTofu that there are now."""
        found = self.states.get(directory)
        if found and any(each.writer and each.writer.is_by_number for each in found.readings):
            return found.with_writers(lambda writer: writer.knowing(self.releases(OPENTOFU)))
        return found

    def state_of(self, directory: str, engine: Tool | None = None) -> Reading | None:
        found = self.workspaces_of(directory)
        return found.leading(engine) if found else None

    def engines_in_use(self, directory: str) -> dict[Tool, str]:
        """Each with a place that shows it: its runners' projects if they differ, or its states."""
        found = self.workspaces_of(directory)
        in_use = reversed(found.in_use) if found else ()
        shown = {each.engine: f"workspace {each.workspace}" for each in in_use if each.engine}
        named = {clue.tool: self.place(clue.origin) for clue in self.engines_of_projects(directory)}
        return named if len(named) > 1 else shown

    def engines_of_projects(self, directory: str) -> list[Clue]:
        return self._engines_by_root.get(directory, [])

    @cached_property
    def _engines_by_root(self) -> dict[str, list[Clue]]:
        found = defaultdict(list)
        for clue in self.of_atlantis + self.of_projects:
            for place in clue.places if clue.shows_engine and clue.tool.is_engine else ():
                found[place].append(clue)
        return found

    def releases(self, tool: Tool) -> Collection[Version]:
        """Empty where they cannot be listed: a team's mirror may hold only its own engine."""
        if tool not in self._releases:
            try:
                self._releases[tool] = set(self.published(tool))
            except TenvError as error:
                self.notes.debug(f"the releases of {tool} are unknown: {error.problem}")
                self._releases[tool] = ()
        return self._releases[tool]

    def place(self, origin: Origin) -> str:
        return str(Origin(self.project.name_of(origin.name), origin.line))

    def reason_at(self, origin: Origin) -> Inferred:
        return Inferred(origin, self.place(origin))
