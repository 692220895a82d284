"""Looking after the store: what has changed in it, and what can go."""

from __future__ import annotations

import calendar
import datetime
import os
import re
from dataclasses import dataclass

from tenv.errors import TenvError
from tenv.fleet.survey import Project, Use, survey, use_of, uses_here
from tenv.project import lockfile, tree
from tenv.request import Request
from tenv.resolve import versions
from tenv.resolve.context import Context
from tenv.resolve.engine import UndecidedEngineError
from tenv.store import last_use, receipt
from tenv.store.layout import Store
from tenv.tools import ENGINES, TOOLS, Tool
from tenv.version import Version
from tenv.world import World

_CHOOSERS = ("TENV_ENGINE", *(tool.variable for tool in TOOLS))


@dataclass(frozen=True)
class Condition:
    tool: Tool
    version: Version
    status: str  # ok, changed, missing, no-receipt, damaged-receipt or unreadable-receipt
    detail: str = ""

    @property
    def is_fault(self) -> bool:
        return self.status not in ("ok", "no-receipt")


def verify(store: Store) -> list[Condition]:
    found = []
    for tool in TOOLS:
        for version in store.entries(tool):
            if status := _status(store, tool, version):
                found.append(Condition(tool, version, *status))
    return found


def _status(store: Store, tool: Tool, version: Version) -> tuple[str, str] | None:
    binary = store.binary(tool, version)
    try:
        note = receipt.read(store.world, binary)
    except receipt.DamagedReceiptError as error:
        return "damaged-receipt", error.problem
    except TenvError as error:
        return "unreadable-receipt", str(error)
    if not store.has(tool, version):
        return ("missing", f"{binary} is gone or not executable") if note else None
    if note is None:
        return "no-receipt", "another program installed it, so there is nothing to compare"
    digest = receipt.sha256_of(binary)
    if digest != note.binary_sha256:
        return (
            "changed",
            f"{binary} has SHA-256 {digest}, but its receipt says {note.binary_sha256}",
        )
    return "ok", "unchanged, but it was not fully verified" if note.is_weak(tool, version) else ""


def day_before(age: str) -> str:
    """The day that lies an age such as `14d` or `2m` back."""
    match = re.fullmatch(r"([0-9]{1,4})([dm])", age.lower())
    if match is None:
        raise TenvError(f"'{age}' is not an age", "write days or months, as in 14d or 2m")
    today = datetime.date.today()
    if match[2] == "d":
        return str(today - datetime.timedelta(days=int(match[1])))
    year, month = divmod(today.year * 12 + today.month - 1 - int(match[1]), 12)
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
        return [v for v in installed if (last_use.read(store.binary(tool, v)) or "") < day]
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
    kept = {(use.tool, use.decision.version) for use in _needs(context, directory) if use.decision}
    lock = lockfile.lock_for(context.world, directory)
    found = []
    for tool in TOOLS:
        installed = store.versions(tool)
        for default in versions.defaults(context, tool):
            decision = versions.resolve_typed(context, tool, directory, str(default.request()))
            kept.add((tool, decision.version))
        for version in installed:
            binary = store.binary(tool, version)
            # One that has never run is as old as its installation.
            installed_on = datetime.date.fromtimestamp(os.stat(binary).st_mtime)
            is_locked = lock and (tool.name, version) in lock.hashes
            is_old = (last_use.read(binary) or str(installed_on)) < day
            if is_old and (tool, version) not in kept and not is_locked:
                found.append((tool, version))
    return found


def _needs(context: Context, directory: str) -> list[Use]:
    world = context.world
    uses = uses_here(context, directory)
    if not tree.project_directories(world, directory):
        return uses  # the home directory is not one project to search through
    project = Project(context, directory)
    # Also as it would be without the variables that happen to be set, and with any sub-projects.
    roots = project.tree.roots()
    unset = {name: value for name, value in world.environ.items() if name not in _CHOOSERS}
    plain = Context(World(unset), context.store.root, context.shims)
    uses += project.needs() + survey(plain, roots) + uses_here(plain, directory)
    undecided = [use for use in uses if isinstance(use.error, UndecidedEngineError)]
    uses = [use for use in uses if use not in undecided]
    uses += [use_of(plain, use.directory, engine) for use in undecided for engine in ENGINES]
    project.refuse_unresolved(uses, "nothing was removed")
    return uses
