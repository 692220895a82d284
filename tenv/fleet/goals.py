"""Where a root may move: the question that `lock`, `outdated` and `upgrade` share."""

from __future__ import annotations

from collections.abc import Sequence

from tenv.errors import TenvError
from tenv.project.requirements import Requirement
from tenv.project.text import Origin
from tenv.request import Request
from tenv.resolve.demand import Demand, Range, can_hold
from tenv.tools import Tool, find_tool
from tenv.version import Version


class Goal(Range):
    """The versions that a root, or roots that move together, may move to."""

    kept: Demand | None = None  # a demand that stays as it is, and so must admit the version too

    def ranked(self, versions: list[Version]) -> list[Version]:
        fitting = super().ranked(versions)
        return list(filter(self.kept.admits, fitting)) if self.kept else fitting


def parse_target(text: str) -> tuple[Tool, Request]:
    name, _, request = text.partition("@")
    tool = find_tool(name)
    if tool is None or not request:
        raise TenvError(f"'{text}' is not TOOL@REQUEST", "write it as in tofu@1.9.1")
    return tool, Request(request)


def within_constraints(tool: Tool, target: Request, bounds: Sequence[Requirement]) -> Goal | None:
    """None where no version of the target can fit them."""
    if target.is_system or not can_hold(target, bounds):
        return None
    return Goal(tool, target, tuple(bounds))


def within_demand(demand: Demand, target: Request) -> Goal | None:
    """The target of `--to` with the root's pin as it is, or None where the root cannot take it."""
    bounds = list(demand.requirements)
    own = demand.request
    if own.exact or own.constraint or own.prefix:
        text = str(own)
        if own.prefix:
            major, minor = own.prefix.numbers[:2]
            text = f"~> {major}.{minor}.0" if own.prefix.written == 2 else f"~> {major}.0"
        bounds.append(Requirement("the pin", text, demand.origin or Origin("--to")))
    elif own.pattern and not (target.exact or target.is_keyword):
        return None  # only a list of releases could tell whether the two meet
    goal = within_constraints(demand.tool, target, bounds)
    if goal is None or (target.exact and not demand.admits(target.exact)):
        return None
    return goal.replace(kept=demand)
