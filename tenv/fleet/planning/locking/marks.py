"""Which entries are unconfirmed: those that `lock` looks at again, and those that it leaves so."""

from __future__ import annotations

from tenv.fleet.clues.evidence import Evidence
from tenv.fleet.planning.locking.baseline import UNSURE_RENAME, Baseline
from tenv.fleet.planning.step import Step
from tenv.project.lockfile import DISPUTED, ENGINE, NO_MARK, Mark
from tenv.project.state import writers
from tenv.project.state.writers import Reading


class Marks:
    def __init__(self, start: Baseline, evidence: Evidence) -> None:
        self._start = start
        self._evidence = evidence

    def before(self, directory: str) -> Mark:
        """A root that could be any of several gone ones has all their doubts."""
        start = self._start
        root = start.project.name_of(directory)
        if root in start.maybe_new:
            return UNSURE_RENAME
        names = start.maybe_renamed.get(root, [root])
        return NO_MARK.union(*map(start.lock.mark_of, filter(start.lock.has_engine, names)))

    def is_reopened(self, directory: str) -> bool:
        """Whether an observation may replace its entry."""
        mark = self.before(directory)
        return bool(mark) and (DISPUTED not in mark or self._shows_a_writer(directory))

    def after(self, step: Step) -> Mark:
        start, directory = self._start, step.start.directory
        reading = self._evidence.state_of(directory)
        if not step.guessed:
            return NO_MARK
        is_read = reading and (reading.writer or (reading.engine and ENGINE in step.guessed))
        if is_read or DISPUTED in self.before(directory):
            return step.guessed | {DISPUTED}
        # A renamed root's state may still be under its old key.
        is_renamed = any(step.start.root in each for each in (start.renamed, start.maybe_renamed))
        return NO_MARK if _is_surely_missing(reading) and not is_renamed else step.guessed

    def _shows_a_writer(self, directory: str) -> bool:
        reading = self._evidence.state_of(directory)
        return bool(reading and (reading.writer or reading.engine))


def _is_surely_missing(reading: Reading | None) -> bool:
    """A local state may be on a colleague's machine."""
    if reading is None or reading.condition != writers.NONE:
        return False
    return reading.is_remote and not reading.doubt
