"""How far each root is behind."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

from tenv.fleet.goals import Goal
from tenv.fleet.upgrading.inventory import Inventory
from tenv.fleet.upgrading.upgrade_goals import HeldBack, Options, UpgradeGoals
from tenv.formats.text import Origin
from tenv.install.releases import NoMatchError, Releases
from tenv.remote import assets
from tenv.request import Request
from tenv.resolve.demand import Choice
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


def rows(inventory: Inventory, releases: Releases, running: list[Choice]) -> list[Row]:
    """`running` is what this machine decides, which gives an open-ended root a current version."""
    stated = {(each.directory, each.tool): each for each in inventory.own}
    pairs = [(c, stated.get((c.demand.directory, c.demand.tool))) for c in running]
    goals = UpgradeGoals(inventory, releases, Options())
    patch_goals = UpgradeGoals(inventory, releases, Options(patch=True))

    @cache
    def newest(
        tool: Tool, age: tuple[int, Origin] | None, current: Version | None
    ) -> Version | None:
        try:
            goal = Goal(tool, Request("latest"), min_age=age)
            return next(releases.candidates(goal, running=current))
        except NoMatchError:
            return None

    found = {}
    for group in goals.groups([each for _, each in pairs if each]):
        reach = (patch_goals.best(group), goals.best(group), goals.held_back(group))
        found.update(dict.fromkeys(group, reach))
    result = []
    for choice, each in pairs:
        demand, current = choice.demand, choice.version
        root = inventory.project.name_of(demand.directory)
        row = Row(root, demand.tool, current, newest(demand.tool, demand.min_age, current))
        if each:
            patch, allowed, held_back = found[each]
            if each.current is None:  # only this machine has a minor for it
                here = replace(each, locked=current)
                patch = patch_goals.best((here,)) if current else None
            row = replace(
                row, newest_patch=patch, newest_allowed=allowed, held_back=held_back.get(each)
            )
        result.append(row)
    return result
