"""Calls for an engine that come from below our Terragrunt shim."""

from __future__ import annotations

import os

from tenv.errors import NotInstalledError, TenvError
from tenv.project import tree
from tenv.resolve import arguments, engine, units
from tenv.shim import guards
from tenv.shim.launch import Launch, count_depth
from tenv.world import PROGRAM

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from tenv.shim.planning import Planner
    from tenv.tools import Tool

_LONGEST_SCRATCH_NAME = 10  # a random 32-bit number


def plan(planner: Planner, tool: Tool | None, directory: str, dispatching: bool) -> Launch:
    world = planner.world
    launch_directory = units.launch_directory(world)
    if not dispatching and not units.own_tf_path(world):
        # Terragrunt itself calls the dispatcher, so this is its probe, a hook or a wrapper.
        is_probe = planner.is_version_query() and not world.is_set("_TENV_DEPTH")
        return planner.engine(tool, units.owner_of(world, directory), may_install=not is_probe)

    call = _Call(planner, tool, dispatching)
    owner = units.owner_of(world, directory)
    is_unit = bool(units.cache_digest(directory) or units.unit_file(world, owner))
    if not launch_directory:
        return call.launch(owner)
    if planner.is_version_query() and owner == launch_directory:
        return call.for_launch_directory(owner, is_unit)
    if is_unit:
        return call.launch(owner)

    from tenv.resolve import unit_search

    command = arguments.Command(world)
    name = os.path.basename(directory)
    if name.isdigit() and len(name) <= _LONGEST_SCRATCH_NAME and command.word in ("init", "output"):
        # Terragrunt reads a dependency's outputs here, and changes nothing.
        owners = unit_search.likeliest_owners(world, directory, launch_directory)
        return call.for_first_of([*owners, launch_directory])
    project = tree.repository_root(world, launch_directory) or launch_directory
    is_lost = units.CACHE in directory or not tree.is_within(directory, project)
    if dispatching and is_lost and not command.is_harmless:
        raise unit_search.unknown_unit(directory)
    return call.launch(owner)


class _Call:
    def __init__(self, planner: Planner, tool: Tool | None, dispatching: bool) -> None:
        self._planner = planner
        self._world = planner.world
        self._tool = tool
        self._dispatching = dispatching

    def launch(self, unit: str, *, may_install: bool = True) -> Launch:
        wrapper = self._wrapper(unit) if self._dispatching else None
        if wrapper is None:
            return self._planner.engine(self._tool, unit, may_install=may_install)
        guards.check_ci_only(self._world, unit, arguments.Command(self._world))
        launch = Launch(self._planner.context, wrapper, None)
        count_depth(launch)
        return launch

    def _wrapper(self, unit: str) -> str | None:
        """The program that `terraform_binary` names, unless that is simply an engine."""
        from tenv.resolve.system import all_on_path

        program, origin = engine.unit_binary(self._world, unit, strict=True) or ("tf", None)
        if program in ("tofu", "terraform", "tf"):
            return None
        if os.path.dirname(program):
            found = [os.path.normpath(os.path.join(unit, program))]
        else:
            found = all_on_path(self._world, program.removesuffix(".exe"))
        if not found or self._world.kind(found[0]) != PROGRAM:
            raise TenvError(
                f"terraform_binary at {origin} names '{program}', which is not a program here",
                "correct it, or name the engine with TENV_ENGINE",
            )
        return found[0]

    def for_launch_directory(self, directory: str, is_unit: bool) -> Launch:
        """Before a run over many units, Terragrunt checks the version where it was started."""
        from tenv.resolve.unit_search import units_below

        if is_unit:
            try:
                return self.launch(directory)
            except TenvError:
                pass  # it may be only the parent that the real units include
        return self.for_first_of(units_below(self._world, directory), directory)

    def for_first_of(self, directories: Iterable[str], last_resort: str = "") -> Launch:
        """The first that can run as it is, or else the first that needs an install."""
        self._world.repeatable = False
        missing, failed = "", ""
        for directory in (tree.place(self._world, each) for each in directories):
            try:
                return self.launch(directory, may_install=False)
            except NotInstalledError:
                missing = missing or directory
            except TenvError:
                failed = failed or directory
        return self.launch(missing or failed or last_resort)
