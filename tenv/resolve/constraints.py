"""The constraints that each tool would itself enforce in a directory."""

from __future__ import annotations

from tenv.project.requirements import Requirements
from tenv.resolve import units
from tenv.resolve.context import Context
from tenv.tools import ATMOS, TERRAGRUNT, TERRAMATE, Tool


def project_requirements(context: Context, tool: Tool, directory: str) -> Requirements:
    world = context.world
    if (tool.is_engine or tool is TERRAGRUNT) and (unit := units.unit_in(world, directory)):
        return unit.requirements(tool)
    if tool.is_engine:
        from tenv.project import modules

        return modules.requirements(world, tool, directory)
    if tool is TERRAMATE:
        from tenv.project import terramate

        return terramate.requirements(world, directory)
    if tool is ATMOS:
        from tenv.project import atmos
        from tenv.resolve.atmos import config_paths

        return atmos.requirements(world, directory, config_paths(world), context.personal)
    return Requirements()
