"""Installing all that many roots need."""

from __future__ import annotations

from tenv import messages
from tenv.errors import TenvError, explained
from tenv.fleet import locking, staleness
from tenv.fleet.survey import Project, Use, survey, use_of, with_advice_on_renames
from tenv.install import background
from tenv.install.installer import Installed, Installer
from tenv.project import lockfile, tree
from tenv.project.lockfile import Lock
from tenv.request import Request
from tenv.resolve import demand as sources
from tenv.resolve import usage
from tenv.resolve.context import Context
from tenv.resolve.demand import Choice, Demand
from tenv.tools import Tool, find_tool
from tenv.version import Version


def _no_lock(directory: str) -> TenvError:
    problem = f"there is no {lockfile.FILE_NAME} in {directory}"
    return TenvError(problem, "run `tenv lock`, and commit the file")


def locked_uses(project: Project) -> list[Use]:
    """Fails unless the lock is there and current. `project` must see only the project."""
    lock = project.context.world.once(lockfile.lock_in, project.top)
    if lock is None:
        raise _no_lock(project.top)
    uses = locking.lockable(project)
    if stale := staleness.of_lock(project, lock, uses):
        more = f" (`tenv check` shows {len(stale) - 1} more)" if stale[1:] else ""
        raise TenvError(f"{stale[0][0]}: the lock is stale{more}: {stale[0][1]}", "run `tenv lock`")
    return project.needs()


def locked_uses_here(context: Context, directory: str) -> list[Use]:
    """Fails unless this directory's own entry is current. `context` must see only the project."""
    lock, spelling = lockfile.governing(context.world, directory)
    if lock is None:
        raise _no_lock(f"{directory} or above it")
    root = tree.relative(spelling, lock.directory)
    uses = survey(context, [directory], use_lock=False)
    for tool in usage.orchestrators_of(context, directory):  # those that are locked further up
        is_locked = len(lock.entries(context.world, tool, spelling)) == 1
        if is_locked and all(use.tool is not tool for use in uses):
            uses.append(use_of(context, directory, tool, use_lock=False))
    companions = usage.companions_of(context.world, directory)
    uses += [use_of(context, directory, tool, use_lock=False) for tool in companions]
    if not uses:
        problem = f"{lock.path} has no entry for {root}, which is no root"
        raise TenvError(problem, "run this in a root, or install for all with `tenv sync --locked`")
    found = []
    for use in uses:
        if error := with_advice_on_renames(context.world, use).error:
            raise error
        assert use.tool and use.demand
        if use.runs_system:
            continue
        entries = lock.entries(context.world, use.tool, spelling)
        version, entry = next(iter(entries.items()), (None, lock.origin(root)))
        if problem := staleness.of_entry(context.world, lock, root, use.demand, version):
            raise TenvError(f"{entry}: the lock is stale: {problem}", "run `tenv lock`")
        found.append(use_of(context, directory, use.tool))
    return found


def frozen_uses(context: Context, directory: str) -> list[Use]:
    """One for each version that the lock names. Nothing else of the project is read."""
    lock = lockfile.lock_for(context.world, directory)
    if lock is None:
        raise _no_lock(f"{directory} or above it")
    roots = {pair: root for root, tools in reversed(lock.roots.items()) for pair in tools.items()}
    found = []
    for (name, version), root in sorted(roots.items()):
        tool = find_tool(name)
        if tool is None:
            raise TenvError(f"{lock.origin(root)}: this tenv does not know {name}", "upgrade tenv")
        if not lock.hashes.get((name, version)):
            problem = f"{lock.origin(root)}: {tool} {version} has no hashes"
            raise TenvError(problem, "run `tenv lock` in the repository")
        found.append(_use_of_entry(lock, root, tool, version))
    return found


def _use_of_entry(lock: Lock, root: str, tool: Tool, version: Version) -> Use:
    request, entry = Request(str(version)), lock.origin(root)
    demand = Demand(tool, request, directory=lock.directory, source=sources.LOCK, origin=entry)
    return Use(lock.directory, tool, Choice(demand, version))


def sync(
    installer: Installer, uses: list[Use], *, locked: bool = False, follow_pins: bool = False
) -> tuple[list[Choice], list[TenvError]]:
    """Returns one choice for each version now in place, and the failures.

    With `follow_pins`, a range that somebody wrote as a pin or a variable gets its best release.
    """
    context = installer.releases.context
    with_shims = context.shims.chosen(context.world)
    wanted: dict[object, Choice] = {}
    asked_for = {use.tool for use in uses if use.demand and use.demand.source != sources.NEWEST}
    for choice in (use.choice for use in uses if use.choice):
        demand, tool = choice.demand, choice.demand.tool
        if tool.is_companion and demand.source == sources.NEWEST and tool in asked_for:
            continue  # any version serves here
        if demand.request.is_system or (tool.is_engine and tool.name not in with_shims):
            continue
        wanted.setdefault((tool, str(choice.version or demand.wanted)), choice)
    for choice in wanted.values():
        if choice.demand.source == sources.NEWEST and not choice.binary:
            tool = choice.demand.tool
            messages.info(f"nothing asks for a version of {tool}; installing the latest")

    errors = [use.error for use in uses if use.error]
    done = {}

    def provide(choice: Choice) -> Installed:
        is_pinned = choice.demand.source in (sources.PIN, sources.VARIABLE)
        if follow_pins and is_pinned and not locked:
            return installer.install(choice)
        return installer.provide(choice, needs_receipt=locked)

    for future in background.start_each(provide, wanted.values()):
        try:
            choice = future.result().choice
        except (TenvError, OSError) as error:
            errors.append(explained(error))
        else:
            done[choice.demand.tool.name, choice.version] = choice
    return [done[key] for key in sorted(done)], list({str(e): e for e in errors}.values())
