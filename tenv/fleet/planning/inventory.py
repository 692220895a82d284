"""Each root's version of each tool, what holds it there, and which roots share that."""

from __future__ import annotations

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace

from tenv.errors import TenvError
from tenv.fleet.project import Project
from tenv.fleet.states import KnownStates
from tenv.fleet.survey import Use, roots_at, survey, use_of, with_advice_on_renames
from tenv.project import modules, tree
from tenv.project.lockfile import NO_MARK, Mark
from tenv.project.pins import pin_files
from tenv.project.pins.pin import Pin
from tenv.project.requirements import Requirement
from tenv.project.state import backend
from tenv.request import Request
from tenv.resolve import requests
from tenv.resolve.declarations import NoEvidenceError
from tenv.resolve.demand import Demand
from tenv.resolve.inputs import units
from tenv.resolve.limiting import ConflictError
from tenv.resolve.ranges import can_hold
from tenv.resolve.root import Root
from tenv.resolve.tables import versions
from tenv.tools import ENGINES, TOOLS, Tool
from tenv.version import Version

Place = tuple[str, int]  # a file, with its links resolved, and a line


@dataclass(frozen=True, eq=False, slots=True)
class RootVersion:
    """One tool in one root."""

    root: str
    demand: Demand  # without the lock, and with the constraints even where the pin is exact
    pins: tuple[Pin, ...]  # the one that decides, then those beside it that must go on agreeing
    locked: Version | None
    is_root: bool = True  # or else a directory that the lock does not list
    is_hidden: bool = False  # out of sight, so `directory` is the nearest one above it in sight
    mark: Mark = NO_MARK  # that of its entry, unless choices have since lifted it
    # The writers of its states. They are read where it has no one version, or one before 1.0.
    writers: tuple[Version, ...] = ()

    @property
    def tool(self) -> Tool:
        return self.demand.tool

    @property
    def directory(self) -> str:
        return self.demand.directory

    @property
    def current(self) -> Version | None:
        return self.demand.request.exact or self.locked or self.demand.needed

    @property
    def running(self) -> Version | None:
        """What a move starts from."""
        return self.current or max(self.writers, default=None)

    @property
    def broken_rule(self) -> Requirement | None:
        """The line of `[allow]` that rules out what the root runs, or all that it could run."""
        demand = self.demand
        request = Request(str(self.current)) if self.current else demand.request
        bounds = [] if self.current else list(demand.limits.constraints)
        for rule in demand.limits.policy:
            bounds.append(rule)
            if not can_hold(request, bounds):
                return rule
        return None


def pins_of(root: Root, tool: Tool) -> tuple[Pin, ...]:
    """As in `RootVersion.pins`."""
    first = next(requests.written(root, tool), None)
    if first is None:
        return ()
    text, home = str(first.request()), pin_files.directory_of(first.origin.name)
    beside = pin_files.pins_seen_from(root.world, tool, home, root.directory) if home else []
    others = [
        pin
        for pin in beside
        if not (pin.fault or str(pin.origin) == str(first.origin))
        if first.narrows(pin) or str(pin.request()) == text
    ]
    return (first, *others)


