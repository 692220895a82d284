"""Which directories belong to the project, and which to the user."""

from __future__ import annotations

import os

from tenv.world import MISSING, World


def upwards(directory: str) -> list[str]:
    """The directory and all above it, nearest first."""
    found = [directory]
    while (parent := os.path.dirname(found[-1])) != found[-1]:
        found.append(parent)
    return found


def is_within(path: str, directory: str) -> bool:
    return path == directory or path.startswith(directory.rstrip(os.sep) + os.sep)


def relative(path: str, directory: str) -> str:
    """The path as it is written in output and in `tenv.lock`, with `/` on every system."""
    prefix = directory.rstrip(os.sep) + os.sep
    short = path[len(prefix) :] if path.startswith(prefix) else os.path.relpath(path, directory)
    return short.replace(os.sep, "/") or "."


def home_directories(world: World) -> list[str]:
    """The home directory and those above it. What they pin is a default, not a project's word."""
    home = world.variable("USERPROFILE" if os.name == "nt" else "HOME")
    return upwards(world.real_path(home)) if os.path.isabs(home) else []


def project_directories(world: World, directory: str) -> list[str]:
    personal = world.once(home_directories)
    return [each for each in upwards(directory) if each not in personal]


def repository_root(world: World, directory: str) -> str | None:
    for each in upwards(directory):
        if world.kind(os.path.join(each, ".git")) != MISSING:
            return each
    return None
