"""Which installed versions can go."""

from __future__ import annotations

import calendar
import datetime
import os

from tenv import ages
from tenv.errors import TenvError
from tenv.fleet.project import Project
from tenv.fleet.survey import Use, roots_at, survey, use_of, uses_here
from tenv.project import lockfile, tree
from tenv.request import Request
from tenv.resolve import limiting, requests, stand_ins
from tenv.resolve.context import Context
from tenv.resolve.declarations import UndecidedEngineError
from tenv.resolve.root import Root
from tenv.store import last_use
from tenv.store.layout import Store
from tenv.tools import ENGINES, TOOLS, Tool
from tenv.version import Version
from tenv.world import World

_NEEDS_NOTHING = (UndecidedEngineError, limiting.NoConstraintError)
_CHOOSERS = ("TENV_ENGINE", *(tool.variable for tool in TOOLS))


def day_before(age: str) -> str:
    """The day that lies an age such as `14d` or `2m` back."""
    parsed = ages.parse(age.lower(), "dm")
    if parsed is None:
        raise TenvError(f"'{age}' is not an age", "write days or months, as in 14d or 2m")
    today, (number, unit) = datetime.date.today(), parsed
    if unit == "d":
        return str(today - datetime.timedelta(days=number))
    year, month = divmod(today.year * 12 + today.month - 1 - number, 12)
    if year < datetime.MINYEAR:
        return str(datetime.date.min)
    day = min(today.day, calendar.monthrange(year, month + 1)[1])
    return str(datetime.date(year, month + 1, day))


def select(store: Store, tool: Tool, selector: str) -> list[Version]:
    """The installed versions that an argument of `uninstall` means."""
    installed = store.versions(tool)
    kind, _, value = selector.partition(":")
    if selector == "all":
        return installed
    if selector == "but-last":
        return installed[:-1]
    if kind in ("not-used-for", "not-used-since"):
        try:
            day = (
                day_before(value)
                if kind == "not-used-for"
                else str(datetime.date.fromisoformat(value))
            )
        except ValueError:
            raise TenvError(f"'{value}' is not a date", "write it as 2024-06-30") from None
        return _unused_since(store, tool, day)
    request = Request(selector)
    if not (request.exact or request.prefix or request.constraint):
        raise TenvError(
            f"'{selector}' does not say what to uninstall",
            "give a version, a constraint, all, but-last, not-used-for:14d or not-used-since:DATE",
        )
    return request.filter(installed)


def prunable(context: Context, directory: str, age: str) -> list[tuple[Tool, Version]]:
    """Those not used for `age`, less the defaults and what the project around needs."""
    store, day = context.store, day_before(age)
    choices = [use.choice for use in _needs(context, directory) if use.choice]
    choices += [stand_ins.for_reading(context, choice) for choice in choices]
    kept = {(choice.demand.tool, choice.version) for choice in choices}
    lock = lockfile.lock_for(context.world, directory)
    found = []
    for tool in TOOLS:
        for default in requests.defaults(context, tool):
            kept.add((tool, limiting.version_of_default(context, tool, default)))
        for version in _unused_since(store, tool, day):
            is_locked = lock and (tool.name, version) in lock.hashes
            if (tool, version) not in kept and not is_locked:
                found.append((tool, version))
    return found


def _unused_since(store: Store, tool: Tool, day: str) -> list[Version]:
    """One that has never run is as old as its installation."""
    found = []
    for version in store.versions(tool):
        binary = store.binary(tool, version)
        installed_on = datetime.date.fromtimestamp(os.stat(binary).st_mtime)
        if (last_use.read(binary) or str(installed_on)) < day:
            found.append(version)
    return found


def _needs(context: Context, directory: str) -> list[Use]:
    world = context.world
    uses = uses_here(Root(context, directory))
    if not tree.project_directories(world, directory):
        return uses  # the home directory is not one project to search through
    project = Project(context, directory)
    # Also as it would be without the variables that happen to be set, and with any sub-projects.
    roots = project.tree.roots()
    unset = {name: value for name, value in world.environ.items() if name not in _CHOOSERS}
    plain = Context(World(unset), context.store.root, context.shims)
    uses += project.needs() + survey(roots_at(plain, roots)) + uses_here(Root(plain, directory))
    undecided = [use for use in uses if isinstance(use.error, UndecidedEngineError)]
    uses += [use_of(Root(plain, use.directory), engine) for use in undecided for engine in ENGINES]
    uses = [use for use in uses if not isinstance(use.error, _NEEDS_NOTHING)]
    project.refuse_unresolved(uses, "nothing was removed")
    return uses
