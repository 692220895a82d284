"""What `lock` adds to the version's table: its rows, and the walk over many roots."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import cached_property

from tenv.errors import TenvError
from tenv.fleet.clues.evidence import Evidence
from tenv.fleet.clues.versions import Found, Neighbours, VersionClues
from tenv.fleet.planning import destinations
from tenv.fleet.planning.inventory import RootVersion
from tenv.fleet.planning.locking.baseline import Baseline
from tenv.fleet.planning.locking.marks import Marks
from tenv.fleet.planning.moves import Newest, Phrase
from tenv.fleet.planning.planner import Planner
from tenv.fleet.planning.step import Step
from tenv.fleet.survey import Use
from tenv.install.releases import NoMatchError
from tenv.project.lockfile import ENGINE, NO_MARK, VERSION, Mark
from tenv.project.state.backend import HCP_KINDS
from tenv.remote.errors import NotFoundError
from tenv.request import Request
from tenv.resolve.demand import Demand
from tenv.resolve.ranges import Range
from tenv.resolve.reasons import CHOSEN, GUESSED, Inferred, Locked, Reason, WroteState, weaker
from tenv.resolve.tables import versions
from tenv.tools import Tool
from tenv.version import Version

_ASKED_FOR = Phrase(text="asked for with --to")


class NearestAllowed(Reason):
    version: Version | None = None
    clue: Reason = Reason()

    def __str__(self) -> str:
        return f"the nearest allowed to {self.version}, {self.clue.brief}"


class Picker:
    """The version of one tool for each root. Its public methods but `pick` are the rows."""

    def __init__(
        self,
        planner: Planner,
        start: Baseline,
        evidence: Evidence,
        tool: Tool,
        target: Request | None,
    ) -> None:
        self._planner = planner
        self._start = start
        self._evidence = evidence
        self._tool = tool
        self._target = target
        self._marks = Marks(start, evidence)
        self._shown: dict[str, Version] = {}  # what clues show, whether it is allowed or not
        self.steps: dict[str, Step] = {}  # like the others, by directory
        self.doubts: dict[str, list[Version]] = {}  # the versions that the user must choose among
        self.failures: dict[str, TenvError] = {}

    def pick(self, uses: list[Use]) -> None:
        """Roots that leave no choice go first, so that the others have them for neighbours."""
        cases = {versions.Case(use.root, self._tool, clues=self): use for use in uses}
        for case, use in cases.items():
            assert use.demand
            case.stated = use.demand
        closed = [case for case in cases if _is_closed(case.stated)]
        for group in (closed, [case for case in cases if not _is_closed(case.stated)]):
            for answered in versions.demands_of(group):
                for case, demand in answered.items():
                    self._take(cases[case], case.stated, demand)
        if self._tool.is_companion:
            self._share_one_version()

    def target(self, stated: Demand) -> Demand | None:
        wanted = destinations.within_demand(stated, self._target) if self._target else None
        if wanted is None:
            return None
        staying = wanted.ranked(self._locked(stated))
        version = staying[0] if staying else self._best(wanted)
        found = stated.exactly(version, _ASKED_FOR)
        is_guess = staying and VERSION in self._mark(stated) and not wanted.request.names_a_minor
        return found.replace(basis=GUESSED) if is_guess else found

    def entry(self, stated: Demand) -> Demand | None:
        if VERSION not in self._mark(stated):
            return self._by_entry(stated)
        found = None if self._marks.is_reopened(stated.directory) else self._by_entry(stated)
        return found and found.replace(basis=GUESSED)

    def state(self, stated: Demand) -> Demand | None:
        reading = self._evidence.state_of(stated.directory, self._tool)
        writer = reading.writer if reading and self._tool.is_engine else None
        if _is_closed(stated) or not (reading and writer and writer.may_be(self._tool)):
            return None
        releases = self._evidence.releases(self._tool)
        if not stated.admits(writer.version) or (releases and writer.version not in releases):
            return None
        runner = self._clues.runner(stated.directory, stated.admits, self._evidence.notes.debug)
        if runner and reading.is_remote and writer.version < runner.version:
            return None  # there an apply with no changes leaves the old number
        reason = WroteState(writer.origin, writer)
        found = Found(writer.version, reason, is_disputed=bool(runner and runner.is_disputed))
        return self._by_clue(stated, self._against_states(stated, found))

    def runner(self, stated: Demand) -> Demand | None:
        if _is_closed(stated):
            return None
        # Where the state has answered, this row is only asked whether it agrees.
        notes, is_answered = self._evidence.notes, stated.directory in self._shown
        found = self._clues.runner(
            stated.directory, stated.admits, notes.debug if is_answered else notes.warn
        )
        if found and found.is_disputed and self._mark(stated) and not is_answered:
            return None  # one guess does not replace another
        reading = self._evidence.state_of(stated.directory) if self._tool.is_engine else None
        if found and reading and reading.backend in HCP_KINDS and not reading.writer:
            found = replace(found, is_disputed=True)  # the workspace may run its own version
        return self._by_clue(stated, found and self._against_states(stated, found))

    def unconfirmed_entry(self, stated: Demand) -> Demand | None:
        return self._by_entry(stated)

    def other_job(self, stated: Demand) -> Demand | None:
        if _is_closed(stated):
            return None
        warn = self._evidence.notes.warn
        return self._by_clue(stated, self._clues.other_job(stated.directory, stated.admits, warn))

    def other_text(self, stated: Demand) -> Demand | None:
        if _is_closed(stated):
            return None
        return self._by_clue(stated, self._clues.other_text(stated.directory, stated.admits))

    def neighbours(self, stated: Demand) -> Demand | None:
        if _is_closed(stated):
            return None
        version = self._neighbours.nearest(stated.directory, stated.admits)
        found = Found(version, Inferred(None, "its neighbours")) if version else None
        return self._by_clue(stated, found)

    @cached_property
    def _clues(self) -> VersionClues:
        return VersionClues(self._evidence, self._tool)

    @cached_property
    def _neighbours(self) -> Neighbours:
        lock, name = self._start.lock, self._tool.name
        locked = {lock.directory_of(root): t[name] for root, t in lock.roots.items() if name in t}
        picked = {directory: step.version for directory, step in self.steps.items()}
        return Neighbours(locked | picked | self._shown)

    def _against_states(self, stated: Demand, found: Found) -> Found:
        evidence, directory = self._evidence, stated.directory
        states = evidence.workspaces_of(directory) if self._tool.is_engine else None
        if states is None:
            return found
        has_both_engines = len(evidence.engines_in_use(directory)) > 1
        is_disputed = has_both_engines or states.dispute(self._tool, found.version)
        return replace(found, is_disputed=True) if is_disputed else found

    def _by_entry(self, stated: Demand) -> Demand | None:
        """One that no longer fits moves by the smallest step."""
        locked = self._locked(stated)
        fitting = [version for version in locked if stated.admits(version)]
        if len(fitting) > 1:
            self.doubts[stated.directory] = fitting
        if fitting:
            return stated.exactly(fitting[0], Locked())
        if not locked or _is_closed(stated):
            return None
        text = f"the smallest step that fits {stated.objection_to(max(locked))}"
        return stated.replace(near=max(locked), reason=Phrase(text=text))

    def _by_clue(self, stated: Demand, found: Found | None) -> Demand | None:
        if found is None:
            return None
        self._shown.setdefault(stated.directory, found.version)
        if stated.limits.ban_of(found.version):
            if self._mark(stated):
                return None
            reason = NearestAllowed(found.reason.origin, found.version, found.reason)
            return stated.replace(near=found.version, reason=reason, basis=GUESSED)
        demand = stated.exactly(found.version, found.reason)
        return demand.replace(basis=GUESSED) if found.is_disputed else demand

    def _take(self, use: Use, stated: Demand, demand: Demand) -> None:
        """A row may leave a range, of which the best release is taken."""
        name, locked = self._start.project.name_of(use.directory), self._locked(stated)
        is_targeted = self._target and destinations.within_demand(stated, self._target)
        if self._target and not is_targeted:
            self._evidence.notes.info(
                f"{name} cannot take {self._tool} {self._target} ({stated.reason})"
            )
        version, reason = demand.request.exact, demand.reason
        is_own = reason is stated.reason
        if version is None or (is_own and version not in locked):
            try:
                version = self._best(demand.replace(reason=stated.reason))
            except NoMatchError as error:  # the other roots can still be locked
                self.failures[use.directory] = error
                return
        elif is_own:
            reason = Locked()
        if is_own and not _is_closed(stated):
            reason = Newest()
        if is_targeted and version not in locked:
            reason = _ASKED_FOR
        bases = {ENGINE: use.engine.basis if use.engine else CHOSEN, VERSION: demand.basis}
        if is_targeted or stated.reason.is_written:  # each names the engine too
            bases[ENGINE] = CHOSEN
        guessed = NO_MARK
        if self._tool.is_engine and not stated.reason.is_written:
            guessed = frozenset(part for part, basis in bases.items() if basis == GUESSED)
        start = RootVersion(name, stated, (), max(locked, default=None))
        self.steps[use.directory] = Step(
            start, stated, version, reason, "", weaker(*bases.values()), guessed
        )

    def _best(self, wanted: Range) -> Version:
        try:
            return self._planner.best(wanted)
        except NotFoundError as error:
            listed = self._evidence.releases(self._tool) if wanted.needed else ()
            if listed and wanted.needed not in listed:
                raise NoMatchError(error.problem, error.next_step) from None
            raise

    def _locked(self, stated: Demand) -> list[Version]:
        """More than one where a merge or a rename has left it unclear."""
        start = self._start
        root = start.project.name_of(stated.directory)
        if clash := start.clashes.get((root, self._tool.name)):
            return clash
        names = start.maybe_renamed.get(root, [root])
        return sorted({v for name in names if (v := start.lock.version_of(name, self._tool))})

    def _mark(self, stated: Demand) -> Mark:
        """That of the entry, where the root has one for this tool."""
        is_locked = self._tool.is_engine and self._locked(stated)
        return self._marks.before(stated.directory) if is_locked else NO_MARK

    def _share_one_version(self) -> None:
        """Those with no say of their own take what suits the most, so that one entry serves."""
        steps = list(self.steps.values())
        taken = {step.version for step in steps}
        suited = Counter(v for v in taken for step in steps if step.demand.ranked([v]))
        for step in steps:
            if isinstance(step.reason, Newest):
                best = max(step.demand.ranked(list(taken)), key=suited.__getitem__, default=None)
                self.steps[step.start.directory] = replace(step, version=best or step.version)


def _is_closed(stated: Demand) -> bool:
    """Whether it leaves clues nothing to choose."""
    return bool(stated.needed or stated.request.wants_lowest)
