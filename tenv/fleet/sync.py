"""Installing all that many roots need."""

from __future__ import annotations

from tenv import messages
from tenv.errors import TenvError, explained
from tenv.fleet import staleness
from tenv.fleet.project import Project
from tenv.fleet.survey import Use, survey, use_of, with_advice_on_renames
from tenv.install import background
from tenv.install.installer import Installed, Installer
from tenv.project import lockfile
from tenv.project.lockfile import Lock
from tenv.request import Request
from tenv.resolve import usage
from tenv.resolve.context import Context
from tenv.resolve.demand import Choice, Demand
from tenv.resolve.reasons import Locked
from tenv.resolve.root import Root
from tenv.tools import Tool, find_tool
from tenv.version import Version


def _no_lock(directory: str) -> TenvError:
    problem = f"there is no {lockfile.FILE_NAME} in {directory}"
    return TenvError(problem, "run `tenv lock`, and commit the file")


def locked_uses(project: Project) -> list[Use]:
    """Fails unless the lock is there and current. `project` must see only the project."""
    lock = project.lock
    if lock is None:
        raise _no_lock(project.top)
    uses = project.lockable()
    if stale := staleness.of_lock(project, lock, uses):
        more = f" (`tenv check` shows {len(stale) - 1} more)" if stale[1:] else ""
        raise TenvError(f"{stale[0][0]}: the lock is stale{more}: {stale[0][1]}", "run `tenv lock`")
    staleness.mention_guesses(project, uses)
    return project.needs()


def locked_uses_here(root: Root) -> list[Use]:
    """Fails unless this directory's own entry is current. It must see only the project."""
    lock = root.lock
    if lock is None:
        raise _no_lock(f"{root.directory} or above it")
    name = root.name_in_lock
    uses = survey([root], use_lock=False)
    for tool in usage.orchestrators_of(root):  # those that are locked further up
        if len(root.entries(tool)) == 1 and all(use.tool is not tool for use in uses):
            uses.append(use_of(root, tool, use_lock=False))
    uses += [use_of(root, tool, use_lock=False) for tool in usage.companions_of(root)]
    if not uses:
        problem = f"{lock.path} has no entry for {name}, which is no root"
        raise TenvError(problem, "run this in a root, or install for all with `tenv sync --locked`")
    found = []
    for use in uses:
        if error := with_advice_on_renames(use).error:
            raise error
        assert use.tool
        if use.runs_system:
            continue
        version, entry = next(iter(root.entries(use.tool).items()), (None, lock.origin(name)))
        if problem := staleness.of_entry(lock, name, use, version):
            raise TenvError(f"{entry}: the lock is stale: {problem}", "run `tenv lock`")
        found.append(use_of(root, use.tool))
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
        found.append(_use_of_entry(context, lock, root, tool, version))
    return found


def _use_of_entry(context: Context, lock: Lock, root: str, tool: Tool, version: Version) -> Use:
    request, entry = Request(str(version)), lock.origin(root)
    demand = Demand(tool, request, directory=lock.directory, reason=Locked(entry))
    return Use(Root(context, lock.directory), tool, Choice(demand, version))


def sync(
    installer: Installer, uses: list[Use], *, locked: bool = False, follow_pins: bool = False
) -> tuple[list[Installed], list[TenvError]]:
    """Returns each version now in place, and the failures.

    With `follow_pins`, a range that somebody wrote as a pin or a variable gets its best release.
    """
    context = installer.releases.context
    with_shims = context.shims.chosen(context.world)
    wanted: dict[object, Choice] = {}
    asked_for = {use.tool for use in uses if use.demand and not use.demand.reason.is_unasked}
    for choice in (use.choice for use in uses if use.choice):
        demand, tool = choice.demand, choice.demand.tool
        if tool.is_companion and demand.reason.is_unasked and tool in asked_for:
            continue  # any version serves here
        if demand.request.is_system or (tool.is_engine and tool.name not in with_shims):
            continue
        wanted.setdefault((tool, str(choice.version or demand.wanted)), choice)
    for choice in wanted.values():
        if choice.demand.reason.is_unasked and not choice.binary:
            tool = choice.demand.tool
            messages.info(f"nothing asks for a version of {tool}; installing the latest")

    errors = [use.error for use in uses if use.error]
    done: dict[tuple[str, Version | None], Installed] = {}

    def provide(choice: Choice) -> Installed:
        if follow_pins and choice.demand.reason.is_written and not locked:
            return installer.install(choice)
        return installer.provide(choice, needs_receipt=locked)

    for future in background.start_each(provide, wanted.values()):
        try:
            found = future.result()
        except (TenvError, OSError) as error:
            errors.append(explained(error))
        else:
            key = found.choice.demand.tool.name, found.choice.version
            done[key] = found._replace(is_new=found.is_new or done.get(key, found).is_new)
    return [done[key] for key in sorted(done)], list({str(e): e for e in errors}.values())