class Inventory:
    def __init__(self, project: Project, states: KnownStates) -> None:
        self.project = project
        self.lock = project.lock
        self._uses = project.lockable()
        if not self.lock:  # under one, a root without an entry may have been renamed
            self._uses = _with_engines_of_states(self._uses, states)
        self.own = self._versions_of(self._uses)
        self.own = _with_writers(self.own, states, has_lock=bool(self.lock))
        # These never move, but they may share a pin or a module with those that do.
        separate = list(filter(project.leaves_out, project.every_root))
        elsewhere = survey(roots_at(project.context, separate + _excluded(project)), use_lock=False)
        unresolved = [use for use in self._uses + elsewhere if not _is_readable(use)]
        self._others = self._versions_of(elsewhere) + self._pinned_among(unresolved)
        self._others += self._hidden()
        self._by_pin: dict[tuple[Tool, Place], list[RootVersion]] = defaultdict(list)
        self._by_constraint: dict[Place, list[RootVersion]] = defaultdict(list)
        for each in self.everyone:
            self._index(each)

    @property
    def everyone(self) -> list[RootVersion]:
        return self.own + self._others

    def below(self, directories: list[str], *, with_conflicts: bool) -> list[RootVersion]:
        """Fails where one of the roots cannot be resolved."""
        named = set(directories)
        uses = [use for use in self._uses if not named.isdisjoint(tree.upwards(use.directory))]
        if with_conflicts:
            uses = [use for use in uses if not _is_readable(use)]
        uses = list(map(with_advice_on_renames, uses))
        self.project.refuse_unresolved(uses, "nothing was changed")
        return [each for each in self.own if not named.isdisjoint(tree.upwards(each.directory))]

    def refuse_rootless(self, directories: list[str]) -> None:
        having_roots = {each for use in self._uses for each in tree.upwards(use.directory)}
        for directory in directories:
            if directory not in having_roots:
                raise TenvError(f"there is no root in {directory}", "see `tenv scan`")

    def pinned_in(self, directory: str) -> list[RootVersion]:
        """For the tools that are pinned for a directory, though it is no root of theirs."""
        if not tree.is_within(directory, self.project.top) or self.project.leaves_out(directory):
            return []
        known = {each.tool for each in self.own if each.directory == directory}
        root = Root(self.project.context, directory)
        return self._pinned_among([Use(root, tool) for tool in TOOLS if tool not in known])

    def add(self, each: RootVersion) -> None:
        self.own.append(each)
        self._index(each)

    def place_of(self, stated: Pin | Requirement) -> Place:
        return self.project.context.world.real_path(stated.origin.name), stated.origin.line

    def is_editable(self, stated: Pin | Requirement) -> bool:
        """Whether its file is the project's own."""
        return tree.is_within(self.place_of(stated)[0], self.project.top)

    def pinned_by(self, tool: Tool, pin: Pin) -> list[RootVersion]:
        return self._by_pin[tool, self.place_of(pin)]

    def constrained_by(self, requirement: Requirement) -> list[RootVersion]:
        return self._by_constraint[self.place_of(requirement)]

    def _index(self, each: RootVersion) -> None:
        for place in {self.place_of(pin) for pin in each.pins}:
            self._by_pin[each.tool, place].append(each)
        for place in {self.place_of(stated) for stated in each.demand.limits.constraints}:
            self._by_constraint[place].append(each)

    def _versions_of(self, uses: list[Use]) -> list[RootVersion]:
        found = []
        for use in filter(_is_readable, uses):
            assert use.tool
            found.append(self._version_of(use.tool, use.root, is_root=True))
        return found

    def _pinned_among(self, uses: list[Use]) -> list[RootVersion]:
        """Of directories whose tools are not known, as far as their files can be read."""
        found = []
        for use in uses:
            for tool in [use.tool] if use.tool else ENGINES:
                try:
                    each = self._version_of(tool, use.root, is_root=False)
                except TenvError:
                    continue
                if (use.error or each.pins) and not each.demand.request.is_system:
                    found.append(each)
        return found

    def _hidden(self) -> list[RootVersion]:
        """Roots out of sight share what is above them, unless the lock shows a pin of their own."""
        found = []
        for root in sorted(self.project.sight.hidden):
            assert self.lock
            for tool in TOOLS:
                if version := self.lock.version_of(root, tool):
                    with suppress(TenvError):
                        found.append(self._seen_from_above(root, tool, version))
        return [each for each in found if each.locked and each.demand.request.filter([each.locked])]

    def _seen_from_above(self, root: str, tool: Tool, locked: Version) -> RootVersion:
        above = tree.upwards(os.path.normpath(os.path.join(self.project.top, root)))
        nearest = next(each for each in above[1:] if os.access(each, os.R_OK | os.X_OK))
        seen = self._version_of(tool, Root(self.project.context, nearest), is_root=False)
        demand = seen.demand.replace(limits=seen.demand.limits.replace(constraints=()))
        return replace(seen, root=root, demand=demand, locked=locked, is_hidden=True)

    def _version_of(self, tool: Tool, root: Root, *, is_root: bool) -> RootVersion:
        name, demand = self.project.name_of(root.directory), versions.Case(root, tool).constrained
        locked = self.lock.version_of(name, tool) if self.lock and is_root else None
        mark = root.mark(tool) if locked and versions.still_guessed(root, demand) else NO_MARK
        return RootVersion(name, demand, pins_of(root, tool), locked, is_root, mark=mark)


def _with_engines_of_states(uses: list[Use], known: KnownStates) -> list[Use]:
    """Where nothing else tells a root's engine."""
    states = known.of({u.directory: None for u in uses if isinstance(u.error, NoEvidenceError)})
    found = []
    for use in uses:
        engines = states[use.directory].engines if use.directory in states else set()
        is_told = use.is_undecided and len(engines) == 1
        found.append(use_of(use.root, next(iter(engines)), use_lock=False) if is_told else use)
    return found


def _with_writers(
    roots: list[RootVersion], known: KnownStates, *, has_lock: bool
) -> list[RootVersion]:
    def matters(each: RootVersion) -> bool:
        return each.current < Version(1) if each.current else not has_lock

    wanted = {each for each in roots if each.tool.is_engine and matters(each)}
    states = known.of({each.directory: each.current for each in wanted})
    found = []
    for each in roots:
        readings = states[each.directory].in_use if each in wanted else []
        own = tuple(r.writer.version for r in readings if r.writer and r.writer.may_be(each.tool))
        found.append(replace(each, writers=own) if own else each)
    return found


def _excluded(project: Project) -> list[str]:
    """The directories that `exclude` leaves out, but that have state to lose."""
    world, found = project.context.world, []
    for directory in filter(project.tree.excluded_by, project.tree.left_out):
        with suppress(TenvError):
            has_file = world.is_file(os.path.join(directory, backend.STATE_FILE))
            if (
                has_file
                or units.unit_file(world, directory)
                or modules.holds_state(world, directory)
            ):
                found.append(directory)
    return found


def _is_readable(use: Use) -> bool:
    return bool(use.demand or (use.tool and isinstance(use.error, ConflictError)))
