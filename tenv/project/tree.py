"""Which directories belong to the project, and which to the user."""

from __future__ import annotations

import os

from tenv.world import MISSING, World

LOCK_FILE = "tenv.lock"
STACK_FILE = "terragrunt.stack.hcl"
UNIT_FILES = ("terragrunt.hcl.json", "terragrunt.hcl")
VALUES_FILE = "terragrunt.values.hcl"
PROVIDER_LOCK = ".terraform.lock.hcl"
# Written from the lock for the engines. They only follow it, so tenv itself passes over them.
ENFORCING_FILES = ("tenv.lock.tf", "tenv.lock.tofu")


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
    try:
        short = path[len(prefix) :] if path.startswith(prefix) else os.path.relpath(path, directory)
    except ValueError:  # nothing leads from one drive to another
        short = path
    return short.replace(os.sep, "/") or "."


def home(world: World) -> str:
    path = world.variable("USERPROFILE" if os.name == "nt" else "HOME")
    return path if os.path.isabs(path) else ""


def home_directories(world: World) -> list[str]:
    """The home directory and those above it. What they pin is a default, not a project's word.

    One that holds a lock is a project all the same: CI jobs often make their checkout the home.
    """
    above = upwards(world.real_path(home(world))) if home(world) else []
    return [each for each in above if not world.is_file(os.path.join(each, LOCK_FILE))]


def project_directories(world: World, directory: str) -> list[str]:
    """Nearest first. Through a link, those above the link come before those above its target."""
    return world.once(_project_directories, directory)


def _project_directories(world: World, directory: str) -> list[str]:
    above = upwards(world.real_path(directory))
    if above[0] != directory:
        above[:1] = [each for each in upwards(directory) if each not in above]
    personal = world.once(home_directories)
    return [each for each in above if each not in personal]


def spelled(world: World, path: str = ".") -> str:
    """An absolute path as the shell and Terragrunt spell it, links and all."""
    start, here = world.variable("PWD"), world.working_directory()
    if os.name == "nt":
        start = os.getcwd()
    elif start != here and not (os.path.isabs(start) and world.real_path(start) == here):
        start = here
    return os.path.normpath(os.path.join(start, path))


def place(world: World, path: str) -> str:
    """The directory to decide for: links resolved, but for those within a project.

    `live/prod/app` may link to `shared/app`, and still take the pins and includes of `live/prod`.
    """
    if world.real_path(path) == path:
        return path
    found, *names = [os.path.basename(each) or each for each in reversed(upwards(path))]
    for index, name in enumerate(names):
        step = os.path.join(found, name)
        target = world.real_path(step)
        is_link = os.path.normcase(target) != os.path.normcase(step)
        if is_link and _is_same_project(world, found, target):
            return os.path.join(step, *names[index + 1 :])
        found = target
    return found


def _is_same_project(world: World, directory: str, target: str) -> bool:
    """A repository bounds a project. Outside any, the highest directory below the home does."""

    def repository_of(path: str) -> str | None:
        root = repository_root(world, path)
        return root if root in project_directories(world, path) else None

    above = [d for d in project_directories(world, directory) if os.path.dirname(d) != d]
    if not (above and is_within(target, above[-1])):
        return False
    own = repository_of(directory)
    return is_within(target, own) if own else repository_of(target) is None


def current(world: World, path: str = ".") -> str:
    """The directory to decide for, given a path as the user typed it."""
    names = path.split(os.sep)
    if os.pardir in names:  # the kernel follows `..` from a link's target
        cut = len(names) - names[::-1].index(os.pardir)
        path = os.path.join(world.real_path(os.sep.join(names[:cut])), *names[cut:])
    return place(world, spelled(world, path))


def linked_part(world: World, directory: str) -> list[str]:
    """The directory and those above it that are reached through a link, nearest first."""
    if world.real_path(directory) == directory:
        return []
    return [each for each in upwards(directory) if world.real_path(each) != each]


def repository_root(world: World, directory: str) -> str | None:
    for each in upwards(directory):
        if world.kind(os.path.join(each, ".git")) != MISSING:
            return each
    return None
