"""Moving roots to newer versions."""

from __future__ import annotations

import copy
import os
from dataclasses import dataclass, field

from tenv.errors import TenvError
from tenv.fleet import goals, lock_text, locking
from tenv.fleet.edits import Edits
from tenv.fleet.hashes import Hashes
from tenv.fleet.moves import Move
from tenv.fleet.survey import Project, Use, survey
from tenv.install.releases import Releases
from tenv.messages import shell_word
from tenv.project import editing, lockfile, pins, tree
from tenv.project.pins import Pin
from tenv.request import Request
from tenv.resolve import demand as sources
from tenv.resolve import versions
from tenv.resolve.constraints import project_requirements
from tenv.resolve.demand import Demand, Range
from tenv.tools import Tool
from tenv.version import Version


@dataclass
class Standing:
    """One tool in one root: what the project holds it to."""

    root: str
    stated: Demand  # without the lock
    pin: Pin | None
    locked: Version | None

    @property
    def current(self) -> Version | None:
        return self.stated.request.exact or self.locked or self.stated.needed


def standings(project: Project, uses: list[Use]) -> list[Standing]:
    """`project` must have a context that sees only the project."""
    context = project.context
    lock = context.world.once(lockfile.lock_in, project.top)
    found = []
    for demand in (use.demand for use in uses if use.demand):
        tool, root = demand.tool, project.name_of(demand.directory)
        stated = tuple(project_requirements(context, tool, demand.directory).known)
        asked = versions.requests(context, tool, demand.directory)
        pin = next(asked)[1] if demand.source == sources.PIN else None
        locked = lock.roots.get(root, {}).get(tool.name) if lock else None
        found.append(Standing(root, demand.replace(requirements=stated), pin, locked))
    return found


def goal_of(group: list[Standing], target: Request | None) -> Range | None:
    """What roots that move together may move to. An exact pin is what moves, so it is no bound."""
    own = group[0].stated.request
    request = target or (Request("latest") if own.exact else own)
    bounds = [each for standing in group for each in standing.stated.requirements]
    return goals.within_constraints(group[0].stated.tool, request, bounds)


@dataclass
class Plan:
    moves: list[Move] = field(default_factory=list)
    unheld: list[Standing] = field(default_factory=list)  # with no exact pin or lock to move
    lock: lockfile.Lock | None = None


