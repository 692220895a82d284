"""Working out and writing `tenv.lock`."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from tenv import files, messages
from tenv.errors import TenvError
from tenv.fleet import goals, lock_text
from tenv.fleet.edits import Edits
from tenv.fleet.hashes import Hashes as Hashes
from tenv.fleet.moves import Move as Move
from tenv.fleet.survey import Project, Use
from tenv.install.releases import Releases
from tenv.project import lockfile, tree
from tenv.project.lockfile import Lock
from tenv.request import Request
from tenv.tools import Tool
from tenv.version import Version


@dataclass
class Outcome:
    lock: Lock
    is_changed: bool = False
    moves: list[Move] = field(default_factory=list)  # of roots that were locked before
    # The choices that nobody had made, which may be upgrades: roots by tool and version.
    open_ended: dict[tuple[Tool, Version], list[str]] = field(default_factory=dict)


def lockable(project: Project, fallback: Tool | None = None) -> list[Use]:
    """What the project itself says, less the roots that run the system's binary."""
    uses = project.needs(use_lock=False, fallback=fallback)
    return [use for use in uses if not (use.demand and use.demand.request.is_system)]


def lock(project: Project, releases: Releases, targets: dict[Tool, Request]) -> Outcome:
    """`project` must have a context that sees only the project."""
    world = project.context.world
    if project.top not in tree.project_directories(world, project.top):
        raise TenvError(f"{project.top} is not a project", "run this in the project's directory")
    engines = [tool for tool in targets if tool.is_engine]
    uses = lockable(project, engines[0] if len(engines) == 1 else None)
    project.refuse_unresolved(uses, "nothing was locked")
    if not uses:
        raise TenvError(f"there is no root to lock in {project.top}", "run this in a project")

    for tool in targets.keys() - {use.tool for use in uses}:
        raise TenvError(f"no root uses {tool}, so nothing was locked", "see `tenv scan`")
    _warn_of_private_files(project, uses)

    old = world.once(lockfile.lock_in, project.top)
    before = old.roots if old else {}
    hashes = Hashes(releases, old)
    outcome = Outcome(Lock(project.top))
    for use in uses:
        assert use.tool and use.demand
        tool, root, demand = use.tool, project.name_of(use.directory), use.demand
        if root != root.encode(errors="replace").decode():
            raise TenvError(f"the name of {use.directory} is not UTF-8", "rename it")
        goal = None
        if target := targets.get(tool):
            goal = goals.within_demand(demand, target)
            if goal is None:
                messages.info(f"{root} cannot take {tool} {target} ({demand.reason})")
        version = previous = before.get(root, {}).get(tool.name)
        if not (version and (goal.ranked([version]) if goal else demand.admits(version))):
            # One Terragrunt runs many units, so a new unit takes the version of the others.
            others = [its[tool.name] for its in before.values() if tool.name in its]
            shared = [] if tool.is_engine or target else demand.ranked(others)
            version = shared[0] if shared else hashes.choose(goal or demand)
            if root in before:
                outcome.moves.append(Move(root, tool, previous, version))
            elif not (goal or demand).needed:
                outcome.open_ended.setdefault((tool, version), []).append(root)
        outcome.lock.roots.setdefault(root, {})[tool.name] = version
    hashes.complete(outcome.lock)
    outcome.is_changed = write(outcome.lock, old)
    return outcome


def _warn_of_private_files(project: Project, uses: list[Use]) -> None:
    repository = tree.repository_root(project.context.world, project.top) or project.top
    demands = [use.demand for use in uses if use.demand]
    origins = [demand.origin for demand in demands if demand.origin]
    origins += [each.origin for demand in demands for each in demand.requirements]
    for path in sorted({origin.name for origin in origins}):
        directory, name = os.path.split(path)
        directory = os.path.realpath(directory)
        is_listed = name in project.tree.files.get(directory, ())
        is_ignored = tree.is_within(directory, project.top) and not is_listed
        if is_ignored or not tree.is_within(path, repository):
            messages.warn(f"{path} decides part of the lock, but is not in the repository")


def stage(edits: Edits, new: Lock, old: Lock | None) -> bool:
    """Add the lock to the edits, unless it says what the old one does."""
    if old and (old.roots, old.hashes) == (new.roots, new.hashes):
        return False
    new.line_end = old.line_end if old else new.line_end
    edits.write(new.path, lock_text.render(new))
    return True


def write(new: Lock, old: Lock | None) -> bool:
    if old and (old.roots, old.hashes) == (new.roots, new.hashes):
        return False
    new.line_end = old.line_end if old else new.line_end
    files.rewrite(new.path, lock_text.render(new))
    return True
