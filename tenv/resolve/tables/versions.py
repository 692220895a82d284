"""Which version runs. The table is at the end."""

from __future__ import annotations

from tenv.caching import lazy
from tenv.errors import TenvError
from tenv.formats.text import FileError
from tenv.messages import shell_word
from tenv.project.lockfile import ENGINE, NO_MARK, VERSION, Mark
from tenv.project.pins.pin_files import override_of
from tenv.request import Request
from tenv.resolve import limiting, reasons, requests
from tenv.resolve.demand import Caveats, Choice, Demand, installed_for
from tenv.resolve.reasons import CHOSEN, GUESSED, OBSERVED
from tenv.resolve.tables.table import BOTH, LOCK, SHIMS, Row, Table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Protocol

    from tenv.project.pins.pin import Pin
    from tenv.resolve.root import Root
    from tenv.tools import Tool

    class Clues(Protocol):
        """What only `lock` reads or is told, and what it makes of an entry and a state."""

        def target(self, stated: Demand) -> Demand | None: ...
        def entry(self, stated: Demand) -> Demand | None: ...
        def state(self, stated: Demand) -> Demand | None: ...
        def runner(self, stated: Demand) -> Demand | None: ...
        def unconfirmed_entry(self, stated: Demand) -> Demand | None: ...
        def other_job(self, stated: Demand) -> Demand | None: ...
        def other_text(self, stated: Demand) -> Demand | None: ...
        def neighbours(self, stated: Demand) -> Demand | None: ...


class StaleLockError(FileError):
    """The project no longer accepts the version that is locked."""


class Case:
    """One tool in one root, as the rows see it. Each demand below builds on the one before."""

    def __init__(
        self, root: Root, tool: Tool, typed: str | None = None, clues: Clues | None = None
    ) -> None:
        self.root = root
        self.tool = tool
        self.typed = typed  # a request on the command line
        self.clues = clues  # only `lock` has any

    def uses(self, row: Row[Case, Demand]) -> bool:
        return row.used_by != (SHIMS if self.clues else LOCK)

    @lazy
    def blank(self) -> Demand:
        """With nothing but what `tenv.toml` says."""
        root, tool = self.root, self.tool
        limits = limiting.of_settings(root, tool)
        reason = reasons.Unasked(prefers_path=tool.is_companion)
        caveats = Caveats(tuple(root.settings.notices))
        latest = Request("latest")
        return Demand(tool, latest, limits, reason, directory=root.directory, caveats=caveats)

    @lazy
    def asked(self) -> Demand:
        """With the variable, or else the nearest pin. A range there limits the rows below."""
        demand, skipped = self.blank, []
        for reason, pin in requests.meant(self.root, self.tool):
            if pin.is_malformed:
                skipped.append(pin.fault)
                continue
            override = override_of(self.root.world, self.tool, pin)
            if override and override.is_malformed:
                skipped.append(override.fault)
                override = None
            demand = self._asking(reason, pin, override)
            break
        if skipped:
            demand = demand.replace(caveats=demand.caveats.replace(skipped_pins=tuple(skipped)))
        unknown: list[str] = []
        if not isinstance(demand.reason, reasons.Variable):
            self.root.generated_pins(self.tool, unknown)
        return demand.noting(*unknown, unread=tuple(unknown))

    def _asking(self, reason: reasons.Reason, pin: Pin, override: Pin | None) -> Demand:
        root, tool = self.root, self.tool
        if override is None:
            return self.blank.replace(request=pin.request(), reason=reason)
        if not (root.entries(tool) or (root.lock and tool.is_engine)):
            return self._asking(reasons.Variable(override.origin), override, None)
        demand = self._asking(reason, pin, None)
        running = [demand.request.exact] if demand.request.exact else list(root.entries(tool))
        if not override.request().filter(running):
            return demand.noting(
                f"{override.origin} is passed over, since tenv.lock settles the version; to run "
                f"another, use `tenv {tool.command} exec {shell_word(override.text)} -- ARGS`"
            )
        return demand

    @lazy
    def constrained(self) -> Demand:
        """With the project's constraints, which may conflict with each other or with the pin."""
        return limiting.with_constraints(self.root, self.asked)

    @lazy
    def stated(self) -> Demand:
        """All that the project asks for, its lock aside. An exact pin needs no constraint."""
        if self.asked.is_fixed:
            return self.asked
        return limiting.narrowed(self.root.context, self.constrained)

    @lazy
    def borrowed(self) -> Demand:
        """With what the lock has for a directory that has no entry: a version, or only doubt."""
        if self.constrained.needed or not self.root.lock:
            return self.constrained
        from tenv.resolve.tables import borrowing

        return borrowing.within_lock(self.root, self.constrained)

    @lazy
    def on_this_machine(self) -> Demand:
        return limiting.with_passing_constraints(self.root, self.borrowed)

    @lazy
    def open(self) -> Demand:
        """What is left to the last rows."""
        if self.clues:
            return self.stated
        return limiting.narrowed(self.root.context, self.on_this_machine)


