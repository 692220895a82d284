"""Which entries are unconfirmed: those that `lock` looks at again, and those that it leaves so."""

from __future__ import annotations

from tenv.fleet.clues.evidence import Evidence
from tenv.fleet.planning.locking.baseline import Baseline
from tenv.fleet.planning.step import Step
from tenv.project.lockfile import DISPUTED, NO_MARK, Mark
from tenv.project.state import writers


class Marks:
    def __init__(self, start: Baseline, evidence: Evidence) -> None:
        self._start = start
        self._evidence = evidence

    def before(self, directory: str) -> Mark:
        """A root that could be any of several gone ones has all their doubts."""
        start = self._start
        root = start.project.name_of(directory)
        names = start.maybe_renamed.get(root, [root])
        return NO_MARK.union(*map(start.lock.mark_of, filter(start.lock.has_engine, names)))

    def is_reopened(self, directory: str) -> bool:
        """Whether an observation may replace its entry."""
        mark = self.before(directory)
        return bool(mark) and (DISPUTED not in mark or self._shows_a_writer(directory))

    def after(self, step: Step) -> Mark:
        directory = step.start.directory
        if not step.guessed or self._has_no_state(directory):
            return NO_MARK
        is_disputed = DISPUTED in self.before(directory) or self._shows_a_writer(directory)
        return step.guessed | {DISPUTED} if is_disputed else step.guessed

    def _shows_a_writer(self, directory: str) -> bool:
        reading = self._evidence.states.get(directory)
        return bool(reading and (reading.writer or reading.engine))

    def _has_no_state(self, directory: str) -> bool:
        """For certain. A local state may be on a colleague's machine."""
        reading = self._evidence.states.get(directory)
        if reading is None or reading.condition != writers.NONE:
            return False
        return reading.is_remote and not reading.may_be_hidden
