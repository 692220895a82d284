"""The one planner. `lock`, `outdated`, `upgrade` and `migrate` differ only in their goal."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from functools import cached_property, partial
from typing import Generic, TypeVar

from tenv.fleet.notes import Notes
from tenv.fleet.planning import destinations
from tenv.fleet.planning.hashes import Hashes
from tenv.fleet.planning.inventory import Inventory, Place, RootVersion
from tenv.fleet.planning.rewriting.change import Change
from tenv.fleet.planning.step import Step
from tenv.fleet.project import Project
from tenv.fleet.states import KnownStates
from tenv.install.releases import Releases, first_available
from tenv.resolve.ranges import Range
from tenv.version import Version

Result = TypeVar("Result")


class Planner:
    """`project` must have a context that sees only the project."""

    def __init__(
        self, project: Project, releases: Releases, states: KnownStates | None = None
    ) -> None:
        self.states = states or KnownStates(releases.context)
        self.project = project
        self.releases = releases
        self.notes = Notes()
        self.hashes = Hashes(releases, project.lock)
        self.kept: dict[Place, str] = {}  # the constraints that cannot be rewritten, and why
        self._best: dict[object, Version] = {}

    @cached_property
    def inventory(self) -> Inventory:
        return Inventory(self.project, self.states)

    def best(
        self, wanted: Range, running: Version | None = None, *, verify: bool = True
    ) -> Version:
        """The best release that fits. With `verify`, the best whose hashes can be had."""
        # Most roots of a fleet want the same, and ranking takes as long as the list is.
        key = (destinations.meaning(wanted), running, verify)
        if key not in self._best:
            candidates = self.releases.candidates(wanted, running=running)
            fetch = partial(self.hashes.fetch, wanted.tool)
            self._best[key] = first_available(candidates, fetch) if verify else next(candidates)
        return self._best[key]

    def settle(self, choose_steps: Callable[[], list[Step]]) -> list[Step]:
        """A constraint in the way that cannot be rewritten is a limit after all, so try again."""
        while True:
            steps = choose_steps()
            is_blocked = any(step.in_the_way for step in steps)
            kept = self.change([], steps).kept_constraints() if is_blocked else {}
            if kept.keys() <= self.kept.keys():
                return steps
            self.kept |= kept

    def change(
        self, chosen: list[RootVersion], steps: list[Step], confirmed: Collection[str] = ()
    ) -> Change:
        return Change(self.inventory, self.hashes, self.notes, chosen, steps, confirmed)


class Goal(ABC, Generic[Result]):
    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self._project = planner.project
        self._notes = planner.notes

    def plan(self) -> Result:
        return self._result(self._planner.settle(self._steps))

    @abstractmethod
    def _steps(self) -> list[Step]:
        """Where each root should go."""

    @abstractmethod
    def _result(self, steps: list[Step]) -> Result:
        """What the command needs to show those steps, or to make them."""
