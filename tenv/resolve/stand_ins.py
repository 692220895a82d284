"""What runs while a state's writer, a plan's maker or a borrowed version is not installed."""

from __future__ import annotations

from tenv import settings
from tenv.project.state.writers import TOLERANT_MINOR
from tenv.request import Request
from tenv.resolve.context import Context
from tenv.resolve.demand import Choice, installed_for
from tenv.resolve.question import Call
from tenv.resolve.reasons import Borrowed, WroteState


def stand_in(call: Call, choice: Choice, *, can_fetch: bool) -> Choice:
    """The choice itself where nothing may stand in."""
    context = call.root.context
    if not call.is_harmless:
        if isinstance(choice.demand.reason, Borrowed):
            return choice
        if can_fetch and _will_be_installed(context):
            return choice
    if call.writes_state:
        is_tolerant = choice.version and choice.version.minor >= TOLERANT_MINOR
        return (is_tolerant and _patch(context, choice)) or choice
    return for_reading(context, choice)


def for_reading(context: Context, choice: Choice) -> Choice:
    otherwise = choice.demand.otherwise
    if choice.binary or otherwise is None:
        return choice
    if patch := _patch(context, choice):
        return patch
    other = for_reading(context, installed_for(context, otherwise))
    return other if other.binary else choice


def _patch(context: Context, choice: Choice) -> Choice | None:
    """Only its maker can apply a plan."""
    if not (choice.version and isinstance(choice.demand.reason, WroteState)):
        return None
    patches = Request(".".join(map(str, choice.version.minor)))
    found = installed_for(context, choice.demand.replace(request=patches))
    return found if found.binary else None


def _will_be_installed(context: Context) -> bool:
    world = context.world
    return settings.auto_install(world) and not settings.switch(world, "TENV_OFFLINE")
