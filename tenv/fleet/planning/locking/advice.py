"""`tenv lock` commands that change the roots which a message names, and no others."""

from __future__ import annotations

from collections.abc import Collection

from tenv.fleet.project import Project
from tenv.fleet.roots.finding import project_top
from tenv.fleet.survey import Use
from tenv.messages import MOST_LISTED, shell_word
from tenv.project import tree
from tenv.resolve.inputs import configured
from tenv.tools import Tool


def places_of(
    project: Project, uses: list[Use], named: Collection[str], tool: Tool
) -> list[str] | None:
    """For `--only`. None where another root, which that would take in, lies below a named one."""
    world = project.context.world
    its = (use for use in uses if use.tool in (tool, None))
    movable = {use.directory for use in its if not (use.demand and use.demand.needed)}
    above_others = {each for other in movable - {*named} for each in tree.upwards(other)}
    if not above_others.isdisjoint(named):
        return None
    places = set()
    for directory in named:
        # One parent stands for many roots, unless naming it would make it a root.
        parents = [
            parent
            for parent in tree.upwards(directory)[1:]
            if tree.is_within(parent, project.top) and parent not in above_others
            if parent == project.top or not configured.has_configuration(world, parent)
        ]
        places.add(parents[-1] if parents and len(named) > MOST_LISTED else directory)
    return sorted(places)


def command(project: Project, only: Collection[str], *flags: str) -> str:
    world = project.context.world
    here = world.working_directory()
    words = ["tenv", "lock"]
    if project_top(world, here) != project.top:
        words.append(_path(project.top, here))
    for place in [] if project.top in only else sorted(only):
        words += ["--only", _path(place, here)]
    return " ".join([*words, *flags])


def _path(directory: str, here: str) -> str:
    path = tree.relative(directory, here)
    return shell_word(f"./{path}" if path.startswith("-") else path)
