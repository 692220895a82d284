"""Which tools a directory uses."""

from __future__ import annotations

import os

from tenv.project import atmos, lockfile, modules, terramate, tree
from tenv.project.pins import pins_in
from tenv.resolve import engine, units, versions
from tenv.resolve.context import Context
from tenv.tools import ATMOS, TERRAGRUNT, TERRAMATE, TOOLS, Tool
from tenv.world import World


def runs_terragrunt(world: World, directory: str) -> bool:
    return bool(units.unit_file(world, directory)) or world.is_file(
        os.path.join(directory, tree.STACK_FILE)
    )


def has_configuration(world: World, directory: str) -> bool:
    """Whether an engine has something to run there."""
    return bool(world.once(modules.file_names, directory)) or runs_terragrunt(world, directory)


def engines_of(context: Context, directory: str) -> list[Tool]:
    """The directory's engine; both where both are pinned; none where a wrapper chooses."""
    choice = engine.declared(context, directory, strict=True, use_lock=False)
    both = [] if choice else engine.nearest_declarations(context.world, directory)
    if both and not runs_terragrunt(context.world, directory):  # which has to pick one
        return [each.engine for each in both]
    try:
        return [(choice or engine.decide(context, directory)).engine]
    except engine.UndecidedEngineError:
        if engine.unit_binary(context.world, directory, strict=True):
            return []
        raise


def orchestrators_configured_in(world: World, directory: str) -> list[Tool]:
    """Those with a file or a pin in this very directory."""
    configured = {
        TERRAGRUNT: runs_terragrunt(world, directory),
        TERRAMATE: bool(world.once(terramate.file_names, directory)),
        ATMOS: bool(atmos.config_file(world, directory)),
    }
    return [tool for tool, has in configured.items() if has or world.once(pins_in, tool, directory)]


def orchestrators_of(context: Context, directory: str) -> list[Tool]:
    """Those that are configured, pinned or locked for this directory."""
    world = context.world
    here = orchestrators_configured_in(world, directory)
    above = tree.project_directories(world, directory)
    return [
        tool
        for tool in TOOLS
        if not tool.is_engine
        and (
            tool in here
            or any(versions.requests(context, tool, directory))
            or lockfile.entries_for(world, tool, directory)
            or (tool is ATMOS and any(atmos.config_file(world, each) for each in above))
        )
    ]


def needs_engine(context: Context, directory: str) -> bool:
    return bool(
        has_configuration(context.world, directory)
        or engine.declared(context, directory)
        or engine.nearest_declarations(context.world, directory)
        or any(context.world.variable(tool.variable) for tool in TOOLS if tool.is_engine)
    )
