"""The constraints that each tool would itself enforce in a directory."""

from __future__ import annotations

import os

from tenv.project.requirements import Requirements
from tenv.request import Request
from tenv.resolve.inputs import arguments, units
from tenv.resolve.ranges import can_hold
from tenv.tools import ATMOS, OPENTOFU, TERRAFORM, TERRAGRUNT, TERRAMATE, TFLINT, Tool
from tenv.world import World


def stated(world: World, tool: Tool, directory: str) -> Requirements:
    reader = _READERS.get(tool)
    return reader(world, tool, directory) if reader else Requirements()


def passing(world: World, tool: Tool, directory: str) -> Requirements:
    """These hold only on this machine or for this call, so they only narrow a range.

    A unit's fetched modules do not count: its engine starts before its cache is filled, and must
    stay one version.
    """
    if tool is TERRAGRUNT and units.runs_many_units(world):
        from tenv.resolve.inputs.unit_selection import constraints_of_dependencies

        return constraints_of_dependencies(world, directory)
    if not (tool.is_engine and world.personal):
        return Requirements()
    if unit := units.unit_in(world, directory):
        return unit.requirements_of_module(tool) if unit.has_other_source else Requirements()
    data = world.variable("TF_DATA_DIR") or ".terraform"
    manifest = os.path.join(directory, data, "modules", "modules.json")
    if not world.is_file(manifest):
        return Requirements()
    from tenv.project import fetched_modules

    return fetched_modules.requirements(world, tool, directory, manifest)


def _of_engine(world: World, tool: Tool, directory: str) -> Requirements:
    unit = units.unit_in(world, directory)
    if unit and unit.has_other_source:  # which must not free the unit of its usual version
        usual = unit.with_own_source().requirements(tool)
        both = [*usual.known, *unit.requirements_of_module(tool).known]
        return usual if can_hold(Request("latest"), both) else unit.requirements(tool)
    if unit:
        return unit.requirements(tool)
    from tenv.project import modules

    return modules.requirements(world, tool, directory)


def _of_terragrunt(world: World, tool: Tool, directory: str) -> Requirements:
    if units.runs_many_units(world):
        from tenv.resolve.inputs.unit_selection import constraints_of_run

        return world.once(constraints_of_run, directory)
    unit = units.unit_in(world, directory)
    return unit.requirements(tool) if unit else Requirements()


def _of_terramate(world: World, _: Tool, directory: str) -> Requirements:
    from tenv.project import terramate

    return terramate.requirements(world, directory)


def _of_atmos(world: World, _: Tool, directory: str) -> Requirements:
    from tenv.project.pins import atmos
    from tenv.resolve.inputs.atmos import config_paths

    return atmos.requirements(world, directory, config_paths(world), world.personal)


def _of_tflint(world: World, _: Tool, directory: str) -> Requirements:
    from tenv.project import tflint

    named = arguments.flag_value(world, "--config", "-c") or ""
    return tflint.requirements(world, directory, named, world.personal)


_READERS = {
    OPENTOFU: _of_engine,
    TERRAFORM: _of_engine,
    TERRAGRUNT: _of_terragrunt,
    TERRAMATE: _of_terramate,
    ATMOS: _of_atmos,
    TFLINT: _of_tflint,
}
