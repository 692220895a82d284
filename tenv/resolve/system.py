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


def other_manager(path: str) -> str | None:
    """The version manager whose shim this is, if it is another's."""
    names = os.path.realpath(path).split(os.sep)
    if names[-1].removesuffix(".exe") in ("mise", "aqua-proxy"):
        return names[-1].removesuffix(".exe").removesuffix("-proxy")
    try:
        with open(path, "rb") as stream:
            data = stream.read(4 * _LARGEST_SHIM)
    except OSError:
        return None
    if not data.startswith(b"#!"):
        return "the Go tenv" if b"github.com/tofuutils/tenv" in data else None
    marks = {
        b"TFENV_ROOT": "tfenv",
        b"TOFUENV_ROOT": "tofuenv",
        b"TGENV_": "tgenv",
        b"asdf": "asdf",
    }
    return next((name for mark, name in marks.items() if mark in data[:8192]), None)
