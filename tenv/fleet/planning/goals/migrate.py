"""`migrate`: the other engine."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from tenv.errors import TenvError
from tenv.fleet.planning.inventory import RootVersion
from tenv.fleet.planning.moves import Phrase
from tenv.fleet.planning.planner import Goal, Planner
from tenv.fleet.planning.reach import Options, Reach
from tenv.fleet.planning.rewriting.change import Change
from tenv.fleet.planning.step import Step
from tenv.messages import listed
from tenv.project.lockfile import DISPUTED, NO_MARK, VERSION, Mark
from tenv.request import Request
from tenv.resolve.root import Root
from tenv.resolve.tables import versions
from tenv.tools import OPENTOFU, Tool
from tenv.version import Version

# From OpenTofu's migration guide: the Terraform to be on first, and the OpenTofu to go to.
_TABLE = (
    (Version(1, 5, 7), Version(1, 6, 2)),
    (Version(1, 6, 6), Version(1, 6, 2)),
    (Version(1, 7, 5), Version(1, 7, 1)),
    (Version(1, 8, 2), Version(1, 8, 2)),
    (Version(1, 9, 8), Version(1, 9, 0)),
)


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

    def _steps(self) -> list[Step]:
        return [replace(self._step_of(each), guessed=self._mark_of(each)) for each in self._chosen]

    def _result(self, steps: list[Step]) -> Change:
        self._warn_of_early_starts(steps)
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
        moved = replace(
            each, demand=demand.replace(request=Request("latest")), pins=(), locked=None
        )
        row = None if self._target else self._row_of(each)
        if row and self._can_have(moved, row[1]):
            version = self._planner.hashes.fetch(self._engine, row[1])
            return Step(each, demand, version, Phrase(text="OpenTofu's migration table"))
        best = self._reach.best((moved,))
        if best is None:
            raise self._reach.refusal((moved,))
        if row:
            self._notes.info(
                f"{each.root} cannot have OpenTofu {row[1]}, which the migration table gives, "
                "so it takes the newest that is allowed"
            )
        reason = f"--to {self._target}" if self._target else "the newest allowed"
        return Step(each, demand, best, Phrase(text=reason))

    def _mark_of(self, each: RootVersion) -> Mark:
        """An engine alone confirms no version, and nor will a runner that is edited to match."""
        is_kept = VERSION in each.mark and not self._target
        return frozenset([VERSION, DISPUTED]) if is_kept else NO_MARK

    def _can_have(self, each: RootVersion, version: Version) -> bool:
        is_allowed = not self._reach.objection((each,), version)
        return is_allowed and version in self._planner.releases.listing(self._engine).versions

    def _row_of(self, each: RootVersion) -> tuple[Version, Version] | None:
        if self._engine is not OPENTOFU or each.current is None:
            return None
        minor = each.current.minor
        return next((row for row in _TABLE if minor <= row[0].minor), None)

    def _warn_of_early_starts(self, steps: list[Step]) -> None:
        early = defaultdict(list)
        for step in steps:
            each, row = step.start, self._row_of(step.start)
            if row and each.current and each.current < row[0]:
                early[each.current, row[0]].append(each.root)
        for (current, first), roots in early.items():
            self._notes.warn(
                f"{listed(roots)} {'are' if roots[1:] else 'is'} on Terraform {current}, and "
                f"OpenTofu's guide advises upgrading to {first} and applying with that first"
            )
