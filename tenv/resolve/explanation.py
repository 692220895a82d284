"""A decision together with all that it did not need to read: what lost, and what conflicts."""

from __future__ import annotations

from dataclasses import dataclass, field

from tenv.errors import TenvError
from tenv.project import lockfile
from tenv.project.pins import Pin
from tenv.project.requirements import Requirement
from tenv.project.text import Origin
from tenv.resolve import decision as sources
from tenv.resolve import versions
from tenv.resolve.constraints import project_requirements
from tenv.resolve.context import Context
from tenv.resolve.decision import Decision, can_hold
from tenv.tools import Tool


@dataclass(frozen=True)
class Loser:
    request: str
    origin: Origin
    why: str


@dataclass
class Explanation:
    tool: Tool
    decision: Decision | None = None
    errors: list[TenvError] = field(default_factory=list)
    losers: list[Loser] = field(default_factory=list)
    requirements: list[Requirement] = field(default_factory=list)
    conflicts: list[Requirement] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def conflict_text(self, requirement: Requirement) -> str:
        assert self.decision
        chosen = f"{self.tool} {self.decision.version} ({self.decision.reason})"
        return f"{chosen} conflicts with {requirement}"


def explain(context: Context, tool: Tool, directory: str) -> Explanation:
    found = Explanation(tool)
    try:
        decision = found.decision = versions.resolve(context, tool, directory)
        found.notices += decision.notices
    except TenvError as error:
        found.errors.append(error)
    try:
        stated = project_requirements(context, tool, directory)
        found.requirements += stated.known
        found.notices = list(dict.fromkeys(found.notices + stated.unknown + stated.unfollowed))
        if found.decision:
            found.requirements += [
                r for r in decision.requirements if r.name == versions.DEFAULT_CONSTRAINT
            ]
            found.conflicts = [
                r for r in stated.known if decision.version and r.rejects(decision.version)
            ]
            found.losers = _losers(context, decision, stated.known)
    except TenvError as error:
        if str(error) not in map(str, found.errors):
            found.errors.append(error)
    return found


def _losers(context: Context, decision: Decision, stated: list[Requirement]) -> list[Loser]:
    tool, directory = decision.tool, decision.directory
    winner = {
        sources.VARIABLE: "the variable comes first",
        sources.PIN: "a nearer or stronger pin comes first",
        sources.LOCK: "the lock settles the version",
        sources.DEFAULT: "another default comes first",
        sources.SETUP: "the system's binary runs",
    }.get(decision.source, "")
    losers = [
        Loser(pin.text, pin.origin, winner)
        for _, pin in versions.requests(context, tool, directory)
    ]
    for locked, origin in lockfile.entries_for(context.world, tool, directory).items():
        if locked != decision.version:
            losers.append(Loser(str(locked), origin, "an exact request comes first"))
    if decision.source == sources.PIN:
        winner = "your default counts only where nothing is pinned"
    for pin in versions.defaults(context, tool):
        losers.append(Loser(pin.text, pin.origin, _objection(context, tool, pin, stated) or winner))
    return [loser for loser in losers if str(loser.origin) != str(decision.origin)]


def _objection(context: Context, tool: Tool, default: Pin, stated: list[Requirement]) -> str:
    try:
        request = default.request()
    except TenvError:
        return "it cannot be read"
    if versions.default_fits(context, tool, request, stated):
        return ""
    blocking = next((each for each in stated if not can_hold(request, [each])), None)
    return f"your default does not fit {blocking or 'the constraints'}"
