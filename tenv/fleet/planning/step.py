"""The version that a goal gives a root, before any file is edited for it."""

from __future__ import annotations

from dataclasses import dataclass

from tenv.fleet.planning.inventory import RootVersion
from tenv.fleet.planning.moves import EngineMove, Move
from tenv.project.lockfile import NO_MARK, Mark
from tenv.project.pins.pin import Pin
from tenv.project.requirements import Requirement
from tenv.resolve.demand import Demand
from tenv.resolve.ranges import allowed
from tenv.resolve.reasons import CHOSEN, Reason
from tenv.tools import Tool
from tenv.version import Version


@dataclass(frozen=True)
class Step:
    start: RootVersion
    demand: Demand  # what the root says of the tool that it moves to
    version: Version
    reason: Reason
    series: str = ""  # what a pin such as `1.5` becomes, where that is not the version itself
    basis: str = CHOSEN
    guessed: Mark = NO_MARK  # the mark that the root's entry gets
    state_keeps_providers: bool = False  # the new engine fetches them from the old one's registry

    @property
    def tool(self) -> Tool:
        return self.demand.tool

    @property
    def changes_engine(self) -> bool:
        return self.tool is not self.start.tool

    @property
    def in_the_way(self) -> list[Requirement]:
        return [each for each in self.demand.limits.constraints if not each.allows(self.version)]

    @property
    def move(self) -> Move:
        fields = (self.start.root, self.tool, self.start.running, self.version, self.reason)
        if self.changes_engine:
            return EngineMove(*fields, self.basis, self.start.tool)
        return Move(*fields, self.basis)

    def text_for(self, pin: Pin) -> str | None:
        """What one of the root's pins must say, or None where it can stay."""
        request = pin.request()
        met = [each for each in self.demand.limits.constraints if each.allows(self.version)]
        if not self.changes_engine and allowed(request, met, [self.version]):
            return None
        return self.series if self.series and request.prefix else str(self.version)
