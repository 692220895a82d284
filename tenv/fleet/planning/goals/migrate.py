"""`migrate`: the other engine."""

from __future__ import annotations

from dataclasses import replace

from tenv.errors import TenvError
from tenv.fleet.planning import incompatible, required_minors
from tenv.fleet.planning.inventory import RootVersion
from tenv.fleet.planning.moves import Phrase
from tenv.fleet.planning.planner import Goal, Planner
from tenv.fleet.planning.reach import Options, Reach
from tenv.fleet.planning.rewriting.change import Change
from tenv.fleet.planning.step import Step
from tenv.project.lockfile import DISPUTED, NO_MARK, VERSION, Mark
from tenv.request import Request
from tenv.resolve.root import Root
from tenv.resolve.tables import versions
from tenv.tools import TERRAFORM, Tool


class Migrate(Goal[Change]):
    """For the roots at and below the directories."""

    def __init__(
        self, planner: Planner, directories: list[str], engine: Tool, options: Options
    ) -> None:
        super().__init__(planner)
        self._engine = engine
        self._target = options.target
        self._reach = Reach(planner, options)
        self._chosen = self._choose_roots(directories)
        self._states = planner.states.of({each.directory: each.running for each in self._chosen})

    def _steps(self) -> list[Step]:
        return list(map(self._step_of, self._chosen))

    def _result(self, steps: list[Step]) -> Change:
        required_minors.explain(self._notes, steps)
        incompatible.warn(self._project, self._notes, steps, self._states)
        return self._planner.change(self._chosen, steps)

    def _choose_roots(self, directories: list[str]) -> list[RootVersion]:
        inventory = self._planner.inventory
        inventory.refuse_rootless(directories)
        named = inventory.below(directories, with_conflicts=True)
        chosen = [each for each in named if each.tool.is_engine and each.tool is not self._engine]
        if not any(each.tool.is_engine for each in named):
            raise TenvError("none of those roots uses an engine", "see `tenv scan`")
        for each in chosen:
            if inventory.lock and not each.current:
                problem = f"nothing was changed, since {each.root} has no entry in tenv.lock"
                raise TenvError(problem, "run `tenv lock` first")
        return chosen

    def _step_of(self, each: RootVersion) -> Step:
        root = Root(self._project.context, each.directory)
        demand = versions.Case(root, self._engine).constrained
        # The root as it would be on the other engine, where no pin holds it yet.
        free = demand.replace(request=Request("latest"))
        moved = replace(each, demand=free, pins=(), locked=None, writers=())
        best = self._reach.best((moved,))
        if best is None:
            raise self._reach.refusal((moved,))
        reason = Phrase(text=f"--to {self._target}" if self._target else "the newest allowed")
        # OpenTofu reads a state's providers as its own. Terraform goes by their addresses.
        keeps = self._engine is TERRAFORM and any(
            reading.engine is not TERRAFORM for reading in self._states[each.directory].in_use
        )
        mark = self._mark_of(each)
        return Step(each, demand, best, reason, guessed=mark, state_keeps_providers=keeps)

    def _mark_of(self, each: RootVersion) -> Mark:
        """An engine alone confirms no version, and nor will a runner that is edited to match."""
        is_kept = VERSION in each.mark and not self._target
        return frozenset([VERSION, DISPUTED]) if is_kept else NO_MARK
