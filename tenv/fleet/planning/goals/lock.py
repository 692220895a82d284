"""`lock`: every root stays on the version that it runs today, as far as that can be known."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from tenv.errors import TenvError
from tenv.fleet.clues import mismatches
from tenv.fleet.clues.evidence import Evidence
from tenv.fleet.planning.locking import changes, engines, notices, refusals
from tenv.fleet.planning.locking.baseline import Baseline
from tenv.fleet.planning.locking.versions import Picker
from tenv.fleet.planning.moves import Move
from tenv.fleet.planning.planner import Goal, Planner
from tenv.fleet.planning.rewriting import lock_edits
from tenv.fleet.planning.step import Step
from tenv.fleet.states import Progress, read_states
from tenv.fleet.survey import Use, use_of
from tenv.project.lockfile import Lock
from tenv.project.state import writers
from tenv.project.state.writers import Reading
from tenv.request import Request
from tenv.resolve.declarations import EngineChoice
from tenv.resolve.reasons import CHOSEN, Inferred
from tenv.tools import Tool, find_tool
from tenv.version import Version


@dataclass(frozen=True)
class LockOptions:
    """What the command line says, and its ways to reach the user."""

    targets: Mapping[Tool, Request] = field(default_factory=dict)
    engine: Tool | None = None  # the one that `--to` names
    remote: bool = False  # whether to read state in backends
    counting: Callable[[], AbstractContextManager[Progress | None]] = nullcontext  # shows that
    ask: engines.Ask | None = None


@dataclass
class Outcome:
    """The new lock is in the baseline's edits."""

    lock: Lock
    moves: list[Move]
    is_changed: bool
    failures: dict[str, TenvError]  # by root; their entries are as they were
    engines: dict[str, EngineChoice]  # by root, where the project's own files do not give it
    uses: list[Use]


