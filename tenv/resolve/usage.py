"""Which tools a directory uses."""

from __future__ import annotations

import os

from tenv.project import config, lockfile, modules, tree
from tenv.project.pins.pin_files import pins_in
from tenv.resolve import engine, inference, versions
from tenv.resolve.context import Context
from tenv.resolve.inputs import units
from tenv.tools import ENGINES, ORCHESTRATORS, TERRAGRUNT, Tool
from tenv.world import World


def is_configured(world: World, tool: Tool, directory: str) -> bool:
    """Whether this very directory has one of the tool's own files."""
    if tool is TERRAGRUNT and units.unit_file(world, directory):  # `--config` may name it
        return True
    suffixes = tuple(name[1:] for name in tool.config_files if name.startswith("*"))
    if suffixes and any(not name.startswith(".") for name in world.names(directory, suffixes)):
        return True
    names = (name for name in tool.config_files if not name.startswith("*"))
    return any(world.is_file(os.path.join(directory, name)) for name in names)


def runs_terragrunt(world: World, directory: str) -> bool:
    return is_configured(world, TERRAGRUNT, directory)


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
        return [(choice or inference.decide(context, directory)).engine]
    except engine.UndecidedEngineError:
        if engine.unit_binary(context.world, directory, strict=True):
            return []
        raise


def orchestrators_configured_in(world: World, directory: str) -> list[Tool]:
    """Those with a file or a pin in this very directory."""
    return [
        tool
        for tool in ORCHESTRATORS
        if is_configured(world, tool, directory) or world.once(pins_in, tool, directory)
    ]


def orchestrators_of(context: Context, directory: str) -> list[Tool]:
    """Those that are configured, pinned or locked for this directory."""
    return [tool for tool in ORCHESTRATORS if is_used(context, tool, directory)]


def companions_of(world: World, directory: str) -> list[Tool]:
    """Those that the project has asked tenv to look after."""
    setting = config.config_for(world, directory).companions
    return setting[0] if setting else []


def is_used(context: Context, tool: Tool, directory: str) -> bool:
    world = context.world
    above = tree.project_directories(world, directory) if tool.config_serves_below else []
    return bool(
        any(is_configured(world, tool, each) for each in [directory, *above])
        or world.once(pins_in, tool, directory)
        or any(versions.requests(context, tool, directory))
        or lockfile.entries_for(world, tool, directory)
    )


def needs_engine(context: Context, directory: str) -> bool:
    return bool(
        has_configuration(context.world, directory)
        or engine.declared(context, directory)
        or engine.nearest_declarations(context.world, directory)
        or any(context.world.variable(tool.variable) for tool in ENGINES)
    )
