"""The versions that a root may move to."""

from __future__ import annotations

from collections.abc import Iterable

from tenv.fleet.planning.moves import Phrase
from tenv.formats.text import Origin
from tenv.project.requirements import Requirement
from tenv.request import Request
from tenv.resolve.demand import Demand
from tenv.resolve.ranges import Range, allowed, can_hold
from tenv.version import Version


class Destinations(Range):
    """Those of one root, or of roots that move together."""

    pins: tuple[Request, ...] = ()  # those that stay as they are, and so must hold the version too

    reason = Phrase(text="as far as the project allows it")

    def ranked(self, versions: list[Version]) -> list[Version]:
        fitting = super().ranked(versions)
        for pin in self.pins:
            fitting = [each for each in fitting if allowed(pin, self.limits.constraints, [each])]
        if near := self.near:  # a step down within the minor is the last resort too
            fitting.sort(key=lambda version: version < near)
        return fitting

    @property
    def is_possible(self) -> bool:
        """Whether any version, released or not, could be among them."""
        if self.request.is_system:
            return False
        if self.needed:
            return bool(self.ranked([self.needed]))
        return can_hold(self.request, self.limits.rules)

    def within_pin(self, pin: Request, origin: Origin) -> Destinations | None:
        """What is left with that pin as it is, if anything."""
        left = self.replace(pins=(*self.pins, pin))
        if bound := as_bound(pin, origin):
            left = left.replace(limits=self.limits.adding([bound]))
        elif pin.pattern and not (self.request.exact or self.request.is_keyword):
            return None  # only a list of releases could tell whether the two meet
        return left if left.is_possible else None


def within_demand(demand: Demand, target: Request) -> Destinations | None:
    """The target with the root's pin as it is, or None where the root cannot take it."""
    found = Destinations(demand.tool, target, demand.limits)
    if demand.reason.is_open:
        return found if found.is_possible else None
    return found.within_pin(demand.request, demand.reason.origin or Origin("--to"))


def as_bound(pin: Request, origin: Origin) -> Requirement | None:
    """None for a keyword or a pattern."""
    text = str(pin)
    if pin.prefix:
        major, minor = pin.prefix.minor
        text = f"~> {major}.{minor}.0" if pin.prefix.written == 2 else f"~> {major}.0"
    return (
        Requirement("the pin", text, origin) if pin.exact or pin.constraint or pin.prefix else None
    )


def meaning(wanted: Range) -> object:
    """Equal for ranges that rank every list alike."""
    limits = wanted.limits
    pins = tuple(map(str, wanted.pins)) if isinstance(wanted, Destinations) else None
    rules = [tuple(map(meaning_of_bound, each)) for each in (limits.constraints, limits.policy)]
    age = limits.min_age and limits.min_age[0]
    return (wanted.tool, str(wanted.request), wanted.near, age, pins, *rules)


def meaning_of_bound(bound: Requirement) -> object:
    """Equal for bounds that allow the same versions, wherever they are written."""
    return (bound.name, str(bound.constraint), bound.applies_from, bound.refused_from)


def distinct(bounds: Iterable[Requirement]) -> tuple[Requirement, ...]:
    return tuple({meaning_of_bound(bound): bound for bound in bounds}.values())
