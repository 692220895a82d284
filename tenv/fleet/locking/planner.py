"""Working out the changes that `tenv lock` makes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from tenv.errors import TenvError
from tenv.fleet.clues import Clues
from tenv.fleet.hashes import Hashes
from tenv.fleet.locking import changes, engines, notices, refusals, stage
from tenv.fleet.locking.baseline import Baseline, Scope
from tenv.fleet.locking.versions import Pick, Picker
from tenv.fleet.moves import Move
from tenv.fleet.states import Progress, read_states
from tenv.fleet.survey import Use, use_of
from tenv.install.releases import Releases
from tenv.project.lockfile import Lock
from tenv.project.state import writers
from tenv.project.state.writers import Reading
from tenv.request import Request
from tenv.resolve.demand import Demand
from tenv.tools import Tool, find_tool
from tenv.version import Version


@dataclass(frozen=True)
class Wishes:
    """What the command line says, and its ways to reach the user."""

    scope: Scope
    targets: dict[Tool, Request]
    engine: Tool | None  # of the roots that have no clue to theirs
    remote: bool  # whether to read state in backends
    counting: Callable[[], AbstractContextManager[Progress]]  # shows how far that is
    ask: engines.Ask | None


@dataclass
class Outcome:
    lock: Lock
    moves: list[Move]
    is_changed: bool
    failures: dict[str, TenvError]  # by root; their entries are as they were
    engines: dict[str, tuple[Tool, str]]  # by root, those that a clue settled, and that clue
    uses: list[Use]


def plan(start: Baseline, releases: Releases, wishes: Wishes) -> Outcome:
    """The new lock is left in `start.edits`."""
    return _Planner(start, releases, wishes).plan()


class _Planner:
    def __init__(self, start: Baseline, releases: Releases, wishes: Wishes) -> None:
        self._start = start
        self._project = start.project
        self._releases = releases
        self._wishes = wishes
        self._hashes = Hashes(releases, start.lock)
        self._uses = start.project.needs(use_lock=False)
        self._failures: dict[str, TenvError] = {}  # by directory
        self._picks: dict[tuple[str, Tool], Pick] = {}  # by root

    def plan(self) -> Outcome:
        start, project = self._start, self._project
        refusals.check_request(start, self._uses, self._wishes.scope)
        clues = Clues(
            project.context,
            project.tree,
            project.roots,
            lambda tool: self._releases.listing(tool).versions,
            self._read_states(),
        )
        settled = self._settle_engines(clues)
        uses = [use for use in self._uses if self._may_change(use.directory)]
        for use in uses:
            if use.error:
                self._failures.setdefault(use.directory, use.error)
        for tool in self._wishes.targets.keys() - {use.tool for use in uses}:
            if not self._failures:
                raise TenvError(f"no root uses {tool}, so nothing was locked", "see `tenv scan`")
        notices.give(project, uses)
        self._pick_versions(clues)

        lock = self._new_lock()
        self._hashes.complete(lock)
        clues.warn_of_ci(_by_directory(lock))
        is_changed = bool(lock.roots or start.old) and stage(
            start.edits, lock, None if start.is_merge else start.old
        )
        moves = changes.between(start, lock, self._picks)
        notices.of_excluded(project, moves)
        return Outcome(
            lock,
            moves,
            is_changed,
            {project.name_of(directory): error for directory, error in self._failures.items()},
            {project.name_of(directory): found for directory, found in settled.items()},
            self._uses,
        )

    def _may_change(self, directory: str) -> bool:
        return self._wishes.scope.has(directory) and directory not in self._failures

    def _stays_as_it_is(self, root: str) -> bool:
        directory = self._start.lock.directory_of(root)
        return root in self._project.sight.hidden or not self._may_change(directory)

    def _read_states(self) -> dict[str, Reading]:
        """Of the roots for which an engine or its version is yet to be chosen."""
        lock, wishes = self._start.lock, self._wishes
        wanted = []
        for use in self._uses:
            if use.demand and use.demand.tool.is_engine and not use.demand.is_fixed:
                tool, root = use.demand.tool, self._project.name_of(use.directory)
                is_open = not (use.demand.needed or lock.version_of(root, tool))
                if is_open or tool in wishes.targets:
                    wanted.append(use.directory)
            elif use.is_undecided:
                wanted.append(use.directory)
        world = self._releases.context.world  # the user's, with its workspace and credentials
        roots = filter(self._may_change, wanted)
        with wishes.counting() if wishes.remote else nullcontext() as report:
            states = read_states(world, roots, remote=wishes.remote, progress=report)
        for directory, reading in states.items():
            # To go on without it could lock a version that the state has never seen.
            if wishes.remote and reading.condition == writers.ERROR and reading.error:
                self._failures[directory] = reading.error
        return states

    def _settle_engines(self, clues: Clues) -> dict[str, tuple[Tool, str]]:
        start, project, wishes = self._start, self._project, self._wishes
        undecided = [u for u in self._uses if u.is_undecided and self._may_change(u.directory)]
        if not undecided:
            return {}
        settled = engines.settle(start, clues, self._uses, undecided, wishes.engine)
        if left := [use for use in undecided if use.directory not in settled]:
            if wishes.ask is None:
                raise refusals.of_undecided(start, left)
            answers = wishes.ask([project.name_of(use.directory) for use in left])
            for root, engine in answers.items():
                settled[start.lock.directory_of(root)] = (engine, "your answer")
        for index, use in enumerate(self._uses):
            if use.tool is None and use.directory in settled:
                engine = settled[use.directory][0]
                self._uses[index] = use_of(project.context, use.directory, engine, use_lock=False)
        return settled

    def _pick_versions(self, clues: Clues) -> None:
        start = self._start
        demands: dict[Tool, list[Demand]] = defaultdict(list)
        for use in self._uses:
            if use.demand and not use.runs_system:
                demands[use.demand.tool].append(use.demand)
        doubts: dict[tuple[str, Tool], list[Version]] = {}
        locked = _by_directory(start.lock)
        for tool, its in demands.items():
            known = {root: tools[tool] for root, tools in locked.items() if tool in tools}
            picker = Picker(start, self._hashes, clues, tool)
            changing = [each for each in its if self._may_change(each.directory)]
            picker.pick(changing, self._wishes.targets.get(tool), known)
            name_of = self._project.name_of
            self._picks |= {(name_of(each), tool): pick for each, pick in picker.picks.items()}
            doubts |= {(name_of(each), tool): among for each, among in picker.doubts.items()}
            self._failures |= picker.failures
        for (root, name), versions in start.clashes.items():
            # The conflict cannot be resolved without it, even where it may not change.
            if (its_tool := find_tool(name)) and self._stays_as_it_is(root):
                doubts[root, its_tool] = versions
        if doubts:
            raise refusals.of_doubts(start, self._uses, doubts)

    def _new_lock(self) -> Lock:
        lock = self._start.lock.copy()
        unclaimed = set()  # by a renamed root that cannot be locked yet
        for root, olds in self._start.maybe_renamed.items():
            if self._stays_as_it_is(root):
                unclaimed.update(olds)
        for root, tools in list(lock.roots.items()):
            if not (self._stays_as_it_is(root) or root in unclaimed):
                # A newer tenv may have locked a tool that this one does not know.
                is_root = any((root, tool) in self._picks for tool in map(find_tool, tools) if tool)
                lock.roots[root] = {n: v for n, v in tools.items() if is_root and not find_tool(n)}
        for (root, tool), pick in self._picks.items():
            lock.roots.setdefault(root, {})[tool.name] = pick.version
        lock.roots = {root: tools for root, tools in lock.roots.items() if tools}
        return lock


def _by_directory(lock: Lock) -> dict[str, dict[Tool, Version]]:
    return {
        lock.directory_of(root): {tool: v for name, v in tools.items() if (tool := find_tool(name))}
        for root, tools in lock.roots.items()
    }
