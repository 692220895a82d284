"""All that an answer did not need to read: what lost, and what conflicts."""

from __future__ import annotations

from collections.abc import Iterator

from tenv.errors import TenvError
from tenv.formats.text import Origin
from tenv.frozen import Frozen
from tenv.project.pins.pin import Pin
from tenv.project.requirements import Requirement
from tenv.resolve import limiting, requests
from tenv.resolve.demand import Choice
from tenv.resolve.inputs import units
from tenv.resolve.ranges import can_hold
from tenv.resolve.reasons import Pinned
from tenv.resolve.root import Root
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


def explain(root: Root, tool: Tool, choice: Choice | None) -> Explanation:
    try:
        stated = root.constraints(tool)
        notices = (*stated.unknown, *stated.unfollowed, *_of_unit(root, tool))
        if choice is None:
            return Explanation(requirements=tuple(stated.known), notices=notices)
        every = (*stated.known, *root.passing_constraints(tool).known, *choice.demand.limits.rules)
        return Explanation(
            _losers(root, choice),
            tuple(dict.fromkeys(every)),
            tuple(limiting.conflicts(root, tool, choice.version) if choice.version else ()),
            notices,
        )
    except TenvError as error:
        return Explanation(error=error)


def _of_unit(root: Root, tool: Tool) -> Iterator[str]:
    """What may yet overrule the answer, and is no reason for a warning on every call."""
    if not (tool.is_engine and root.unit):
        return
    if origin := root.unit.remote_source():
        yield f"the source from {origin} is remote, so its constraints are not read"
    if (origin := root.unit.engine_block()) and units.heeds_engine_blocks(root.world):
        yield f"the engine block at {origin} hands the run to a plugin, which picks the binary"


def _losers(root: Root, choice: Choice) -> tuple[Loser, ...]:
    tool, reason = choice.demand.tool, choice.demand.reason
    why = reason.prevails
    losers = [Loser(pin.text, pin.origin, why) for pin in requests.written(root, tool)]
    for locked, origin in root.entries(tool).items():
        if locked != choice.version:
            losers.append(Loser(str(locked), origin, "an exact request comes first"))
    if isinstance(reason, Pinned):
        why = "your default counts only where nothing is pinned"
    rules = [*root.constraints(tool).known, *choice.demand.limits.rules]
    for pin in requests.defaults(root.context, tool, root.outside_the_lock):
        losers.append(Loser(pin.text, pin.origin, _objection(root, tool, pin, rules) or why))
    return tuple(loser for loser in losers if loser.origin != reason.origin)


def _objection(root: Root, tool: Tool, default: Pin, rules: list[Requirement]) -> str:
    try:
        request = default.request()
    except TenvError:
        return "it cannot be read"
    if requests.default_fits(root.context, tool, request, rules):
        return ""
    blocking = next((each for each in rules if not can_hold(request, [each])), None)
    return f"your default does not fit {blocking or 'the constraints'}"