class LockRoots(Goal[Outcome]):
    """The planner must be that of the baseline's project."""

    def __init__(self, planner: Planner, start: Baseline, options: LockOptions) -> None:
        super().__init__(planner)
        self._start = start
        self._options = options
        self._uses = start.project.needs(use_lock=False)
        refusals.check_request(start, self._uses)
        self._failures: dict[str, TenvError] = {}  # by directory
        self._engines: dict[str, EngineChoice] = {}  # as in `Outcome`
        self._evidence = Evidence(
            start.project,
            planner.notes,
            lambda tool: planner.releases.listing(tool).versions,
            self._read_states(),
        )

    def _steps(self) -> list[Step]:
        self._settle_engines()
        uses = [use for use in self._uses if self._may_change(use.directory)]
        for use in uses:
            if use.error:
                self._failures.setdefault(use.directory, use.error)
        for tool in self._options.targets.keys() - {use.tool for use in uses}:
            if not self._failures:
                raise TenvError(f"no root uses {tool}, so nothing was locked", "see `tenv scan`")
        notices.give(self._notes, self._project, uses)
        return self._pick_versions()

    def _result(self, steps: list[Step]) -> Outcome:
        start, project = self._start, self._project
        by_entry = {(step.start.root, step.tool): step for step in steps}
        lock = self._new_lock(by_entry)
        mismatches.warn(self._evidence, _by_directory(lock))
        old = None if start.is_merge else start.old
        has_lock = bool(lock.roots or start.old)
        is_changed = has_lock and lock_edits.stage(start.edits, self._planner.hashes, lock, old)
        moves = changes.between(start, lock, by_entry)
        notices.of_excluded(self._notes, project, moves)
        failures = {project.name_of(each): error for each, error in self._failures.items()}
        return Outcome(lock, moves, is_changed, failures, self._engines, self._uses)

    def _may_change(self, directory: str) -> bool:
        return self._start.scope.has(directory) and directory not in self._failures

    def _stays_as_it_is(self, root: str) -> bool:
        directory = self._start.lock.directory_of(root)
        return root in self._project.sight.hidden or not self._may_change(directory)

    def _read_states(self) -> dict[str, Reading]:
        """Of the roots for which an engine or its version is yet to be chosen."""
        options = self._options
        uses = [use for use in self._uses if self._may_change(use.directory)]
        needed = {use.directory for use in uses if self._needs_state(use)}
        wanted = [use.directory for use in uses if use.directory in needed or engines.is_open(use)]
        context = self._planner.releases.context  # the user's, with its workspace and credentials
        with options.counting() if options.remote else nullcontext() as report:
            states = read_states(context, wanted, remote=options.remote, progress=report)
        for directory, reading in states.items():
            # To go on without it could lock a version that the state has never seen.
            is_missed = options.remote and directory in needed
            if is_missed and reading.condition == writers.ERROR and reading.error:
                self._failures[directory] = reading.error
        return states

    def _needs_state(self, use: Use) -> bool:
        demand = use.demand
        if not (demand and demand.tool.is_engine and not demand.is_fixed):
            return use.is_undecided
        locked = self._start.lock.version_of(self._project.name_of(use.directory), demand.tool)
        return not (demand.needed or locked) or demand.tool in self._options.targets

    def _settle_engines(self) -> None:
        start, name_of, named = self._start, self._project.name_of, self._options.engine
        wanted = [u for u in self._uses if engines.is_open(u) and self._may_change(u.directory)]
        if not wanted:
            return
        settled = engines.settle(start, self._evidence, self._uses, wanted, named)
        if left := [use for use in wanted if use.directory not in settled]:
            if self._options.ask is None:
                raise refusals.of_undecided(start, left)
            for root, engine in self._options.ask([name_of(u.directory) for u in left]).items():
                answer = EngineChoice(engine, Inferred(None, "your answer"))
                settled[start.lock.directory_of(root)] = answer
        before = {use.directory: use.tool for use in wanted}
        self._engines = {name_of(d): c for d, c in settled.items() if c.engine is not before[d]}
        if named:
            others = (u for u in wanted if engines.is_guessed(u) and u.tool is not named)
            found = {name_of(use.directory): settled[use.directory] for use in others}
            left_alone = {name: each for name, each in found.items() if each.engine is not named}
            notices.of_engines_left(self._notes, left_alone, named)
        for index, use in enumerate(self._uses):
            if choice := settled.get(use.directory) if engines.is_open(use) else None:
                if choice.engine is named:
                    choice = choice.replace(basis=CHOSEN)
                self._uses[index] = use_of(use.root, choice, use_lock=False)

    def _pick_versions(self) -> list[Step]:
        start, name_of = self._start, self._project.name_of
        by_tool: dict[Tool, list[Use]] = defaultdict(list)
        for use in self._uses:
            if use.demand and not use.runs_system:
                by_tool[use.demand.tool].append(use)
        steps: list[Step] = []
        doubts: dict[tuple[str, Tool], list[Version]] = {}
        for tool, uses in by_tool.items():
            target = self._options.targets.get(tool)
            picker = Picker(self._planner, start, self._evidence, tool, target)
            picker.pick([use for use in uses if self._may_change(use.directory)])
            steps += picker.steps.values()
            doubts |= {(name_of(each), tool): among for each, among in picker.doubts.items()}
            self._failures |= picker.failures
        for (root, name), versions in start.clashes.items():
            # The conflict cannot be resolved without it, even where it may not change.
            if (its_tool := find_tool(name)) and self._stays_as_it_is(root):
                doubts[root, its_tool] = versions
        if doubts:
            raise refusals.of_doubts(start, self._uses, doubts)
        return steps

    def _new_lock(self, steps: dict[tuple[str, Tool], Step]) -> Lock:
        lock = self._start.lock.copy()
        unclaimed = set()  # by a renamed root that cannot be locked yet
        for root, olds in self._start.maybe_renamed.items():
            if self._stays_as_it_is(root):
                unclaimed.update(olds)
        for root, tools in list(lock.roots.items()):
            if not (self._stays_as_it_is(root) or root in unclaimed):
                # A newer tenv may have locked a tool that this one does not know.
                is_root = any((root, tool) in steps for tool in map(find_tool, tools) if tool)
                lock.roots[root] = {n: v for n, v in tools.items() if is_root and not find_tool(n)}
        for (root, tool), step in steps.items():
            lock.roots.setdefault(root, {})[tool.name] = step.version
        lock.roots = {root: tools for root, tools in lock.roots.items() if tools}
        return lock


def _by_directory(lock: Lock) -> dict[str, dict[Tool, Version]]:
    return {
        lock.directory_of(root): {tool: v for name, v in tools.items() if (tool := find_tool(name))}
        for root, tools in lock.roots.items()
    }
