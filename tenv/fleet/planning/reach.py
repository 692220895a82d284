"""How far roots can go, given the pins that they share and their limits."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from tenv.caching import remembered
from tenv.errors import TenvError
from tenv.fleet.planning import required_minors
from tenv.fleet.planning.destinations import Destinations, as_bound, distinct, meaning_of_bound
from tenv.fleet.planning.inventory import RootVersion
from tenv.fleet.planning.planner import Planner
from tenv.fleet.planning.rewriting import constraint_edits
from tenv.formats.text import Origin
from tenv.install.releases import NoMatchError, ranked
from tenv.project.pins import pin_files
from tenv.project.requirements import Requirement
from tenv.request import Request
from tenv.resolve.demand import Demand
from tenv.resolve.ranges import Limits
from tenv.version import Version

Group = tuple[RootVersion, ...]  # roots that move together, since they share a pin that must change

_PATCH, _MINOR, _REQUIRED = map(Origin, ("--patch", "--minor", "its version of Terraform"))


@dataclass(frozen=True)
class Options:
    target: Request | None = None
    patch: bool = False  # stay within the minor
    fix: bool = False  # take the smallest step, each root by itself
    constraints: bool = False  # rewrite those that are in the way
    minor: bool = False  # go no further than the next minor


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


class Reach:
    """`verify` is as in `Planner.best`."""

    def __init__(self, planner: Planner, options: Options, *, verify: bool = True) -> None:
        self._planner = planner
        self._inventory = planner.inventory
        self._options = options
        self._verify = verify
        self.memo: dict[Hashable, Any] = {}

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

    def within_pin(self, each: RootVersion) -> Destinations | None:
        """Where the root can go with its pin as it is, if anywhere."""
        return None if each.demand.request.exact else self._destinations((each,), keeps_ranges=True)

    def best(self, group: Group) -> Version | None:
        """None where no release is allowed."""
        current = group[0].current
        within_ranges = self._destinations(group, keeps_ranges=True)
        best = self._best_of(within_ranges, current)
        if best is None and (self._options.fix or (self._options.target and not within_ranges)):
            return self._best_of(self._destinations(group, keeps_ranges=False), current)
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
        wanted = Destinations(tool, target or Request("latest"))
        if not self._has_release(wanted):
            problem = f"nothing was changed, since no release of {tool} matches '{wanted.request}'"
            return TenvError(problem, f"list the releases with `tenv {tool.command} list-remote`")
        together: dict[object, Requirement] = {}
        for each in group:
            for bound in self._bounds(each):
                if meaning_of_bound(bound) in together:
                    continue
                together[meaning_of_bound(bound)] = bound
                if not self._has_release(wanted.replace(limits=Limits(tuple(together.values())))):
                    return self._blocked(problem, each, bound)
        return TenvError(f"{problem} yet", "wait, or name an exact version with --to")

    def _has_release(self, wanted: Destinations) -> bool:
        if wanted.request.exact or not wanted.is_possible:
            return wanted.is_possible
        return bool(ranked(wanted, self._planner.releases.listing(wanted.tool)))

    def _blocked(self, problem: str, each: RootVersion, bound: Requirement) -> TenvError:
        if each.current and bound.origin == _PATCH:
            major, minor = each.current.minor
            problem += f": {each.root} is on {major}.{minor}, and --patch keeps it there"
            return TenvError(problem, "leave out --patch")
        if bound.origin == _MINOR:
            problem += f": {each.root} is on {each.running}, and --minor moves it by only one"
            return TenvError(problem, "leave out --minor")
        problem += f": {each.root} has {bound}"
        if why := self._planner.kept.get(self._inventory.place_of(bound)):
            return TenvError(f"{problem}, which is not rewritten: {why}", "change it by hand")
        if not self._options.constraints and bound in each.demand.limits.constraints:
            return TenvError(problem, "add --constraints to rewrite it")
        return TenvError(problem, "choose another version, or change that by hand")

    def _bounds(self, each: RootVersion) -> list[Requirement]:
        return [*each.demand.limits.policy, *self._requirements(each)]

    def _requirements(self, each: RootVersion) -> list[Requirement]:
        found = self._constraints(each.demand)
        for pin in each.pins:
            is_generated = not pin_files.directory_of(pin.origin.name)  # so it cannot be rewritten
            if is_generated and (bound := as_bound(pin.request(), pin.origin)):
                found.append(bound)
        if self._options.patch and each.current:
            major, minor = each.current.minor
            found.append(Requirement("the minor", f"~> {major}.{minor}.0", _PATCH))
        if self._options.minor and each.running:
            found.append(_up_to(self._minor_after(each, each.running), _MINOR))
        target = self._options.target
        is_free = self._options.fix or (target and not target.is_keyword)
        if not is_free and (required := required_minors.after(each)):
            found.append(_up_to(required, _REQUIRED))
        return found

    @remembered
    def _minor_after(self, each: RootVersion, version: Version) -> tuple[int, ...]:
        """The next that has a release which is not banned, or else its own."""
        if required := required_minors.after(each):
            return required
        released = self._planner.releases.listing(each.tool).versions
        later = (v for v in released if v.minor > version.minor and not v.pre)
        usable = (v.minor for v in later if not each.demand.limits.ban_of(v))
        return min(usable, default=version.minor)

    def _constraints(self, demand: Demand) -> list[Requirement]:
        """The root's, less what `--constraints` would rewrite."""
        is_lowest = (self._options.target or demand.request).wants_lowest  # which they define
        if is_lowest or not self._options.constraints:
            return list(demand.limits.constraints)
        found = []
        for stated in demand.limits.constraints:
            if self._inventory.place_of(stated) in self._planner.kept:
                found.append(stated)
            else:
                found += constraint_edits.exclusions_in(stated)
        return found

    def _destinations(self, group: Group, *, keeps_ranges: bool) -> Destinations | None:
        first, target = group[0], self._options.target
        own = first.demand.request
        keeps_request = keeps_ranges and not own.exact
        request = target or (own if keeps_request else Request("latest"))
        ages = [each.demand.limits.min_age for each in group if each.demand.limits.min_age]
        limits = Limits(
            distinct(bound for each in group for bound in self._requirements(each)),
            distinct(rule for each in group for rule in each.demand.limits.policy),
            max(ages, key=lambda age: age[0], default=None),
        )
        found: Destinations | None
        found = Destinations(first.tool, request, limits, near=self._start_of(first))
        ranges = {pin.text: pin for each in group for pin in each.pins if pin.is_range}
        for pin in ranges.values() if keeps_ranges else ():
            if found and str(pin.request()) != str(request):
                found = found.within_pin(pin.request(), pin.origin)
        return found if found and found.is_possible else None

    def _start_of(self, each: RootVersion) -> Version | None:
        if self._options.target or not self._options.fix:
            return None
        return each.current or each.demand.request.prefix or Version(0)

    def _best_of(self, wanted: Destinations | None, current: Version | None) -> Version | None:
        # A constraint that was written for one engine may name a version that the other lacks.
        if wanted is None or (wanted.needed and not self._has_release(wanted)):
            return None
        try:
            return self._planner.best(wanted, current, verify=self._verify)
        except NoMatchError:
            return None


def _up_to(minor: tuple[int, ...], origin: Origin) -> Requirement:
    return Requirement("the limit", f"< {minor[0]}.{minor[1] + 1}.0", origin)
