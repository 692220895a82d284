"""A directory that is under a lock but has no entry: a module, the top, or a new or moved root.

It takes a version that the lock already has, and never simply the newest.
"""

from __future__ import annotations

import os

from tenv.errors import TenvError
from tenv.project import lockfile, tree
from tenv.project.lockfile import Lock
from tenv.request import Request
from tenv.resolve import demand as sources
from tenv.resolve import engine
from tenv.resolve.context import Context
from tenv.resolve.demand import Demand
from tenv.resolve.inputs import units
from tenv.resolve.inputs.constraints import project_requirements
from tenv.tools import ENGINES, Tool
from tenv.version import Version
from tenv.world import World

_RootByVersion = dict[Version, str]


def within_lock(context: Context, demand: Demand) -> Demand:
    """`demand` has the directory's constraints, and asks for no exact version."""
    world, tool = context.world, demand.tool
    lock, directory = lockfile.governing(world, demand.directory)
    assert lock
    locked = _locked(world, lock, tool)
    if tool.is_engine and not _binds_engine(world, lock, demand):
        return demand
    fitting = [version for version in sorted(locked) if demand.admits(version)]
    if not fitting:
        doubt = f"none of the locked versions of {tool} fits here" if tool.is_engine else ""
        return demand.replace(near=max(locked, default=None), doubt=doubt)

    options = [f"{tool} {version}" for version in fitting] + _of_other_engine(context, lock, demand)
    is_only = len(fitting) == 1
    fitting = [version for version in fitting if context.store.has(tool, version)] or fitting
    if is_only:
        version, root = fitting[0], locked[fitting[0]]
        role = f"has the only locked {tool} that fits"
    elif tool.is_engine and (callers := _callers(world, lock, tool, directory, fitting)):
        version, root = min(callers.items())
        role = f"locks {root}, which calls this module"
    else:
        version, root = _nearest(world, lock, tool, directory, fitting)
        role = f"locks the nearest root, {root}"
    is_doubtful = tool.is_engine and len(options) > 1
    return demand.replace(
        source=sources.LOCK,
        request=Request(str(version)),
        origin=lock.origin(root),
        borrowed_as=role,
        otherwise=demand.replace(near=version) if tool.is_engine else None,
        doubt=f"it could be any of {', '.join(options)}" if is_doubtful else "",
    )


def has_roots_below(world: World, directory: str) -> bool:
    lock, spelling = lockfile.governing(world, directory)
    name = tree.relative(spelling, lock.directory) if lock else ""
    return bool(lock) and any(name in world.once(_roots_below, lock, each) for each in ENGINES)


def _binds_engine(world: World, lock: Lock, demand: Demand) -> bool:
    """Not where the user runs, on purpose, an engine about which the lock has nothing to say."""
    if any(lockfile.entries_for(world, each, demand.directory) for each in ENGINES):
        return False
    if world.variable("TENV_ENGINE"):
        return bool(_locked(world, lock, demand.tool))
    return any(_locked(world, lock, each) for each in ENGINES)


def _of_other_engine(context: Context, lock: Lock, demand: Demand) -> list[str]:
    """Its locked versions that fit too, where nothing declares which engine this directory has."""
    if not demand.tool.is_engine or engine.declared(context, demand.directory):
        return []
    other = next(each for each in ENGINES if each is not demand.tool)
    locked = sorted(_locked(context.world, lock, other))
    stated = project_requirements(context, other, demand.directory).known if locked else []
    return [f"{other} {v}" for v in locked if all(each.allows(v) for each in stated)]


def _locked(world: World, lock: Lock, tool: Tool) -> _RootByVersion:
    return world.once(_roots_below, lock, tool).get(".", {})


def _roots_below(_: World, lock: Lock, tool: Tool) -> dict[str, _RootByVersion]:
    """For each directory of the lock, the versions at or below it, with their shallowest root."""
    found: dict[str, _RootByVersion] = {}
    for root in sorted(lock.roots, key=_distance):
        if version := lock.roots[root].get(tool.name):
            for parent in _upwards(root):
                found.setdefault(parent, {}).setdefault(version, root)
    return found


def _distance(root: str) -> tuple[int, str]:
    return root.count("/"), root


def _upwards(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[:length]) or "." for length in range(len(parts), -1, -1)]


def _nearest(
    world: World, lock: Lock, tool: Tool, directory: str, fitting: list[Version]
) -> tuple[Version, str]:
    below = world.once(_roots_below, lock, tool)
    for parent in _upwards(tree.relative(directory, lock.directory)):
        found = [pair for pair in below.get(parent, {}).items() if pair[0] in fitting]
        if found:
            break
    return min(found, key=lambda pair: _distance(pair[1]))


def _callers(
    world: World, lock: Lock, tool: Tool, directory: str, fitting: list[Version]
) -> _RootByVersion:
    from tenv.project import modules

    if not world.once(modules.file_names, directory):
        return {}
    callers = world.once(_callers_by_module, lock, tool).get(world.real_path(directory), {})
    return {version: root for version, root in callers.items() if version in fitting}


def _callers_by_module(world: World, lock: Lock, tool: Tool) -> dict[str, _RootByVersion]:
    from tenv.project import modules

    found: dict[str, _RootByVersion] = {}
    for root, tools in lock.roots.items():
        if tool.name not in tools:
            continue
        directory = os.path.normpath(os.path.join(lock.directory, root))
        try:
            unit = units.unit_in(world, directory)
            places = unit.module_directories() if unit else (directory, "")
            reached = modules.load_tree(world, tool, *places)
        except TenvError:
            continue  # another root's fault must not stop this directory
        for module in reached:
            found.setdefault(module, {}).setdefault(tools[tool.name], root)
    return found
