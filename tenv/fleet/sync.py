"""Installing all that many roots need."""

from __future__ import annotations

from functools import partial

from tenv import messages
from tenv.errors import TenvError, explained
from tenv.fleet import locking
from tenv.fleet.survey import Project, Use
from tenv.install import background
from tenv.install.installer import Installer
from tenv.project import lockfile
from tenv.resolve import demand as sources
from tenv.resolve.demand import Choice


def locked_uses(project: Project) -> list[Use]:
    """Fails unless the lock is there and current. `project` must see only the project."""
    lock = project.context.world.once(lockfile.lock_in, project.top)
    if lock is None:
        problem = f"there is no {lockfile.FILE_NAME} in {project.top}"
        raise TenvError(problem, "run `tenv lock`, and commit the file")
    uses = locking.lockable(project)
    project.refuse_unresolved(uses, "nothing was installed")
    if stale := locking.staleness(project, lock, uses):
        more = f" (`tenv check` shows {len(stale) - 1} more)" if stale[1:] else ""
        raise TenvError(f"{stale[0][0]}: the lock is stale{more}: {stale[0][1]}", "run `tenv lock`")
    return project.needs()


def sync(
    installer: Installer, uses: list[Use], *, locked: bool = False
) -> tuple[list[Choice], list[TenvError]]:
    """Returns one choice for each version now in place, and the failures."""
    context = installer.releases.context
    with_shims = context.shims.chosen(context.world)
    wanted: dict[object, Choice] = {}
    for choice in (use.choice for use in uses if use.choice):
        demand, tool = choice.demand, choice.demand.tool
        if demand.request.is_system or (tool.is_engine and tool.name not in with_shims):
            continue
        wanted.setdefault((tool, str(choice.version or demand.wanted)), choice)
    for choice in wanted.values():
        if choice.demand.source == sources.NEWEST and not choice.binary:
            tool = choice.demand.tool
            messages.info(f"nothing asks for a version of {tool}; installing the latest")

    errors = [use.error for use in uses if use.error]
    done = {}
    provide = partial(installer.provide, needs_receipt=locked)
    for future in background.start_each(provide, wanted.values()):
        try:
            choice = future.result().choice
        except (TenvError, OSError) as error:
            errors.append(explained(error))
        else:
            done[choice.demand.tool.name, choice.version] = choice
    return [done[key] for key in sorted(done)], list({str(e): e for e in errors}.values())
