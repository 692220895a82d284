"""Why `lock` may leave a root as it is, or change nothing at all, and the way on."""

from __future__ import annotations

from contextlib import suppress

from tenv.errors import TenvError
from tenv.fleet.planning.locking import advice
from tenv.fleet.planning.locking.baseline import Baseline
from tenv.fleet.survey import Use
from tenv.messages import MOST_LISTED, listed
from tenv.project import tree
from tenv.resolve.limiting import ConflictError, conflicts
from tenv.tools import Tool
from tenv.version import Version


def check_request(start: Baseline, uses: list[Use]) -> None:
    project, lock, scope = start.project, start.old or start.lock, start.scope
    if project.top not in tree.project_directories(project.context.world, project.top):
        raise TenvError(f"{project.top} is not a project", "run this in the project's directory")
    if all(use.runs_system for use in uses) and not lock.roots:
        raise TenvError(f"there is no root to lock in {project.top}", "run this in a project")
    for use in uses:
        root = project.name_of(use.directory)
        if root != root.encode(errors="replace").decode() and scope.has(use.directory):
            raise TenvError(f"the name of {use.directory} is not UTF-8", "rename it")
    known = [*(use.directory for use in uses), *map(lock.directory_of, lock.roots)]
    for directory in sorted(scope.directories):
        if not tree.is_within(directory, project.top) or project.leaves_out(directory):
            problem = f"{directory} does not belong to {lock.path}"
            raise TenvError(problem, "run `tenv lock` in that directory")
        if any(tree.is_within(each, directory) for each in known):
            continue
        if origin := project.tree.excluded_by(directory):
            problem = f"{origin} excludes {project.name_of(directory)}"
            raise TenvError(problem, "take it out of that list first")
        raise TenvError(f"there is no root in {directory}", "see `tenv scan`")


def of_pin(use: Use) -> TenvError | None:
    """For an exact pin with which the tool would refuse to run."""
    demand = use.demand
    if not (demand and (version := demand.request.exact)):
        return None
    with suppress(TenvError):  # an exact pin runs whether or not tenv can read the rest
        for each in conflicts(use.root, demand.tool, version):
            problem = f"{demand.tool} {version} ({demand.reason}) conflicts with {each}"
            return ConflictError(problem, each.origin)
    return None


def of_doubts(
    start: Baseline, uses: list[Use], doubts: dict[tuple[str, Tool], list[Version]]
) -> TenvError:
    """For roots that a merge or a rename has left with more than one version."""
    clashes = [(root, tool) for root, tool in doubts if (root, tool.name) in start.clashes]
    root, tool = (clashes or list(doubts))[0]
    if clashes:
        moves = (
            f"{name} to {its} {' and to '.join(map(str, doubts[name, its]))}"
            for name, its in clashes[:MOST_LISTED]
        )
        problem = f"the two sides of the merge moved {', and '.join(moves)}"
        if more := len(clashes[MOST_LISTED:]):
            problem += f", and {more} more"
        by_hand = "in tenv.lock, keep only the line that you want there, and run `tenv lock`"
    else:
        versions = {old: start.lock.version_of(old, tool) for old in start.maybe_renamed[root]}
        had = [f"{old} ({tool} {version})" for old, version in versions.items() if version]
        problem = f"{root} could be the new name of any of {listed(had)}"
        by_hand = "give its entry in tenv.lock the new name, and run `tenv lock`"
    named = [start.lock.directory_of(root)]
    places = advice.places_of(start.project, uses, named, tool)
    commands = [
        advice.command(start.project, named, "--to", f"{tool.name}@{version}")
        for version in doubts[root, tool]
    ]
    next_step = "choose with " + " or ".join(f"`{command}`" for command in commands)
    is_resolved = any(use.demand and use.tool is tool and use.directory in named for use in uses)
    if places is None or len(clashes) > 1 or not is_resolved:
        next_step = by_hand
    return TenvError(f"nothing was locked, since {problem}", next_step)
