"""Each root's tools, resolved."""

from __future__ import annotations

import os
from dataclasses import dataclass

from tenv.errors import TenvError
from tenv.fleet import writer
from tenv.fleet.roots import Tree, project_top
from tenv.project import lockfile, tree
from tenv.project.pins import pins_in
from tenv.resolve import usage, versions
from tenv.resolve.context import Context
from tenv.resolve.demand import Choice, Demand
from tenv.resolve.engine import NoEvidenceError, UndecidedEngineError
from tenv.tools import ENGINES, TERRAGRUNT, TOOLS, Tool
from tenv.world import World


@dataclass(frozen=True)
class Use:
    """One tool in one root."""

    directory: str
    tool: Tool | None  # None where the engine is undecided
    choice: Choice | None = None
    error: TenvError | None = None

    @property
    def demand(self) -> Demand | None:
        return self.choice.demand if self.choice else None


def use_of(context: Context, directory: str, tool: Tool, *, use_lock: bool = True) -> Use:
    try:
        demand = versions.demand_of(context, tool, directory, use_lock=use_lock)
        return Use(directory, tool, versions.installed_for(context, demand))
    except TenvError as error:
        return Use(directory, tool, error=error)


def survey(
    context: Context, roots: list[str], *, use_lock: bool = True, fallback: Tool | None = None
) -> list[Use]:
    """`fallback` is the engine of the roots that do not settle one."""
    world = context.world
    found = []
    for directory in roots:
        tools = []
        try:
            tools += usage.orchestrators_configured_in(world, directory)
            if usage.has_configuration(world, directory):
                tools[:0] = usage.engines_of(context, directory)
        except TenvError as error:
            if fallback and isinstance(error, NoEvidenceError):
                tools.insert(0, fallback)
            else:
                found.append(Use(directory, None, error=error))
        found += [use_of(context, directory, tool, use_lock=use_lock) for tool in tools]
    return found


def unread(uses: list[Use]) -> list[str]:
    """What could have decided a version, had tenv understood it. Each is said once."""
    demands = (use.demand for use in uses if use.demand)
    return list(dict.fromkeys(text for demand in demands for text in demand.unread))


def commands(world: World, uses: list[Use]) -> list[Tool | None]:
    """For each use, what a pipeline runs in its directory to plan or apply."""
    engines = {use.directory: use.tool for use in reversed(uses) if use.tool in ENGINES}
    found: list[Tool | None] = []
    for use in uses:
        if usage.runs_terragrunt(world, use.directory):
            found.append(TERRAGRUNT)
        else:
            found.append(use.tool if use.tool in ENGINES else engines.get(use.directory))
    return found


def uses_here(context: Context, directory: str) -> list[Use]:
    """Those of one directory, with the tools that are pinned above it."""
    tools = usage.orchestrators_of(context, directory)
    found = []
    try:
        if usage.needs_engine(context, directory):
            tools[:0] = usage.engines_of(context, directory)
    except UndecidedEngineError as error:
        found.append(Use(directory, None, error=error))
    return found + [use_of(context, directory, tool) for tool in tools]


def top_of(world: World, directory: str) -> str:
    """The project's directory, with no change left half made by a command that was killed."""
    linked = tree.linked_part(world, directory)
    top = project_top(world, os.path.dirname(linked[-1]) if linked else directory)
    writer.recover(top)
    return top


class Project:
    """The repository around a directory, less any part that has a lock of its own."""

    def __init__(self, context: Context, directory: str) -> None:
        self.context = context
        self.top = top_of(context.world, directory)
        self.tree = Tree(context.world, self.top)
        self.locked_separately = [
            each
            for each, names in self.tree.files.items()
            if lockfile.FILE_NAME in names and each != self.top
            if os.path.exists(os.path.join(each, lockfile.FILE_NAME))
        ]
        self.every_root = self.tree.roots()
        self.roots = [root for root in self.every_root if not self.leaves_out(root)]

    def leaves_out(self, directory: str) -> bool:
        return any(tree.is_within(directory, each) for each in self.locked_separately)

    def known_as(self, directory: str) -> str:
        """A link stands for its target, unless it has roots of its own."""
        has_roots = any(tree.is_within(root, directory) for root in self.roots)
        return directory if has_roots else self.context.world.real_path(directory)

    def name_of(self, directory: str) -> str:
        return tree.relative(directory, self.top)

    def needs(self, *, use_lock: bool = True, fallback: Tool | None = None) -> list[Use]:
        """Every root's uses, and what is pinned at the top for a tool that no root uses."""
        context = self.context
        uses = survey(context, self.roots, use_lock=use_lock, fallback=fallback)
        used = {use.tool for use in uses}
        if any(tool is None or tool.is_engine for tool in used):
            used.update(ENGINES)  # the roots have settled which
        pinned = [t for t in TOOLS if t not in used and context.world.once(pins_in, t, self.top)]
        return uses + [use_of(context, self.top, tool, use_lock=use_lock) for tool in pinned]

    def refuse_unresolved(self, uses: list[Use], consequence: str) -> None:
        failed = [use for use in uses if use.error]
        if failed and (error := failed[0].error):
            others = len({use.directory for use in failed}) - 1
            more = f" (`tenv scan` shows {others} more)" if others else ""
            root = self.name_of(failed[0].directory)
            raise TenvError(
                f"{consequence}, since the root {root} cannot be resolved{more}: {error.problem}",
                error.next_step,
            )
