"""`outdated`: how far each root is behind."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, replace

from tenv.fleet.planning import required_minors
from tenv.fleet.planning.inventory import RootVersion
from tenv.fleet.planning.moves import Newest
from tenv.fleet.planning.planner import Goal, Planner
from tenv.fleet.planning.reach import HeldBack, Options, Reach
from tenv.fleet.planning.step import Step
from tenv.install.releases import NoMatchError
from tenv.remote import assets
from tenv.request import Request
from tenv.resolve.demand import Choice
from tenv.resolve.ranges import Limits, Range
from tenv.tools import Tool
from tenv.version import Version


@dataclass(frozen=True)
class Row:
    root: str
    tool: Tool
    current: Version | None
    newest: Version | None
    newest_patch: Version | None = None  # what `upgrade --patch` gives
    newest_allowed: Version | None = None  # what `upgrade` gives
    held_back: HeldBack | None = None

    @property
    def is_outdated(self) -> bool:
        return self._is_newer(self.newest)

    @property
    def release_notes(self) -> str | None:
        """Those of the version that an upgrade would bring, or else of the newest."""
        version = self.newest_allowed if self._is_newer(self.newest_allowed) else self.newest
        return assets.notes_url(self.tool, version) if version else None

    def within(self, project: str) -> Row:
        """With the names that its roots have from further up, where the project has that name."""

        def name(root: str) -> str:
            return posixpath.normpath(posixpath.join(project, root))

        held = self.held_back
        held = held and replace(held, by=replace(held.by, root=name(held.by.root)))
        return replace(self, root=name(self.root), held_back=held)

    def fields(self) -> dict[str, object]:
        """Its row in JSON output."""
        versions = {
            "current": self.current,
            "newest_patch": self.newest_patch,
            "newest_allowed": self.newest_allowed,
            "newest": self.newest,
        }
        return {
            "path": self.root,
            "tool": self.tool.name,
            **{name: version and str(version) for name, version in versions.items()},
            "outdated": self.is_outdated,
            "held_back_by": self.held_back and self.held_back.by.root,
            "release_notes": self.release_notes,
        }

    def _is_newer(self, version: Version | None) -> bool:
        return bool(version and (self.current is None or self.current < version))


class Outdated(Goal[list[Row]]):
    """`running` is what this machine decides, which gives an open-ended root a current version."""

    def __init__(self, planner: Planner, running: list[Choice]) -> None:
        super().__init__(planner)
        stated = {(each.directory, each.tool): each for each in planner.inventory.own}
        self._running = [(c, stated.get((c.demand.directory, c.demand.tool))) for c in running]
        self._reach = Reach(planner, Options(), verify=False)
        self._patches = Reach(planner, Options(patch=True), verify=False)
        self._groups = self._reach.groups([each for _, each in self._running if each])

    def _steps(self) -> list[Step]:
        """As far as a plain `upgrade` reaches."""
        reason = Newest()
        return [
            Step(each, each.demand, version, reason)
            for group in self._groups
            if (version := self._reach.best(group))
            for each in group
        ]

    def _result(self, steps: list[Step]) -> list[Row]:
        required_minors.explain(self._notes, steps)
        allowed = {step.start: step.version for step in steps}
        patches: dict[RootVersion, Version | None] = {}
        held_back: dict[RootVersion, HeldBack] = {}
        for group in self._groups:
            patches.update(dict.fromkeys(group, self._patches.best(group)))
            held_back |= self._reach.held_back(group)
        rows = []
        for choice, each in self._running:
            demand, current = choice.demand, choice.version
            root = self._project.name_of(demand.directory)
            row = Row(root, demand.tool, current, self._newest(choice))
            if each:
                patch = patches[each]
                if each.current is None:  # only this machine has a minor for it
                    patch = (
                        self._patches.best((replace(each, locked=current),)) if current else None
                    )
                row = replace(
                    row,
                    newest_patch=patch,
                    newest_allowed=allowed.get(each),
                    held_back=held_back.get(each),
                )
            rows.append(row)
        return rows

    def _newest(self, choice: Choice) -> Version | None:
        limits = Limits(min_age=choice.demand.limits.min_age)
        wanted = Range(choice.demand.tool, Request("latest"), limits)
        try:
            return self._planner.best(wanted, choice.version, verify=False)
        except NoMatchError:
            return None
