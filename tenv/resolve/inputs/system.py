"""Programs on PATH that are not ours."""

from __future__ import annotations

import os

from tenv import limits
from tenv.errors import TenvError
from tenv.tools import EXE
from tenv.world import PROGRAM, World

SHIM_MARK = b"tenv-iac launcher"  # stands in both launchers
_LARGEST_SHIM = 4 * limits.MIB


def is_shim(world: World, path: str) -> bool:
    try:
        if world.stamp(path).st_size > _LARGEST_SHIM:
            return False
        return SHIM_MARK in world.read_existing(path)
    except (OSError, TenvError):
        return False


def path_directories(world: World) -> list[str]:
    """Without relative entries, through which a repository could supply the program."""
    return [entry for entry in world.variable("PATH").split(os.pathsep) if os.path.isabs(entry)]


def all_on_path(world: World, name: str) -> list[str]:
    paths = (os.path.join(directory, name + EXE) for directory in path_directories(world))
    return [path for path in dict.fromkeys(paths) if world.kind(path) == PROGRAM]


def which(name: str) -> str | None:
    """On Windows, `shutil.which` and a bare name would look in the working directory first."""
    return next(iter(all_on_path(World(), name)), None)


def find_on_path(world: World, name: str) -> str | None:
    """The first program of that name that is not a shim."""
    return next((path for path in all_on_path(world, name) if not is_shim(world, path)), None)
