"""The version that an upgrade gives each root. `outdated` shows it, and `upgrade` acts on it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from tenv.errors import TenvError
from tenv.fleet import goals
from tenv.fleet.goals import Goal
from tenv.fleet.upgrading import constraint_edits
from tenv.fleet.upgrading.inventory import Inventory, Place, RootVersion
from tenv.formats.text import Origin
from tenv.install.releases import NoMatchError, Releases, first_available, ranked
from tenv.project.pins import pin_files
from tenv.project.requirements import Requirement
from tenv.request import Request
from tenv.resolve.demand import Demand
from tenv.tools import Tool
from tenv.version import Version

Group = tuple[RootVersion, ...]  # roots that move together, since they share a pin that must change


@dataclass(frozen=True)
class Options:
    target: Request | None = None
    patch: bool = False  # stay within the minor
    fix: bool = False  # take the smallest step, each root by itself
    constraints: bool = False  # rewrite those that are in the way


@dataclass(frozen=True)
class HeldBack:
    """A root that could go further with a pin of its own."""

    alone: Version
    by: RootVersion
    bound: Requirement

    @property
    def message(self) -> str:
        pin = self.by.pins[0].origin
        return f"{self.by.root} holds back the pin at {pin}, since it has {self.bound}"


class UpgradeGoals:
    """`confirm` raises for a release that is listed but cannot be had."""

    def __init__(
        self,
        inventory: Inventory,
        releases: Releases,
        options: Options,
        confirm: Callable[[Tool, Version], Version] = lambda _, version: version,
    ) -> None:
        self._inventory = inventory
        self._releases = releases
        self._options = options
        self._confirm = confirm
        self._best: dict[object, Version | None] = {}
        self.kept: dict[Place, str] = {}  # the constraints that cannot be rewritten, and why

    def keep(self, constraints: dict[Place, str]) -> bool:
        """Make them bounds after all. Returns whether any of them was not one yet."""
        is_news = not constraints.keys() <= self.kept.keys()
        self.kept |= constraints
        return is_news

    def groups(self, chosen: list[RootVersion]) -> list[Group]:
        """Without a target, the roots that share a pin bound it, whether chosen or not."""
        eligible = set(chosen if self._options.target else self._inventory.everyone)
        position = {each: index for index, each in enumerate(self._inventory.everyone)}
        found, seen_roots, seen_pins = [], set(), set()
        for first in chosen:
            if first in seen_roots:
                continue
            seen_roots.add(first)
            members = [first]
            for member in members:  # grows with each pin
                if self._options.fix or self.within_pin(member):
                    continue
                for pin in member.pins:
                    key = (member.tool, self._inventory.place_of(pin))
                    if key not in seen_pins:
                        seen_pins.add(key)
                        sharing = self._inventory.pinned_by(member.tool, pin)
                        added = [s for s in sharing if s in eligible and s not in seen_roots]
                        added = [each for each in added if not self.within_pin(each)]
                        seen_roots.update(added)
                        members += added
            found.append(tuple(sorted(members, key=position.__getitem__)))
        return found

    def within_pin(self, each: RootVersion) -> Goal | None:
        """Where the root can go with its pin as it is, if anywhere."""
        return None if each.demand.request.exact else self._goal((each,), keeps_ranges=True)

    def best(self, group: Group) -> Version | None:
        """None where no release is allowed."""
        current = group[0].current
        goal = self._goal(group, keeps_ranges=True)
        best = self._best_of(goal, current) if goal else None
        may_leave_ranges = self._options.fix or (self._options.target and goal is None)
        if best is None and may_leave_ranges and (goal := self._goal(group, keeps_ranges=False)):
            return self._best_of(goal, current)
        return best

    def held_back(self, group: Group) -> dict[RootVersion, HeldBack]:
        if len(group) == 1:
            return {}
        together = self.best(group) or group[0].current
        further = {}
        for each in group:
            alone = self.best((each,))
            if alone and together and together < alone:
                further[each] = alone
        objections = {version: self.objection(group, version) for version in {*further.values()}}
        return {
            each: HeldBack(alone, *objection)
            for each, alone in further.items()
            if (objection := objections[alone])
        }

    def objection(self, group: Group, version: Version) -> tuple[RootVersion, Requirement] | None:
        stated = ((each, bound) for each in group for bound in self._bounds(each))
        return next((pair for pair in stated if not pair[1].allows(version)), None)

    def refusal(self, group: Group) -> TenvError:
        """Why `best` finds nothing. It names the first bound that leaves no version."""
        tool, target = group[0].tool, self._options.target
        problem = f"{tool} {target} is not allowed" if target else f"no {tool} release is allowed"
        problem = f"nothing was changed, since {problem}"
        goal = Goal(tool, target or Request("latest"))
        if not self._has_release(goal):
            problem = f"nothing was changed, since no release of {tool} matches '{goal.request}'"
            return TenvError(problem, f"list the releases with `tenv {tool.command} list-remote`")
        together: dict[object, Requirement] = {}
        for each in group:
            for bound in self._bounds(each):
                if _meaning(bound) in together:
                    continue
                together[_meaning(bound)] = bound
                if not self._has_release(goal.replace(requirements=tuple(together.values()))):
                    return self._blocked(problem, each, bound)
        return TenvError(f"{problem} yet", "wait, or name an exact version with --to")

    def _has_release(self, goal: Goal) -> bool:
        if goal.request.exact or not goal.is_possible:
            return goal.is_possible
        return bool(ranked(goal, self._releases.listing(goal.tool)))

    def _blocked(self, problem: str, each: RootVersion, bound: Requirement) -> TenvError:
        if each.current and not bound.origin.is_file:
            major, minor = each.current.numbers[:2]
            problem += f": {each.root} is on {major}.{minor}, and --patch keeps it there"
            return TenvError(problem, "leave out --patch")
        problem += f": {each.root} has {bound}"
        if why := self.kept.get(self._inventory.place_of(bound)):
            return TenvError(f"{problem}, which is not rewritten: {why}", "change it by hand")
        if not self._options.constraints and bound in each.demand.requirements:
            return TenvError(problem, "add --constraints to rewrite it")
        return TenvError(problem, "choose another version, or change that by hand")

    def _bounds(self, each: RootVersion) -> list[Requirement]:
        return [*each.demand.policy, *self._requirements(each)]

    def _requirements(self, each: RootVersion) -> list[Requirement]:
        found = self._constraints(each.demand)
        for pin in each.pins:
            is_generated = (
                pin_files.directory_of(pin.origin.name) is None
            )  # so it cannot be rewritten
            if is_generated and (bound := goals.as_bound(pin.request(), pin.origin)):
                found.append(bound)
        if self._options.patch and each.current:
            major, minor = each.current.numbers[:2]
            found.append(Requirement("the minor", f"~> {major}.{minor}.0", Origin("--patch")))
        return found

    def _constraints(self, demand: Demand) -> list[Requirement]:
        """The root's, less what `--constraints` would rewrite."""
        is_lowest = (self._options.target or demand.request).wants_lowest  # which they define
        if is_lowest or not self._options.constraints:
            return list(demand.requirements)
        found = []
        for stated in demand.requirements:
            if self._inventory.place_of(stated) in self.kept:
                found.append(stated)
            else:
                found += constraint_edits.exclusions_in(stated)
        return found

    def _goal(self, group: Group, *, keeps_ranges: bool) -> Goal | None:
        first, target = group[0], self._options.target
        own = first.demand.request
        keeps_request = keeps_ranges and not own.exact
        request = target or (own if keeps_request else Request("latest"))
        ages = [each.demand.min_age for each in group if each.demand.min_age]
        goal: Goal | None = goals.within_constraints(first.demand, request).replace(
            requirements=_distinct(bound for each in group for bound in self._requirements(each)),
            policy=_distinct(rule for each in group for rule in each.demand.policy),
            min_age=max(ages, key=lambda age: age[0], default=None),
            near=self._start_of(first),
        )
        ranges = {pin.text: pin for each in group for pin in each.pins if pin.is_range}
        for pin in ranges.values() if keeps_ranges else ():
            if goal and str(pin.request()) != str(request):
                goal = goal.within_pin(pin.request(), pin.origin)
        return goal if goal and goal.is_possible else None

    def _start_of(self, each: RootVersion) -> Version | None:
        if self._options.target or not self._options.fix:
            return None
        return each.current or each.demand.request.prefix or Version(0)

    def _best_of(self, goal: Goal, current: Version | None) -> Version | None:
        """Most roots of a fleet have the same goal, and ranking takes as long as the list is."""
        key = (
            goal.tool,
            current,
            goal.near,
            goal.min_age and goal.min_age[0],
            tuple(map(str, (goal.request, *goal.pins))),
            tuple(map(_meaning, goal.requirements + goal.policy)),
        )
        if key not in self._best:
            self._best[key] = self._look_up(goal, current)
        return self._best[key]

    def _look_up(self, goal: Goal, current: Version | None) -> Version | None:
        # A constraint that was written for one engine may name a version that the other lacks.
        if goal.needed and not self._has_release(goal):
            return None
        try:
            candidates = self._releases.candidates(goal, running=current)
        except NoMatchError:
            return None
        return first_available(candidates, partial(self._confirm, goal.tool))


def _meaning(bound: Requirement) -> tuple[object, ...]:
    """Equal for bounds that allow the same versions, wherever they are written."""
    return (bound.name, str(bound.constraint), bound.applies_from, bound.refused_from)


def _distinct(bounds: Iterable[Requirement]) -> tuple[Requirement, ...]:
    return tuple({_meaning(bound): bound for bound in bounds}.values())
