"""`upgrade`: newer versions of the same tools."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import cached_property

from tenv.errors import TenvError
from tenv.fleet.planning import required_minors
from tenv.fleet.planning.inventory import RootVersion
from tenv.fleet.planning.moves import Phrase
from tenv.fleet.planning.planner import Goal, Planner
from tenv.fleet.planning.reach import Group, Options, Reach
from tenv.fleet.planning.rewriting.change import Change
from tenv.fleet.planning.step import Step
from tenv.messages import listed, shell_word
from tenv.project import tree
from tenv.project.atlantis import FILE_NAMES
from tenv.project.lockfile import NO_MARK, VERSION
from tenv.project.pins import pin_files
from tenv.request import Request
from tenv.tools import Tool
from tenv.version import Version


class Upgrade(Goal[Change]):
    """For the roots at and below the directories. With `tool`, only that one moves."""

    def __init__(
        self, planner: Planner, directories: list[str], tool: Tool | None, options: Options
    ) -> None:
        super().__init__(planner)
        self._inventory = planner.inventory
        self._options = options
        self._is_named = bool(options.target and options.target.names_a_minor)
        self._reach = Reach(planner, options)
        self._chosen = self._choose_roots(directories, tool)
        self._groups: list[Group] = []

    def _steps(self) -> list[Step]:
        self._groups = self._reach.groups(self._chosen)
        return [step for group in self._groups for step in self._steps_of(group)]

    def _result(self, steps: list[Step]) -> Change:
        if not self._options.fix:
            self._refuse_shared_pins(steps, set(self._chosen))
        self._explain(set(self._chosen), {step.start for step in steps})
        named = self._chosen if self._is_named else []
        moving = {step.start for step in steps}
        required_minors.explain(self._notes, steps, (e for e in self._chosen if e not in moving))
        confirmed = [each.root for each in named if each.mark and each not in moving]
        return self._planner.change(self._chosen, steps, confirmed)

    def _choose_roots(self, directories: list[str], tool: Tool | None) -> list[RootVersion]:
        inventory, target, fix = self._inventory, self._options.target, self._options.fix
        # A shim advises --fix in whatever directory it refused, which may be no root.
        pinned = {each: inventory.pinned_in(each) if fix else [] for each in directories}
        inventory.refuse_rootless([each for each in directories if not pinned[each]])
        with_conflicts = bool(target or fix or self._options.constraints)
        chosen = inventory.below(directories, with_conflicts=with_conflicts)
        others = [each for found in pinned.values() for each in found if each.broken_rule]
        if target:
            tool = tool or _only_tool(chosen or others, target)
        if tool:
            chosen = [each for each in chosen if each.tool is tool]
            others = [each for each in others if each.tool is tool]
            if not (chosen or others):
                raise _not_used(tool)
        if fix:
            chosen = [each for each in chosen if each.broken_rule]
        for each in others:
            chosen += self._needed_to_fix(each, set(chosen))
        return chosen

    def _needed_to_fix(self, other: RootVersion, chosen: set[RootVersion]) -> list[RootVersion]:
        """A directory that is no root moves by itself, unless its pin changes with its roots."""
        inventory, pin = self._inventory, other.pins[0]
        sharing = inventory.pinned_by(other.tool, pin)
        if sharing and chosen.issuperset(sharing) and inventory.is_editable(pin):
            return []
        inventory.add(other)
        return [other]

    def _steps_of(self, group: Group) -> list[Step]:
        first, options = group[0], self._options
        if self._has_nothing_to_move(first) and not (options.constraints or options.fix):
            return []
        if (options.patch and not first.current) or (options.minor and not first.running):
            return []  # it has no minor to start from
        if self._inventory.lock and not (first.current or options.target or options.fix):
            return []  # it may have been renamed, and only `lock` finds its version again
        version = self._reach.best(group)
        if version is None:
            if first.current and not (options.target or options.fix):
                return []
            raise self._reach.refusal(group)
        may_go_down = options.target or options.fix
        series = str(options.target) if options.target and options.target.prefix else ""
        steps = [
            self._step(each, version, series)
            for each in group
            if each.current != version
            if may_go_down or not each.current or each.current < version
        ]
        if self._has_nothing_to_move(first):
            return [step for step in steps if step.in_the_way or _changes_a_pin(step)]
        return steps

    def _step(self, each: RootVersion, version: Version, series: str) -> Step:
        """A move that starts from a guess ends on one."""
        options, reason = self._options, Phrase(text=self._reason(each, version))
        guessed = NO_MARK
        if (options.patch or options.minor or options.fix) and not self._is_named:
            guessed = each.mark if each.current or each.pins else frozenset([VERSION])
        return Step(each, each.demand, version, reason, series, guessed=guessed)

    def _has_nothing_to_move(self, each: RootVersion) -> bool:
        """Whether it has neither a lock entry nor a pin that would change."""
        return not each.locked and bool(self._reach.within_pin(each))

    def _reason(self, each: RootVersion, version: Version) -> str:
        reason = "the newest patch" if self._options.patch else "the newest allowed"
        if each.running and version.minor > each.running.minor:
            if self._options.minor:
                reason = "the next minor"
            elif version.minor == required_minors.after(each):
                reason = "the next required minor"
        if self._options.fix and (rule := each.broken_rule):
            place = f"{self._inventory.project.name_of(rule.origin.name)}:{rule.origin.line}"
            reason = f"ruled out by [allow] at {place}"
        elif self._options.target:
            reason = f"--to {self._options.target}"
        return f"{reason} (a downgrade)" if each.running and version < each.running else reason

    def _refuse_shared_pins(self, steps: list[Step], chosen: set[RootVersion]) -> None:
        inventory, seen = self._inventory, set()
        for step in sorted(steps, key=lambda step: step.start not in chosen):
            each = step.start
            for pin in filter(step.text_for, each.pins):
                if (each.tool, inventory.place_of(pin)) in seen:
                    continue
                seen.add((each.tool, inventory.place_of(pin)))
                others = [o for o in inventory.pinned_by(each.tool, pin) if o not in chosen]
                if others or not inventory.is_editable(pin):
                    alone = self._reach.best((each,)) or step.version
                    next_step = "give the roots that must stay pins of their own"
                    if others and set(others).issubset(inventory.own):
                        next_step = "name those roots too, or move one tool with --to TOOL@latest"
                    raise TenvError(
                        f"nothing was changed, since {pin.origin} also pins "
                        f"{listed([other.root for other in others]) or 'other projects'}",
                        self._way_to_own_pin(each, alone).removeprefix("; ") or next_step,
                    )

    def _way_to_own_pin(self, each: RootVersion, version: Version) -> str:
        """Empty where those commands would reach other roots too."""
        inventory, tool = self._inventory, each.tool
        is_own_file = pin_files.directory_of(each.pins[0].origin.name) == each.directory
        if is_own_file or self._roots_within[tool, each.directory] > 1:
            return ""
        command = f"cd {shell_word(each.directory)} && tenv {tool.command} use -w "
        has_atlantis = not inventory.project.tree.files[inventory.project.top].isdisjoint(
            FILE_NAMES
        )
        if each.current and (inventory.lock or has_atlantis or self._options.constraints):
            command += f"{each.current} && tenv upgrade --to {tool.name}@{version}"
            if self._options.constraints:
                command += " --constraints"
        else:
            command += str(version)
        return f"; to move {each.root} alone, run `{command}`"

    @cached_property
    def _roots_within(self) -> Counter[tuple[Tool, str]]:
        everyone = self._inventory.everyone
        return Counter((e.tool, above) for e in everyone for above in tree.upwards(e.directory))

    def _explain(self, chosen: set[RootVersion], moving: set[RootVersion]) -> None:
        """Say why roots stay, or go less far than they might."""
        for (path, line), why in self._planner.kept.items():
            self._notes.info(f"the constraint at {path}:{line} is not rewritten: {why}")
        loose = defaultdict(list)
        for group in self._groups:
            first = group[0]
            if first not in moving and self._has_nothing_to_move(first):
                loose[first.tool].append(first.root)
            elif first not in moving and (rule := first.broken_rule):
                self._notes.warn(
                    f"{first.root} stays at {first.tool} {first.current}, which {rule} rules out; "
                    f"run `tenv upgrade {shell_word(first.directory)} --fix`"
                )
            held = {e: why for e, why in self._reach.held_back(group).items() if e in chosen}
            if held:
                each, reason = next(iter(held.items()))
                self._notes.info(reason.message + self._way_to_own_pin(each, reason.alone))
        for tool, roots in loose.items():
            has = f"{listed(roots)} {'has' if len(roots) == 1 else 'have'}"
            self._notes.info(f"{has} no exact pin or lock entry for {tool}; run `tenv lock`")


def _changes_a_pin(step: Step) -> bool:
    return any(map(step.text_for, step.start.pins))


def _only_tool(chosen: list[RootVersion], target: Request) -> Tool | None:
    """A bare version is for the engine, or for the only tool there is."""
    if target.is_keyword:
        return None
    tools = {each.tool for each in chosen if each.is_root} or {each.tool for each in chosen}
    tools = {tool for tool in tools if tool.is_engine} or tools
    if len(tools) > 1:
        names = sorted(tool.name for tool in tools)
        raise TenvError(f"those roots use {' and '.join(names)}", f"write --to {names[0]}@{target}")
    return next(iter(tools), None)


def _not_used(tool: Tool) -> TenvError:
    if tool.is_engine:
        return TenvError(
            f"none of those roots uses {tool}, and an upgrade never changes the engine",
            f"to change it, use `tenv migrate PATH --to {tool.name}`",
        )
    return TenvError(f"none of those roots uses {tool}", "see `tenv scan`")