class Upgrade:
    """Works everything out first, so that a refusal leaves every file as it was."""

    def __init__(self, project: Project, releases: Releases) -> None:
        self._project = project
        self._old_lock = project.context.world.once(lockfile.lock_in, project.top)
        self._hashes = Hashes(releases, self._old_lock)
        self._uses = locking.lockable(project)
        # Roots with a lock of their own may share a pin with these.
        apart = list(filter(project.leaves_out, project.every_root))
        self._every_use = self._uses + survey(project.context, apart, use_lock=False)
        self._by_pin: dict[Tool, dict[tuple[str, int], list[str]]] = {}
        self._all = standings(project, self._uses)
        self.edits = Edits(project.context.world, project.top)
        self.plan = Plan(lock=copy.deepcopy(self._old_lock))

    def prepare(self, directories: list[str], tool: Tool | None, target: Request | None) -> None:
        def is_chosen(directory: str) -> bool:
            return any(tree.is_within(directory, each) for each in directories)

        for directory in directories:
            if not any(tree.is_within(use.directory, directory) for use in self._uses):
                raise TenvError(f"there is no root in {directory}", "see `tenv scan`")
        unresolved = [use for use in self._uses if is_chosen(use.directory)]
        self._project.refuse_unresolved(unresolved, "nothing was changed")
        chosen = [each for each in self._all if is_chosen(each.stated.directory)]
        if target and target.is_system:
            raise TenvError("there is no upgrading to `system`", "write it in the pin instead")
        if target:
            tool = tool or _only_tool(chosen, target)
        if tool:
            chosen = [each for each in chosen if each.stated.tool is tool]
            if not chosen:
                problem = (
                    f"none of those roots uses {tool}, and an upgrade never changes the engine"
                )
                raise TenvError(problem, "see `tenv scan`")

        for group in self._groups(chosen, target):
            self._prepare_group(group, target)
        if self.plan.lock and self.plan.moves:
            self._hashes.complete(self.plan.lock)
            self.edits.write(self.plan.lock.path, lock_text.render(self.plan.lock))

    def _groups(self, chosen: list[Standing], target: Request | None) -> list[list[Standing]]:
        """Roots move together where they share a pin that must be rewritten, else one by one."""
        groups: list[tuple[set[object], list[Standing]]] = []
        for standing in chosen:
            edited = [] if _within_pin(standing, target) else self._agreeing_pins(standing)
            keys: set[object] = {(standing.stated.tool, _identity(pin)) for pin in edited}
            members = []
            for group in [each for each in groups if not keys.isdisjoint(each[0])]:
                groups.remove(group)
                keys |= group[0]
                members += group[1]
            groups.append((keys, [*members, standing]))
        return [members for _, members in groups]

    def _agreeing_pins(self, standing: Standing) -> list[Pin]:
        """The root's pin and those beside it that say the same, and must go on doing so."""
        if not (pin := standing.pin):
            return []
        world, directory = self._project.context.world, os.path.dirname(pin.origin.name)
        beside = world.once(pins.pins_in, standing.stated.tool, directory)
        return [p for p in beside if not p.fault and str(p.request()) == str(pin.request())]

    def _prepare_group(self, group: list[Standing], target: Request | None) -> None:
        first = group[0]
        tool, within_pin = first.stated.tool, _within_pin(first, target)
        if within_pin and not first.locked:
            self.plan.unheld.append(first)
            return
        goal = within_pin or goal_of(group, target)
        if goal is None:
            raise _beyond_constraints(group, target or Request("latest"))
        new = self._hashes.choose(goal)
        moving = [
            s for s in group if s.current != new and (target or not s.current or s.current < new)
        ]
        if moving and first.pin and not within_pin:
            self._rewrite_pins(group, new, target)
        for each in moving:
            self.plan.moves.append(Move(each.root, tool, each.current, new))
            if self.plan.lock:
                self.plan.lock.roots.setdefault(each.root, {})[tool.name] = new

    def _rewrite_pins(self, group: list[Standing], new: Version, target: Request | None) -> None:
        keeps_range = group[0].stated.request.prefix and target and target.prefix
        text = str(target if keeps_range else new)
        held = {_identity(pin): pin for each in group for pin in self._agreeing_pins(each)}
        for pin in held.values():
            self._refuse_if_shared(group, pin, new)
            path, tool = pin.origin.name, group[0].stated.tool
            self.edits.write(path, editing.with_version(tool, pin, text, self.edits.read(path)))

    def _refuse_if_shared(self, group: list[Standing], pin: Pin, new: Version) -> None:
        tool = group[0].stated.tool
        moving = {each.stated.directory for each in group}
        pinned = self._directories_by_pin(tool).get(_identity(pin), [])
        others = [self._project.name_of(each) for each in pinned if each not in moving]
        if others or not tree.is_within(_identity(pin)[0], self._project.top):
            named = ", ".join(others[:3]) + (f" and {len(others) - 3} more" if others[3:] else "")
            raise TenvError(
                f"nothing was changed, since {pin.origin} also pins {named or 'other projects'}",
                "name those roots too, move one tool with --to TOOL@latest, or pin this root with "
                f"`cd {shell_word(group[0].stated.directory)} && tenv {tool.command} use -w {new}`",
            )

    def _directories_by_pin(self, tool: Tool) -> dict[tuple[str, int], list[str]]:
        if tool not in self._by_pin:
            found = self._by_pin[tool] = {}
            for directory in (use.directory for use in self._every_use if use.tool in (tool, None)):
                for _, pin in list(versions.requests(self._project.context, tool, directory))[:1]:
                    found.setdefault(_identity(pin), []).append(directory)
        return self._by_pin[tool]


def _within_pin(standing: Standing, target: Request | None) -> Range | None:
    """Where the root can go with its pin as it is, if anywhere."""
    if standing.stated.request.exact:
        return None
    return goals.within_demand(standing.stated, target) if target else standing.stated


def _identity(pin: Pin) -> tuple[str, int]:
    """Pin files may be links to one file."""
    return os.path.realpath(pin.origin.name), pin.origin.line


def _only_tool(chosen: list[Standing], target: Request) -> Tool | None:
    """A bare version is for the engine, or for the only tool there is."""
    tools = {each.stated.tool for each in chosen}
    if target.is_keyword:
        return None
    tools = {tool for tool in tools if tool.is_engine} or tools
    if len(tools) > 1:
        names = sorted(tool.name for tool in tools)
        raise TenvError(f"those roots use {' and '.join(names)}", f"write --to {names[0]}@{target}")
    return tools.pop()


def _beyond_constraints(group: list[Standing], target: Request) -> TenvError:
    stated = [(s.root, each) for s in group for each in s.stated.requirements]
    blocking = (
        f"{root} has {each}" for root, each in stated if not sources.can_hold(target, [each])
    )
    return TenvError(
        f"nothing was changed, since {group[0].stated.tool} {target} is not allowed: "
        + next(blocking, "the roots' constraints leave no such version"),
        "change the constraint first",
    )
