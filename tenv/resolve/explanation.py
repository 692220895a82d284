"""All that an answer did not need to read: what lost, and what conflicts."""

from __future__ import annotations

from tenv.errors import TenvError
from tenv.formats.text import Origin
from tenv.frozen import Frozen
from tenv.project import lockfile
from tenv.project.pins.pin_files import Pin
from tenv.project.requirements import Requirement
from tenv.resolve import demand as sources
from tenv.resolve import versions
from tenv.resolve.context import Context
from tenv.resolve.demand import Choice, can_hold
from tenv.resolve.inputs.constraints import of_fetched_modules, project_requirements
from tenv.tools import Tool


class Loser(Frozen):
    request: str
    origin: Origin
    why: str


class Explanation(Frozen):
    losers: tuple[Loser, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    conflicts: tuple[Requirement, ...] = ()
    notices: tuple[str, ...] = ()
    error: TenvError | None = None  # in a file that the answer did not need


def explain(context: Context, tool: Tool, directory: str, choice: Choice | None) -> Explanation:
    try:
        stated = project_requirements(context, tool, directory)
        notices = (*stated.unknown, *stated.unfollowed)
        if choice is None:
            return Explanation(requirements=tuple(stated.known), notices=notices)
        demand, version = choice.demand, choice.version
        fetched = of_fetched_modules(context, tool, directory).known
        every = (*stated.known, *fetched, *demand.requirements, *demand.policy)
        known = {str(each): each for each in every}
        return Explanation(
            _losers(context, choice, stated.known),
            tuple(known.values()),
            tuple(versions.conflicts(context, demand, version) if version else ()),
            notices,
        )
    except TenvError as error:
        return Explanation(error=error)


def _losers(context: Context, choice: Choice, stated: list[Requirement]) -> tuple[Loser, ...]:
    demand = choice.demand
    tool, directory = demand.tool, demand.directory
    winner = {
        sources.VARIABLE: "the variable comes first",
        sources.PIN: "a nearer or stronger pin comes first",
        sources.LOCK: "the lock settles the version",
        sources.DEFAULT: "another default comes first",
        sources.PLAN: "the plan's maker comes first",
        sources.SETUP: "the system's binary runs",
    }.get(demand.source, "")
    losers = [
        Loser(pin.text, pin.origin, winner)
        for _, pin in versions.requests(context, tool, directory)
    ]
    for locked, origin in lockfile.entries_for(context.world, tool, directory).items():
        if locked != choice.version:
            losers.append(Loser(str(locked), origin, "an exact request comes first"))
    if demand.source == sources.PIN:
        winner = "your default counts only where nothing is pinned"
    for pin in versions.defaults(context, tool, directory):
        objection = _objection(context, tool, pin, [*stated, *demand.policy])
        losers.append(Loser(pin.text, pin.origin, objection or winner))
    return tuple(loser for loser in losers if str(loser.origin) != str(demand.origin))


def _objection(context: Context, tool: Tool, default: Pin, stated: list[Requirement]) -> str:
    try:
        request = default.request()
    except TenvError:
        return "it cannot be read"
    if versions.default_fits(context, tool, request, stated):
        return ""
    blocking = next((each for each in stated if not can_hold(request, [each])), None)
    return f"your default does not fit {blocking or 'the constraints'}"
