"""Which directory a call is decided for, and which directories have a say in it."""

from __future__ import annotations

import os

from tenv.project import tree
from tenv.resolve.inputs import arguments, units
from tenv.tools import OPENTOFU, Tool
from tenv.world import World


def stated_directory(world: World, tool: Tool) -> str:
    """The directory that the tool is told to work in, as written; `.` where it is not told."""
    end = None  # of the arguments that are the tool's own options
    if tool.is_engine:
        end = arguments.after_options(world, 0, tool.directory_flags)
    elif tool.runs_programs_with:  # in `terramate run make -C x`, the -C is make's
        start = world.position_of(tool.runs_programs_with)
        if start is not None:
            end = arguments.after_options(world, start + 1, tool.directory_flags)
    flag = arguments.flag_value(world, *tool.directory_flags, before=end)
    return flag or next(filter(None, map(world.variable, tool.directory_variables)), ".")


def work_directory(world: World, tool: Tool) -> str:
    stated = stated_directory(world, tool)
    if tool.tidies_paths:
        return tree.place(world, tree.spelled(world, stated))
    return tree.current(world, stated)


def has_local_states(world: World, directory: str = "") -> bool:
    """A quick look, by default where the engine works, that loads no reader of state."""
    state = os.path.join(directory or work_directory(world, OPENTOFU), "terraform.tfstate")
    return world.is_file(state) or bool(world.names(f"{state}.d"))


def owner_of(world: World, directory: str) -> str:
    """The directory to decide for: the unit where `directory` is in its cache, else itself."""
    digest = units.cache_digest(directory)
    if digest is None:
        # Terragrunt starts the engine in the real directory, and does not say by which link.
        launch = units.launch_directory(world)
        return launch if launch and world.real_path(launch) == directory else directory
    from tenv.resolve.inputs.unit_search import find_by_digest

    return find_by_digest(world, digest, directory)
