"""`lock`: every root stays on the version that it runs today, as far as that can be known."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace

from tenv.errors import TenvError
from tenv.fleet import enforcement
from tenv.fleet.clues import mismatches
from tenv.fleet.clues.evidence import Evidence
from tenv.fleet.planning.locking import changes, engines, notices, refusals, state_notices
from tenv.fleet.planning.locking.baseline import UNSURE_RENAME, Baseline
from tenv.fleet.planning.locking.marks import Marks
from tenv.fleet.planning.locking.versions import Picker
from tenv.fleet.planning.moves import Move
from tenv.fleet.planning.planner import Goal, Planner
from tenv.fleet.planning.rewriting import enforcement_edits, lock_edits
from tenv.fleet.planning.step import Step
from tenv.fleet.states import Progress, read_states
from tenv.fleet.survey import Use, use_of
from tenv.fleet.workspaces import Workspaces
from tenv.project.lockfile import DISPUTED, ENGINE, NO_MARK, VERSION, Lock
from tenv.project.state import writers
from tenv.request import Request
from tenv.resolve.declarations import EngineChoice, UndecidedEngineError
from tenv.resolve.reasons import CHOSEN, OBSERVED, Inferred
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
    confirm: bool = False  # whether to accept the guesses
    enforce: bool | None = None  # None leaves that as it is


@dataclass
class Outcome:
    """The new lock is in the baseline's edits."""

    lock: Lock
    moves: list[Move]
    is_changed: bool
    failures: dict[str, TenvError]  # by root; their entries are as they were
    engines: dict[str, EngineChoice]  # by root, where the project's own files do not give it
    uses: list[Use]
    undecided: list[Use]  # no clue shows their engine, so they are not locked
    guesses: list[str]  # the roots in scope whose entries are unconfirmed
    unread: list[str]  # those of them that `--remote` may settle
    unreadable: list[str]  # those of them whose state it failed to read
    of_either_engine: dict[str, Version]  # those of them whose state shows only this version
    floating: list[str]  # new roots with a range pin, so that what was guessed gets no mark
    confirmed: list[str]  # the roots whose entries stay, and lose their marks


