"""Choosing the steps that take roots to the other engine."""

from __future__ import annotations

from dataclasses import replace

from tenv import messages
from tenv.errors import TenvError
from tenv.fleet.hashes import Hashes
from tenv.fleet.upgrading.change import Change
from tenv.fleet.upgrading.inventory import Inventory, RootVersion, stated_demand
from tenv.fleet.upgrading.step import Step
from tenv.fleet.upgrading.upgrade_goals import Options, UpgradeGoals
from tenv.install.releases import Releases
from tenv.request import Request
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


class Migration:
    def __init__(
        self, inventory: Inventory, releases: Releases, engine: Tool, options: Options
    ) -> None:
        self._inventory = inventory
        self._releases = releases
        self._engine = engine
        self._target = options.target
        self._hashes = Hashes(releases, inventory.lock)
        self._goals = UpgradeGoals(inventory, releases, options, self._hashes.fetch)

    def change(self, directories: list[str]) -> Change:
        self._inventory.refuse_rootless(directories)
        named = self._inventory.below(directories, with_conflicts=True)
        chosen = [each for each in named if each.tool.is_engine and each.tool is not self._engine]
        if not any(each.tool.is_engine for each in named):
            raise TenvError("none of those roots uses an engine", "see `tenv scan`")
        for each in chosen:
            if self._inventory.lock and not each.current:
                problem = f"nothing was changed, since {each.root} has no entry in tenv.lock"
                raise TenvError(problem, "run `tenv lock` first")
        while True:
            steps = [self._step_of(each) for each in chosen]
            change = Change(self._inventory, self._hashes, chosen, steps)
            if not self._goals.keep(change.kept_constraints()):
                break
        self._warn_of_early_starts(steps)
        return change

    def _step_of(self, each: RootVersion) -> Step:
        context = self._inventory.project.context
        demand = stated_demand(context, self._engine, each.directory)
        # The root as it would be on the other engine, where no pin holds it yet.
        moved = replace(
            each, demand=demand.replace(request=Request("latest")), pins=(), locked=None
        )
        row = None if self._target else self._row_of(each)
        if row and self._can_have(moved, row[1]):
            version = self._hashes.fetch(self._engine, row[1])
            return Step(each, demand, version, "OpenTofu's migration table")
        best = self._goals.best((moved,))
        if best is None:
            raise self._goals.refusal((moved,))
        if row:
            messages.info(
                f"{each.root} cannot have OpenTofu {row[1]}, which the migration table gives, "
                "so it takes the newest that is allowed"
            )
        reason = f"--to {self._target}" if self._target else "the newest allowed"
        return Step(each, demand, best, reason)

    def _can_have(self, each: RootVersion, version: Version) -> bool:
        is_allowed = not self._goals.objection((each,), version)
        return is_allowed and version in self._releases.listing(self._engine).versions

    def _row_of(self, each: RootVersion) -> tuple[Version, Version] | None:
        if self._engine is not OPENTOFU or each.current is None:
            return None
        minor = each.current.numbers[:2]
        return next((row for row in _TABLE if minor <= row[0].numbers[:2]), None)

    def _warn_of_early_starts(self, steps: list[Step]) -> None:
        for step in steps:
            each, row = step.start, self._row_of(step.start)
            if row and each.current and each.current < row[0]:
                messages.warn(
                    f"{each.root} is on Terraform {each.current}, and OpenTofu's guide advises "
                    f"upgrading to {row[0]} and applying with that first"
                )
