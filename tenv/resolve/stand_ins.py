"""What runs while the state's writer, or the plan's maker, is not installed."""

from __future__ import annotations

from tenv import settings
from tenv.resolve import demand as sources
from tenv.resolve import state_choice, versions
from tenv.resolve.demand import Choice
from tenv.resolve.question import Call


def stand_in(call: Call, choice: Choice) -> Choice:
    """The choice itself where nothing may stand in."""
    context, demand = call.context, choice.demand
    if choice.binary or not (demand.writer and demand.otherwise) or _will_be_installed(call):
        return choice
    if demand.source == sources.STATE:
        patches = state_choice.patches_of(demand.writer.version)
        patch = versions.installed_for(context, demand.replace(request=patches))
        if patch.binary:
            return patch
    if call.writes_state:
        return choice
    other = stand_in(call, versions.installed_for(context, demand.otherwise))
    return other if other.binary else choice


def _will_be_installed(call: Call) -> bool:
    world, command = call.context.world, call.command
    if command is None or not command.is_given or command.is_harmless:
        return False
    return settings.auto_install(world) and not settings.switch(world, "TENV_OFFLINE")
