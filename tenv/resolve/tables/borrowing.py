"""A directory that is under a lock but has no entry: a module, the top, or a new or moved root.

It takes a version that the lock already has, and never simply the newest.
"""

from __future__ import annotations

from tenv.errors import TenvError
from tenv.project.lockfile import Lock
from tenv.resolve import declarations
from tenv.resolve.context import Context
from tenv.resolve.demand import Demand
from tenv.resolve.reasons import GUESSED, Borrowed
from tenv.resolve.root import Root
from tenv.resolve.tables import engines
from tenv.tools import ENGINES, Tool, other_engine
from tenv.version import Version
from tenv.world import World

_RootByVersion = dict[Version, str]


def within_lock(root: Root, demand: Demand) -> Demand:
    """`demand` has the directory's constraints, and asks for no exact version."""
    lock, tool = root.lock, demand.tool
    assert lock
    locked = _locked(root.world, lock, tool)
    if tool.is_engine and not _binds_engine(root, lock, tool):
        return demand
    fitting = [version for version in sorted(locked) if demand.admits(version)]
    if not fitting:
        demand = demand.nearest_to(max(locked, default=None))
        doubt = f"none of the locked versions of {tool} fits here"
        return _in_doubt(demand, doubt, doubt)

    options = [f"{tool} {version}" for version in fitting]
    is_only = len(fitting) == 1
    fitting = [version for version in fitting if root.context.store.has(tool, version)] or fitting
    if is_only:
        version, lender = fitting[0], locked[fitting[0]]
        role = f"has the only locked {tool} that fits"
    elif tool.is_engine and (callers := _callers(root, lock, tool, fitting)):
        version, lender = min(callers.items())
        role = f"locks {lender}, which calls this module"
    else:
        version, lender = _nearest(root, lock, tool, fitting)
        role = f"locks the nearest root, {lender}"
    otherwise = demand.nearest_to(version).replace(basis=GUESSED) if tool.is_engine else None
    demand = demand.exactly(version, Borrowed(lock.origin(lender), role), otherwise)
    return _in_doubt(
        demand, _any_of(options), _any_of(options + _of_other_engine(root, lock, tool))
    )


def _any_of(options: list[str]) -> str:
    return f"it could be any of {', '.join(options)}" if options[1:] else ""


def _in_doubt(demand: Demand, doubt: str, with_engine: str) -> Demand:
    if not (demand.tool.is_engine and with_engine):
        return demand
    return demand.replace(
        caveats=demand.caveats.replace(doubt=doubt, doubt_with_engine=with_engine)
    )


def _binds_engine(root: Root, lock: Lock, tool: Tool) -> bool:
    """Not where the user runs, on purpose, an engine about which the lock has nothing to say."""
    if declarations.locked(root):
        return False
    meant = [tool] if root.world.variable("TENV_ENGINE") else ENGINES
    return any(_locked(root.world, lock, each) for each in meant)


def _of_other_engine(root: Root, lock: Lock, tool: Tool) -> list[str]:
    """Its locked versions that fit too, where nothing declares which engine this directory has."""
    if not tool.is_engine or engines.declared(root):
        return []
    other = other_engine(tool)
    locked = sorted(_locked(root.world, lock, other))
    stated = root.constraints(other).known if locked else []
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


def _nearest(root: Root, lock: Lock, tool: Tool, fitting: list[Version]) -> tuple[Version, str]:
    below = root.world.once(_roots_below, lock, tool)
    for parent in _upwards(root.name_in_lock):
        found = [pair for pair in below.get(parent, {}).items() if pair[0] in fitting]
        if found:
            break
    return min(found, key=lambda pair: _distance(pair[1]))


def _callers(root: Root, lock: Lock, tool: Tool, fitting: list[Version]) -> _RootByVersion:
    from tenv.project import modules

    world = root.world
    if not world.once(modules.file_names, root.directory):
        return {}
    by_module = world.once(_callers_by_module, root.context, lock, tool)
    callers = by_module.get(world.real_path(root.directory), {})
    return {version: name for version, name in callers.items() if version in fitting}


def _callers_by_module(
    world: World, context: Context, lock: Lock, tool: Tool
) -> dict[str, _RootByVersion]:
    from tenv.project import modules

    found: dict[str, _RootByVersion] = {}
    for name, tools in lock.roots.items():
        if tool.name not in tools:
            continue
        try:
            places = Root(context, lock.directory_of(name)).module_directories
            reached = modules.load_tree(world, tool, *places)
        except TenvError:
            continue  # another root's fault must not stop this directory
        for module in reached:
            found.setdefault(module, {}).setdefault(tools[tool.name], name)
    return found
