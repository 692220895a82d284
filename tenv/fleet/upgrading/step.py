"""A root's move to another version, or to the other engine, before any file is edited for it."""

from __future__ import annotations

from dataclasses import dataclass

from tenv.fleet.moves import Move
from tenv.fleet.upgrading.inventory import RootVersion
from tenv.project.pins.pin_files import Pin
from tenv.project.requirements import Requirement
from tenv.resolve.demand import Demand, allowed
from tenv.tools import Tool
from tenv.version import Version


@dataclass(frozen=True)
class EngineMove(Move):
    """`old` is a version of `old_tool`."""

    old_tool: Tool | None = None

    @property
    def is_downgrade(self) -> bool:
        return False  # the two engines' numbers do not compare

    @property
    def is_large(self) -> bool:
        return False

    def fields(self) -> dict[str, object]:
        return super().fields() | {"from_tool": self.old_tool and self.old_tool.name}

    def __str__(self) -> str:
        return f"{self.root}: {self.old_tool} {self.old or '(none)'} -> {self.tool} {self.new}"


@dataclass(frozen=True)
class Step:
    start: RootVersion
    demand: Demand  # what the root says of the tool that it moves to
    version: Version
    reason: str
    series: str = ""  # what a pin such as `1.5` becomes, where that is not the version itself

    @property
    def tool(self) -> Tool:
        return self.demand.tool

    @property
    def changes_engine(self) -> bool:
        return self.tool is not self.start.tool

    @property
    def in_the_way(self) -> list[Requirement]:
        return [each for each in self.demand.requirements if not each.allows(self.version)]

    @property
    def move(self) -> Move:
        fields = (self.start.root, self.tool, self.start.current, self.version, self.reason)
        return EngineMove(*fields, self.start.tool) if self.changes_engine else Move(*fields)

    def text_for(self, pin: Pin) -> str | None:
        """What one of the root's pins must say, or None where it can stay."""
        request = pin.request()
        met = [each for each in self.demand.requirements if each.allows(self.version)]
        if not self.changes_engine and allowed(request, met, [self.version]):
            return None
        return self.series if self.series and request.prefix else str(self.version)