def demand_of(root: Root, tool: Tool, typed: str | None = None) -> Demand:
    """For a request on the command line where there is one, and otherwise for the directory."""
    demand = TABLE.answer(Case(root, tool, typed))
    assert demand  # the last row always has an answer
    return _chosen_by_limits(demand)


def choose(root: Root, tool: Tool, typed: str | None = None) -> Choice:
    choice = installed_for(root.context, demand_of(root, tool, typed))
    if choice.binary or typed or not root.lock:
        return choice
    if isinstance(choice.demand.reason, reasons.Locked) or choice.version in root.entries(tool):
        from tenv.resolve import advice

        return choice.replace(demand=choice.demand.replace(sync_command=advice.syncing(root)))
    return choice


def demands_of(cases: list[Case]) -> Iterator[dict[Case, Demand]]:
    """For `lock`, row by row."""
    for answered in TABLE.answers(cases):
        for case, demand in answered.items():
            floats = demand.basis == GUESSED and case.asked.reason.is_written
            answered[case] = demand.replace(basis=CHOSEN) if floats else _chosen_by_limits(demand)
        yield answered


def _chosen_by_limits(demand: Demand) -> Demand:
    """A limit that leaves one version is a choice."""
    if demand.basis == CHOSEN or isinstance(demand.reason, reasons.Unconfirmed):
        return demand
    return demand.replace(basis=CHOSEN) if demand.limits.leave_one else demand


def still_guessed(root: Root, stated: Demand) -> Mark:
    """What the mark of the root's entry doubts, less what has been chosen since."""
    mark = root.mark(stated.tool)
    if not mark or isinstance(stated.reason, reasons.Pinned):
        return NO_MARK
    from tenv.resolve.tables import engines

    engine = engines.declared(root)
    is_open = {ENGINE: engine and engine.basis == GUESSED, VERSION: not stated.limits.leave_one}
    return frozenset(word for word in mark if is_open.get(word))


def _typed(case: Case) -> Demand | None:
    """It is taken as typed, but a range skips what is banned."""
    if case.typed is None:
        return None
    root = case.root
    demand = Demand(case.tool, Request(case.typed), directory=root.directory)
    if not demand.is_fixed:
        demand = demand.replace(limits=limiting.of_settings(root, case.tool))
    if demand.request.reads_project:
        return limiting.narrowed(root.context, limiting.with_constraints(root, demand))
    return demand


def _left_to_system(case: Case) -> Demand | None:
    context = case.root.context
    if case.tool.is_engine and case.tool.name not in context.world.once(context.shims.chosen):
        return case.blank.replace(request=Request("system"), reason=reasons.LeftToSystem())
    return None


def _variable(case: Case) -> Demand | None:
    tool, demand = case.tool, case.asked
    if not isinstance(demand.reason, reasons.Variable):
        return None
    request = demand.request
    for locked, entry in case.root.entries(tool).items():
        if request.is_system or not request.filter([locked]):
            raise TenvError(
                f"{demand.reason.origin} asks for {request}, but {entry} locks {tool} {locked}",
                f"unset it, or run `tenv {tool.command} exec {shell_word(str(request))} -- ARGS` "
                "to use that version on purpose",
            )
    return demand if demand.is_fixed else None


def _entry_from_0_1(case: Case) -> Demand | None:
    entries, demand = case.root.entries(case.tool), case.asked
    if len(entries) != 1 or demand.request.exact in (None, *entries):
        return None
    from tenv.resolve.tables import locks_from_0_1

    [(locked, entry)] = entries.items()
    notice = locks_from_0_1.overlooked_pin(case.root, case.tool, locked)
    return demand.exactly(locked, reasons.Locked(entry)).noting(notice) if notice else None


def _pin(case: Case) -> Demand | None:
    return case.asked if case.asked.is_fixed else None


