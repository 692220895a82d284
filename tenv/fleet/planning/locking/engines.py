"""What `lock` adds to the engine's table: its rows, and the walk over many roots."""

from __future__ import annotations

from collections.abc import Callable

from tenv.errors import TenvError
from tenv.fleet.clues.clue import Role, Tier
from tenv.fleet.clues.engines import EngineClues
from tenv.fleet.clues.evidence import Evidence
from tenv.fleet.planning.locking.baseline import Baseline
from tenv.fleet.planning.locking.marks import Marks
from tenv.fleet.survey import Use
from tenv.project.lockfile import DISPUTED, ENGINE, Entry
from tenv.project.state.writers import Reading
from tenv.resolve import declarations
from tenv.resolve.declarations import EngineChoice, NoEvidenceError
from tenv.resolve.reasons import CHOSEN, GUESSED, OBSERVED, Inferred
from tenv.resolve.root import Root
from tenv.resolve.tables import engines
from tenv.tools import ENGINES, OPENTOFU, TERRAFORM, Tool

Ask = Callable[[list[str]], dict[str, Tool]]  # from the roots' names to their engines

_NAMED = Inferred(None, "--to")


def is_open(use: Use) -> bool:
    """Whether nothing declares its engine, so that what only `lock` sees can have a say."""
    if use.engine is None:
        return use.is_undecided
    return not use.engine.is_declared or (
        _is_from_entry(use) and bool(use.root.mark(use.engine.engine))
    )


def _is_from_entry(use: Use) -> bool:
    return bool(use.engine and isinstance(use.engine.reason.origin, Entry))


def is_guessed(use: Use) -> bool:
    """Whether only its provider lock, or an earlier guess, gives its engine."""
    return bool(use.engine and use.engine.basis == GUESSED)


def settle(
    start: Baseline, evidence: Evidence, uses: list[Use], wanted: list[Use], named: Tool | None
) -> dict[str, EngineChoice]:
    """By directory, for those of the `wanted` that can be settled. `named` is from `--to`."""
    rows = _Rows(start, evidence, uses, named)
    entries = {use.directory: use.engine for use in wanted if use.engine and _is_from_entry(use)}
    with_both = {u.directory for u in wanted if len(evidence.engines_in_use(u.directory)) > 1}
    left_to_user = {d for d in entries if rows.only_the_user_knows(d)} | with_both
    cases = [
        engines.Case(use.root, rows, with_lock=False, is_in_doubt=_is_in_doubt(use))
        for use in wanted
        if use.directory not in entries or rows.marks.is_reopened(use.directory)
        if use.directory not in left_to_user
    ]
    settled = dict(entries)
    for use in wanted:  # only the user can choose between two that are or may be in use
        if use.directory in left_to_user and (answer := rows.named(use.root)):
            settled[use.directory] = answer
    for answered in engines.TABLE.answers(cases):
        found = {c.root.directory: rows.borne_out(c.root, each) for c, each in answered.items()}
        for directory in found.keys() & entries.keys():
            if not rows.replaces(directory, found[directory], entries[directory]):
                found[directory] = entries[directory]
        rows.files.learn({directory: choice.engine for directory, choice in found.items()})
        settled |= found
    return settled


def _is_in_doubt(use: Use) -> bool:
    """Whether its files contradict each other, or cannot be evaluated."""
    if not _is_from_entry(use):
        return use.is_undecided and not isinstance(use.error, NoEvidenceError)
    try:
        engines.TABLE.answer(engines.Case(use.root, with_lock=False))
    except TenvError:
        return True
    return False


