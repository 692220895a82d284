"""Where a root may move: the question that `lock`, `outdated` and `upgrade` share."""

from __future__ import annotations

from tenv.errors import TenvError
from tenv.formats.text import Origin
from tenv.project.requirements import Requirement
from tenv.request import Request
from tenv.resolve.demand import CONSTRAINTS, NEWEST, Demand, Range, allowed, can_hold
from tenv.tools import Tool, find_tool
from tenv.version import Version


class Goal(Range):
    """The versions that a root, or roots that move together, may move to."""

    pins: tuple[Request, ...] = ()  # those that stay as they are, and so must hold the version too

    def ranked(self, versions: list[Version]) -> list[Version]:
        fitting = super().ranked(versions)
        for pin in self.pins:
            fitting = [each for each in fitting if allowed(pin, self.requirements, [each])]
        if near := self.near:  # a step down within the minor is the last resort too
            fitting.sort(key=lambda version: version < near)
        return fitting

    @property
    def is_possible(self) -> bool:
        """Whether any version, released or not, could be in it."""
        if self.request.is_system:
            return False
        if self.needed:
            return bool(self.ranked([self.needed]))
        return can_hold(self.request, (*self.requirements, *self.policy))

    @property
    def reason(self) -> str:
        return "as far as the project allows it"

    def within_pin(self, pin: Request, origin: Origin) -> Goal | None:
        """What is left of the goal with that pin as it is, if anything."""
        goal = self.replace(pins=(*self.pins, pin))
        if bound := as_bound(pin, origin):
            goal = goal.replace(requirements=(*self.requirements, bound))
        elif pin.pattern and not (self.request.exact or self.request.is_keyword):
            return None  # only a list of releases could tell whether the two meet
        return goal if goal.is_possible else None


def parse_target(text: str) -> tuple[Tool, Request]:
    name, _, request = text.partition("@")
    tool = find_tool(name)
    if tool is None or not request:
        raise TenvError(f"'{text}' is not TOOL@REQUEST", "write it as in tofu@1.9.1")
    return tool, Request(request)


def within_constraints(demand: Demand, target: Request) -> Goal:
    """The target as far as the root's constraints and policy allow, whatever its pin says."""
    return Goal(demand.tool, target, demand.requirements, demand.policy, demand.min_age)


def within_demand(demand: Demand, target: Request) -> Goal | None:
    """The target with the root's pin as it is, or None where the root cannot take it."""
    goal = within_constraints(demand, target)
    if demand.source in (NEWEST, CONSTRAINTS):
        return goal if goal.is_possible else None
    return goal.within_pin(demand.request, demand.origin or Origin("--to"))


def as_bound(pin: Request, origin: Origin) -> Requirement | None:
    """None for a keyword or a pattern."""
    text = str(pin)
    if pin.prefix:
        major, minor = pin.prefix.numbers[:2]
        text = f"~> {major}.{minor}.0" if pin.prefix.written == 2 else f"~> {major}.0"
    return (
        Requirement("the pin", text, origin) if pin.exact or pin.constraint or pin.prefix else None
    )
