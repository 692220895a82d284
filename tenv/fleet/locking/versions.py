"""The version of one tool that `lock` gives each root."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from tenv import messages
from tenv.errors import TenvError
from tenv.fleet import goals
from tenv.fleet.clues import Clues
from tenv.fleet.hashes import Hashes
from tenv.fleet.locking.baseline import Baseline
from tenv.install.releases import NoMatchError
from tenv.request import Request
from tenv.resolve.demand import Demand
from tenv.tools import Tool
from tenv.version import Version

NEWEST_ALLOWED = "the newest release that is allowed"


@dataclass(frozen=True)
class Pick:
    version: Version
    reason: str = ""  # empty for an entry that stays


class Picker:
    """An entry that fits stays, unless --to asks for another version."""

    def __init__(self, start: Baseline, hashes: Hashes, clues: Clues, tool: Tool) -> None:
        self._start = start
        self._hashes = hashes
        self._clues = clues
        self._tool = tool
        self.picks: dict[str, Pick] = {}  # by directory
        self.doubts: dict[str, list[Version]] = {}  # the versions that the user must choose among
        self.failures: dict[str, TenvError] = {}

    def pick(
        self, demands: list[Demand], target: Request | None, known: dict[str, Version]
    ) -> None:
        """`demands` are of the roots that may change, and `known` has the others' versions."""
        open_ended = [demand for demand in demands if not self._settle(demand, target)]
        known = known | {root: pick.version for root, pick in self.picks.items()}
        wanted = {demand.directory: demand.admits for demand in open_ended}
        found = self._clues.versions(self._tool, wanted, known)
        for demand in open_ended:
            clue = found.get(demand.directory)
            if clue is None or clue.version is None:
                self._choose(demand, NEWEST_ALLOWED)
            elif all(rule.allows(clue.version) for rule in demand.policy):
                self.picks[demand.directory] = Pick(clue.version, f"from {clue.where}")
            else:
                reason = f"the nearest allowed to {clue.version}, from {clue.where}"
                self._choose(demand.replace(near=clue.version), reason)
        if self._tool.is_companion:
            self._share_one_version(demands)

    def _settle(self, demand: Demand, target: Request | None) -> bool:
        """False where nothing has chosen yet."""
        directory = demand.directory
        root = self._start.project.name_of(directory)
        locked = self._locked(root)
        fitting = [version for version in locked if demand.admits(version)]
        goal = goals.within_demand(demand, target) if target else None
        if target and goal is None:
            messages.info(f"{root} cannot take {self._tool} {target} ({demand.reason})")

        if goal:
            staying = goal.ranked(locked)
            version = staying[0] if staying else self._hashes.choose(goal)
            self.picks[directory] = Pick(version, "asked for with --to")
            if not staying:
                self._clues.warn_against_state(directory, self._tool, version)
        elif len(fitting) > 1:
            self.doubts[directory] = fitting
        elif fitting:
            self.picks[directory] = Pick(fitting[0])
        elif demand.needed or demand.request.wants_lowest:
            self._choose(demand, demand.reason)
        elif locked:
            self._choose(demand.replace(near=max(locked)), _objection(demand, max(locked)))
        else:
            return False
        return True

    def _choose(self, demand: Demand, reason: str) -> None:
        try:
            self.picks[demand.directory] = Pick(self._hashes.choose(demand), reason)
        except NoMatchError as error:  # the other roots can still be locked
            self.failures[demand.directory] = error

    def _locked(self, root: str) -> list[Version]:
        """More than one where a merge or a rename has left it unclear."""
        start = self._start
        if clash := start.clashes.get((root, self._tool.name)):
            return clash
        names = start.maybe_renamed.get(root, [root])
        return sorted({v for name in names if (v := start.lock.version_of(name, self._tool))})

    def _share_one_version(self, demands: list[Demand]) -> None:
        """Those with no say of their own take what suits the most, so that one entry serves."""
        demands = [each for each in demands if each.directory in self.picks]
        free = [each for each in demands if self.picks[each.directory].reason == NEWEST_ALLOWED]
        versions = {pick.version for pick in self.picks.values()}
        suited = Counter(v for v in versions for each in demands if each.ranked([v]))
        for demand in free:
            best = max(demand.ranked(list(versions)), key=suited.__getitem__, default=None)
            if best:
                self.picks[demand.directory] = Pick(best, NEWEST_ALLOWED)


def _objection(demand: Demand, version: Version) -> str:
    broken = (str(each) for each in demand.requirements if not each.allows(version))
    objection = next(broken, f"'{demand.request}' at {demand.origin}")
    return f"the smallest step that fits {objection}"
