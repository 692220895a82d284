"""Whether a directory has files for a tool."""

from __future__ import annotations

import os

from tenv.project import modules
from tenv.resolve.inputs import units
from tenv.tools import TERRAGRUNT, Tool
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
    return world.once(is_configured, TERRAGRUNT, directory)


def has_configuration(world: World, directory: str) -> bool:
    """Whether an engine has something to run there."""
    return bool(world.once(modules.file_names, directory)) or runs_terragrunt(world, directory)
