"""What runs while a state's writer, a plan's maker or a borrowed version is not installed."""

from __future__ import annotations

from tenv import settings
from tenv.resolve import demand as sources
from tenv.resolve import state_choice, versions
from tenv.resolve.context import Context
from tenv.resolve.demand import Choice
from tenv.resolve.question import Call


def stand_in(call: Call, choice: Choice, *, can_fetch: bool) -> Choice:
    """The choice itself where nothing may stand in."""
    is_harmless = bool(call.command and call.command.is_harmless)
    if choice.demand.borrowed_as and not is_harmless:
        return choice
    if can_fetch and not is_harmless and _will_be_installed(call.context):
        return choice
    if call.writes_state:
        return _patch(call.context, choice) or choice
    return for_reading(call.context, choice)


def for_reading(context: Context, choice: Choice) -> Choice:
    otherwise = choice.demand.otherwise
    if choice.binary or otherwise is None:
        return choice
    if patch := _patch(context, choice):
        return patch
    other = for_reading(context, versions.installed_for(context, otherwise))
    return other if other.binary else choice


def _patch(context: Context, choice: Choice) -> Choice | None:
    """Only its maker can apply a plan."""
    demand = choice.demand
    if demand.source != sources.STATE or demand.writer is None:
        return None
    patches = state_choice.patches_of(demand.writer.version)
    found = versions.installed_for(context, demand.replace(request=patches))
    return found if found.binary else None


def _will_be_installed(context: Context) -> bool:
    world = context.world
    return settings.auto_install(world) and not settings.switch(world, "TENV_OFFLINE")
