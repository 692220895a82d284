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
from tenv.request import Request
from tenv.resolve import decision as sources
from tenv.resolve.decision import Decision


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
) -> tuple[list[Decision], list[TenvError]]:
    """Returns one decision for each version now in place, and the failures."""
    context = installer.releases.context
    with_shims = context.shims.chosen(context.world)
    wanted: dict[object, Decision] = {}
    for decision in (use.decision for use in uses if use.decision):
        tool = decision.tool
        if decision.request.is_system or (tool.is_engine and tool.name not in with_shims):
            continue
        if decision.version:  # what is installed and fits stays
            decision.request = Request(str(decision.version))
        wanted.setdefault((tool, decision.wanted), decision)
    for decision in wanted.values():
        if decision.source == sources.NEWEST and not decision.binary:
            messages.info(f"nothing asks for a version of {decision.tool}; installing the latest")

    errors = [use.error for use in uses if use.error]
    satisfy = partial(installer.satisfy, needs_receipt=locked)
    for future in background.start_each(satisfy, wanted.values()):
        try:
            future.result()
        except (TenvError, OSError) as error:
            errors.append(explained(error))
    done = {(d.tool.name, d.version): d for d in wanted.values() if d.binary and d.version}
    return [done[key] for key in sorted(done)], list({str(e): e for e in errors}.values())