class _Rows:
    def __init__(
        self, start: Baseline, evidence: Evidence, uses: list[Use], named: Tool | None
    ) -> None:
        self._start = start
        self._evidence = evidence
        self._named = named
        self.marks = Marks(start, evidence)
        known = {use.directory: use.tool for use in uses if use.tool and use.tool.is_engine}
        known |= {use.directory: OPENTOFU for use in uses if use.tool is OPENTOFU}
        self._has_terraform = TERRAFORM in known.values()
        self._undecided = {use.directory: use for use in uses if use.is_undecided}
        guessed = [use.root for use in uses if is_guessed(use)]
        self.files = EngineClues(evidence, known, guessed)
        self.pin_of_incomplete_unit = self.files.pin_of_incomplete_unit
        self.project = self.files.project

    def borne_out(self, root: Root, found: EngineChoice) -> EngineChoice:
        """A guess at Terraform is right where no OpenTofu could run."""
        is_guess = found.basis == GUESSED and found.engine is TERRAFORM
        return found.replace(basis=OBSERVED) if is_guess and self.files.constraint(root) else found

    def only_the_user_knows(self, directory: str) -> bool:
        """Whether `--to` names the engine of this very root, whose state could not show it."""
        if not (self._named and directory in self._start.scope.directories):
            return False
        mark, reading = self.marks.before(directory), self._evidence.state_of(directory)
        if reading and (reading.writer or reading.engine):
            return ENGINE in mark and not reading.engine
        return {ENGINE, DISPUTED} <= mark

    def replaces(self, directory: str, found: EngineChoice, entry: EngineChoice) -> bool:
        """No guess replaces an entry, unless the state or the user says the same."""
        if found.basis != GUESSED:
            return True
        reading = self._evidence.state_of(directory)
        backing = (reading and reading.engine, entry.basis == GUESSED and self._named)
        return found.engine in backing and not found.agrees_with(entry)

    def state(self, root: Root) -> Reading | None:
        return self._evidence.state_of(root.directory)

    def old_entries(self, root: Root) -> EngineChoice | None:
        entries = [self._start.lock.roots[old] for old in self._old_names(root)]
        had = [engine for engine in ENGINES if any(engine.name in each for each in entries)]
        basis = GUESSED if ENGINE in self.marks.before(root.directory) else CHOSEN
        reason = Inferred(None, "its old entry")
        return EngineChoice(had[0], reason, basis) if len(had) == 1 else None

    def applying_job(self, root: Root) -> EngineChoice | None:
        job = self.files.job(root)
        return self._unless_contradicted(root, job) if job and job.applies else None

    def named_with_only(self, root: Root) -> EngineChoice | None:
        if not (self._named and root.directory in self._start.scope.directories):
            return None
        other = self.other_job(root) or self.constraint(root)
        if other and other.engine is not self._named:
            return None
        return EngineChoice(self._named, _NAMED)

    def deploying_job(self, root: Root) -> EngineChoice | None:
        job = self.files.job(root)
        return self.other_job(root) if job and job.role is Role.MAY_APPLY else None

    def other_job(self, root: Root) -> EngineChoice | None:
        job = self.files.job(root)
        return self._unless_contradicted(root, job) if job and not job.applies else None

    def constraint(self, root: Root) -> EngineChoice | None:
        """A job that was contradicted leaves the question open."""
        return None if self.files.job(root) else self.files.constraint(root)

    def named(self, root: Root) -> EngineChoice | None:
        is_known = any(entry.basis != GUESSED for entry in declarations.locked(root))
        return EngineChoice(self._named, _NAMED) if self._named and not is_known else None

    def other_roots(self, root: Root) -> EngineChoice | None:
        if self._old_names(root) or self.files.job(root):
            return None
        neighbours, locked = self.files.neighbours(), self._only_locked_engine(root)
        if locked is None:
            return neighbours
        if self._contradicts_lock(root, neighbours.engine if neighbours else locked):
            return None
        return EngineChoice(locked, Inferred(None, "the rest of the lock"))

    def _unless_contradicted(self, root: Root, job: Tier) -> EngineChoice | None:
        """A job that does not name the root may not be its job."""
        clue = job.clues[0]
        is_general = job.place != root.directory
        if is_general and (self._old_names(root) or self._contradicts_lock(root, clue.tool)):
            return None
        return EngineChoice(clue.tool, self._evidence.reason_at(clue.origin))

    def _contradicts_lock(self, root: Root, engine: Tool) -> bool:
        locked = self._only_locked_engine(root)
        is_half_migrated = locked is OPENTOFU and self._has_terraform
        return locked is not None and (is_half_migrated or engine is not locked)

    def _only_locked_engine(self, root: Root) -> Tool | None:
        """The shim has been running it here, for want of anything else."""
        use = self._undecided.get(root.directory)
        if self._named or not (use and isinstance(use.error, NoEvidenceError)):
            return None
        choice = declarations.only_locked_engine(root)
        return choice.engine if choice else None

    def _old_names(self, root: Root) -> list[str]:
        """For a root whose own files say nothing."""
        if root.directory not in self._undecided:
            return []
        return self._start.maybe_renamed.get(self._start.project.name_of(root.directory), [])