class LockRoots(Goal[Outcome]):
    """The planner must be that of the baseline's project."""

    def __init__(self, planner: Planner, start: Baseline, options: LockOptions) -> None:
        super().__init__(planner)
        self._start = start
        self._options = options
        self._accepted = set(self._guesses(start.lock) if options.confirm else ())
        if not options.remote:  # as they stand, so no clue replaces them
            self._confirm(start.lock)
        self._uses = start.project.needs(use_lock=False)
        refusals.check_request(start, self._uses)
        self._failures: dict[str, TenvError] = {}  # by directory
        self._engines: dict[str, EngineChoice] = {}  # these two are as in `Outcome`
        self._undecided: dict[str, Use] = {}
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
            if error := use.error or refusals.of_pin(use):
                self._failures.setdefault(use.directory, error)
        for tool in self._options.targets.keys() - {use.tool for use in uses}:
            if not (self._failures or self._undecided):
                raise TenvError(f"no root uses {tool}, so nothing was locked", "see `tenv scan`")
        notices.give(self._notes, self._project, uses, self._start.old)
        steps = [self._with_its_mark(step) for step in self._pick_versions()]
        state_notices.give(self._evidence, self._uses, steps, remote=self._options.remote)
        return steps

    def _with_its_mark(self, step: Step) -> Step:
        if not step.guessed:
            return step
        if step.start.root in self._accepted:
            return replace(step, guessed=NO_MARK, basis=CHOSEN)
        mark = Marks(self._start, self._evidence).after(step)
        return replace(step, guessed=mark, basis=step.basis if mark else OBSERVED)

    def _confirm(self, lock: Lock) -> None:
        for root in self._accepted:
            lock.set_mark(root, NO_MARK)

    def _result(self, steps: list[Step]) -> Outcome:
        start, project = self._start, self._project
        by_entry = {(step.start.root, step.tool): step for step in steps}
        lock = self._new_lock(by_entry)
        mismatches.warn(self._evidence, _by_directory(lock))
        old = None if start.is_merge else start.old
        has_lock = bool(lock.roots or start.old)
        if self._options.enforce is False and project.sight.hidden:
            problem = f"nothing was changed, since {min(project.sight.hidden)} is out of sight"
            raise TenvError(problem, "use --no-enforce in a full checkout")
        was_enforced = enforcement.is_asked_for(project, start.lock)
        lock.is_enforced = was_enforced if self._options.enforce is None else self._options.enforce
        is_changed = has_lock and lock_edits.stage(start.edits, self._planner.hashes, lock, old)
        if has_lock and (was_enforced or lock.is_enforced):
            enforcement_edits.stage(project, start.edits, lock)
        if self._options.enforce:
            notices.of_unenforced(self._notes, project, lock)
        moves = changes.between(start, lock, by_entry)
        notices.of_excluded(self._notes, project, moves)
        failures = {project.name_of(each): error for each, error in self._failures.items()}
        guesses = self._guesses(lock)
        return Outcome(
            lock,
            moves,
            is_changed,
            failures,
            self._engines,
            self._uses,
            undecided=list(self._undecided.values()),
            guesses=guesses,
            unread=[root for root in guesses if self._is_worth_reading(root)],
            unreadable=[root for root in guesses if self._has_failed_reading(root)],
            of_either_engine=self._of_either_engine(lock, guesses),
            floating=[step.start.root for step in steps if self._floats_on_a_guess(step)],
            confirmed=changes.confirmed(start, lock),
        )

    def _guesses(self, lock: Lock) -> list[str]:
        entries = (root for root in sorted(lock.marks) if lock.has_engine(root))
        return [root for root in entries if self._start.scope.has(lock.directory_of(root))]

    def _is_worth_reading(self, root: str) -> bool:
        """A dispute that the lock held already has had that advice, or has come of following it."""
        old = self._start.old
        mark = old.mark_of(root) if old else NO_MARK
        is_disputed = DISPUTED in mark and mark != UNSURE_RENAME  # whose state nobody has read
        return self._is_unread(self._start.lock.directory_of(root)) and not is_disputed

    def _is_unread(self, directory: str) -> bool:
        reading = self._evidence.state_of(directory)
        return bool(reading and reading.condition == writers.NOT_READ)

    def _has_failed_reading(self, root: str) -> bool:
        states = self._evidence.workspaces_of(self._start.lock.directory_of(root))
        readings = states.readings if states and self._options.remote else ()
        return any(each.condition == writers.ERROR for each in readings)

    def _of_either_engine(self, lock: Lock, guesses: list[str]) -> dict[str, Version]:
        found = {}
        for root in (each for each in guesses if ENGINE in lock.marks[each]):
            states = self._evidence.workspaces_of(lock.directory_of(root))
            in_use = states.in_use if states and not states.engines else ()
            if written := [r.writer.version for r in in_use if r.writer and not r.is_empty]:
                found[root] = max(written)
        return found

    def _floats_on_a_guess(self, step: Step) -> bool:
        demand = step.demand
        is_open = demand.reason.is_written and not demand.request.names_a_minor
        is_guess = isinstance(step.reason, Inferred) and step.basis == CHOSEN
        return (
            step.tool.is_engine and is_open and is_guess and self._is_unread(step.start.directory)
        )

    def _may_change(self, directory: str) -> bool:
        is_stuck = directory in self._failures or directory in self._undecided
        return self._start.scope.has(directory) and not is_stuck

    def _stays_as_it_is(self, root: str) -> bool:
        directory = self._start.lock.directory_of(root)
        return root in self._project.sight.hidden or not self._may_change(directory)

    def _read_states(self) -> dict[str, Workspaces]:
        """Without `--remote`, only where a state can choose, or can contradict a pin."""
        options = self._options
        uses = [use for use in self._uses if self._may_change(use.directory)]
        needed = {use.directory for use in uses if self._needs_state(use)}
        wanted = {
            use.directory: self._version_so_far(use)
            for use in uses
            if use.directory in needed or self._may_differ(use)
        }
        context = self._planner.releases.context  # the user's, with its workspace and credentials
        with options.counting() if options.remote else nullcontext() as report:
            states = read_states(context, wanted, remote=options.remote, progress=report)
        for directory, found in states.items():
            # To go on without it could lock a version that the state has never seen.
            if options.remote and directory in needed and found.failure:
                self._failures[directory] = found.failure
        return states

    def _version_so_far(self, use: Use) -> Version | None:
        demand, root = use.demand, self._project.name_of(use.directory)
        return demand.needed or self._start.lock.version_of(root, demand.tool) if demand else None

    def _may_differ(self, use: Use) -> bool:
        if not (use.demand and use.demand.tool.is_engine) or use.runs_system:
            return engines.is_open(use)
        is_marked = bool(use.root.mark(use.demand.tool))
        return self._options.remote or use.demand.is_fixed or is_marked or engines.is_open(use)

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
        left = [use for use in wanted if use.directory not in settled]
        if self._options.ask is None:
            self._undecided = {use.directory: self._explained(use) for use in left}
        elif left:
            for use in left:
                if (explained := self._explained(use)) is not use and explained.error:
                    self._notes.info(f"in {name_of(use.directory)}, {explained.error.problem}")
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

    def _explained(self, undecided: Use) -> Use:
        in_use = self._evidence.engines_in_use(undecided.directory)
        if len(in_use) < 2:
            return undecided
        problem = ", and ".join(sorted(f"{place} has {tool}" for tool, place in in_use.items()))
        return replace(undecided, error=UndecidedEngineError(problem))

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
        lock.marks = {
            r: m for r, m in lock.marks.items() if self._stays_as_it_is(r) or r in unclaimed
        }
        for (root, tool), step in steps.items():
            lock.roots.setdefault(root, {})[tool.name] = step.version
            if step.guessed:
                lock.marks[root] = step.guessed
        # Unmarked, such a root would be taken for the lock's only engine from now on.
        for directory in self._undecided:
            lock.marks[self._project.name_of(directory)] = frozenset([ENGINE, VERSION])
        self._confirm(lock)  # those out of sight too
        lock.roots = {root: tools for root, tools in lock.roots.items() if tools}
        return lock


def _by_directory(lock: Lock) -> dict[str, dict[Tool, Version]]:
    return {
        lock.directory_of(root): {tool: v for name, v in tools.items() if (tool := find_tool(name))}
        for root, tools in lock.roots.items()
    }
