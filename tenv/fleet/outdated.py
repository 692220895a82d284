"""How far each root is behind."""

from __future__ import annotations

from dataclasses import dataclass

from tenv.fleet import upgrade
from tenv.fleet.survey import Project, use_of
from tenv.install.releases import Releases, ranked
from tenv.remote import assets
from tenv.resolve.demand import Choice
from tenv.tools import Tool
from tenv.version import Version


@dataclass(frozen=True)
class Prospect:
    root: str
    tool: Tool
    current: Version | None
    newest_allowed: Version | None
    newest: Version | None

    @property
    def is_outdated(self) -> bool:
        return bool(self.newest) and not (
            self.current and self.newest and self.newest <= self.current
        )

    @property
    def release_notes(self) -> str | None:
        """Those of the version that an upgrade would bring, or else of the newest."""
        allowed = self.newest_allowed
        can_move = allowed and not (self.current and allowed <= self.current)
        version = allowed if can_move else self.newest
        return assets.notes_url(self.tool, version) if version else None


def prospect(project: Project, releases: Releases, running: Choice) -> Prospect:
    """`running` is what this machine decides, which gives an open-ended root a current version."""
    tool = running.demand.tool
    listing = releases.listing(tool)
    use = use_of(project.context, running.demand.directory, tool, use_lock=False)
    goal = upgrade.goal_of(upgrade.standings(project, [use]), None) if use.demand else None
    return Prospect(
        project.name_of(running.demand.directory),
        tool,
        running.version,
        next(iter(ranked(goal, listing)), None) if goal else None,
        max(filter(listing.is_stable, listing.versions), default=None),
    )