def _entry(case: Case) -> Demand | None:
    if case.clues:
        return case.clues.entry(case.stated)
    tool, demand, entries = case.tool, case.constrained, case.root.entries(case.tool)
    if not entries:
        return None
    (locked, entry), *others = sorted(entries.items())
    if others:
        newest, other = others[-1]
        raise TenvError(
            f"the roots below here lock {tool} {locked} ({entry}) and {newest} ({other})",
            f"run it in one of them, or choose with `tenv {tool.command} exec VERSION -- ARGS`",
        )
    if not demand.admits(locked):
        problem = f"the locked {tool} {locked} no longer fits {demand.objection_to(locked)}"
        next_step = "run `tenv lock`"
        if entry.directory != demand.directory:  # `lock` does not look at generated units
            next_step += (
                f", and if that keeps it, `tenv upgrade {shell_word(entry.directory)} "
                f"--to {tool.name}@VERSION`"
            )
        raise StaleLockError(entry, problem, next_step)
    if still_guessed(case.root, demand):
        return demand.exactly(locked, reasons.Unconfirmed(entry)).replace(basis=GUESSED)
    return demand.exactly(locked, reasons.Locked(entry))


def _borrowed(case: Case) -> Demand | None:
    return case.borrowed if case.borrowed.request.exact else None


def _plan(case: Case) -> Demand | None:
    maker = case.root.states.plan_maker if case.tool.is_engine else None
    if maker is None or not maker.may_be(case.tool):
        return None
    otherwise = TABLE.below(_plan).answer(case)
    assert otherwise
    usual = installed_for(case.root.context, otherwise).version
    version = usual if usual and maker.has_number(usual) else maker.version
    is_asked_away = otherwise.reason.is_written and not otherwise.admits(version)
    if is_asked_away or otherwise.request.is_system or not otherwise.limits.allows(version):
        return None
    return otherwise.exactly(version, reasons.MadePlan(maker.origin, maker), otherwise)


def _range(case: Case) -> Demand | None:
    return case.open if case.asked.reason.is_written else None


def _default(case: Case) -> Demand | None:
    context, demand = case.root.context, case.on_this_machine
    for pin in requests.defaults(context, case.tool, case.root.outside_the_lock):
        if requests.default_fits(context, case.tool, pin.request(), demand.limits.rules):
            asked = demand.replace(request=pin.request(), reason=reasons.Default(pin.origin))
            return limiting.narrowed(context, asked)
    return None


def _state(case: Case) -> Demand | None:
    if case.clues:
        return case.clues.state(case.stated)
    demand = case.open
    writer = case.root.states.leading_writer(case.tool) if case.tool.is_engine else None
    if writer and writer.may_be(case.tool) and demand.limits.allows(writer.version):
        reason = reasons.WroteState(writer.origin, writer)
        return demand.exactly(writer.version, reason, demand.replace(basis=GUESSED))
    return None


def _highest(case: Case) -> Demand:
    """A state that has to move goes no further than it must."""
    writer = case.root.states.leading_writer(case.tool) if case.tool.is_engine else None
    return case.open.nearest_to(writer.version) if writer else case.open


def _clue(
    finder: Callable[[Clues], Callable[[Demand], Demand | None]],
) -> Callable[[Case], Demand | None]:
    return lambda case: finder(case.clues)(case.stated) if case.clues else None


# fmt: off
TABLE = Table(
    Row("A request on the command line, as in `tenv tf exec 1.9.8`",
        CHOSEN, SHIMS, _typed),
    Row("The system's binary, for an engine that `tenv setup --only` left out",
        CHOSEN, SHIMS, _left_to_system),
    Row("An exact version in the tool's version variable",
        CHOSEN, SHIMS, _variable),
    Row("An entry that tenv 0.1 locked, against a pin that it did not read",
        CHOSEN, SHIMS, _entry_from_0_1),
    Row("An exact version in the nearest pin",
        CHOSEN, BOTH, _pin),
    Row("`--to` with a version",
        CHOSEN, LOCK, _clue(lambda clues: clues.target)),
    Row("The root's entry in the lock",
        CHOSEN, BOTH, _entry),
    Row("With no entry, a version borrowed from the lock",
        GUESSED, SHIMS, _borrowed),
    Row("The maker of a saved plan",
        OBSERVED, SHIMS, _plan),
    Row("A range in the variable or the nearest pin",
        CHOSEN, SHIMS, _range),
    Row("Your default version",
        CHOSEN, SHIMS, _default),
    Row("The state's writer",
        OBSERVED, BOTH, _state),
    Row("What the runner or CI job that applies the root installs",
        OBSERVED, LOCK, _clue(lambda clues: clues.runner)),
    Row("An unconfirmed entry that none of those has replaced",
        GUESSED, LOCK, _clue(lambda clues: clues.unconfirmed_entry)),
    Row("What any other CI job installs",
        GUESSED, LOCK, _clue(lambda clues: clues.other_job)),
    Row("A version beside the tool's name in any other file",
        GUESSED, LOCK, _clue(lambda clues: clues.other_text)),
    Row("The root's neighbours",
        GUESSED, LOCK, _clue(lambda clues: clues.neighbours)),
    Row("The highest version that fits",
        GUESSED, BOTH, _highest),
)
# fmt: on
