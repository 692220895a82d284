"""Each root's tools, resolved."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import dataclass

from tenv import messages
from tenv.errors import TenvError
from tenv.fleet.edits import transaction
from tenv.fleet.roots import hidden
from tenv.fleet.roots.finding import Tree, project_top
from tenv.formats.text import Origin
from tenv.project import config, lockfile, tree
from tenv.project.pins import pin_files
from tenv.resolve import usage, versions
from tenv.resolve.context import Context
from tenv.resolve.demand import Choice, Demand
from tenv.resolve.engine import NoEvidenceError, UndecidedEngineError
from tenv.resolve.terragrunt import own_call
from tenv.tools import ENGINES, ORCHESTRATORS, TERRAGRUNT, Tool
from tenv.world import World

_MOST_WARNINGS = 5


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

    @property
    def runs_system(self) -> bool:
        return bool(self.demand and self.demand.request.is_system)

    @property
    def is_undecided(self) -> bool:
        return isinstance(self.error, UndecidedEngineError)


def use_of(context: Context, directory: str, tool: Tool, *, use_lock: bool = True) -> Use:
    try:
        demand = versions.demand_of(context, tool, directory, use_lock=use_lock)
        return Use(directory, tool, versions.installed_for(context, demand))
    except TenvError as error:
        return Use(directory, tool, error=error)


def survey(context: Context, roots: list[str], *, use_lock: bool = True) -> list[Use]:
    world = context.world
    found = []
    for directory in roots:
        tools = []
        try:
            tools += usage.orchestrators_configured_in(world, directory)
            if usage.has_configuration(world, directory) and not own_program(world, directory):
                tools[:0] = _engines_of(context, directory)
        except TenvError as error:
            found.append(Use(directory, None, error=error))
        found += [use_of(context, directory, tool, use_lock=use_lock) for tool in tools]
    return found


def own_program(world: World, directory: str) -> tuple[str, Origin] | None:
    """The engine that a unit runs by its path. No version of ours runs there."""
    try:
        return world.once(own_call.own_program, directory)
    except TenvError:  # resolving the unit says what is wrong
        return None


def _engines_of(context: Context, directory: str) -> list[Tool]:
    """The lock's entry also settles a unit whose own word cannot be read."""
    try:
        return usage.engines_of(context, directory)
    except UndecidedEngineError:
        locked = [each for each in ENGINES if lockfile.entries_for(context.world, each, directory)]
        if len(locked) != 1:
            raise
        return locked


def with_advice_on_renames(world: World, use: Use) -> Use:
    """The engine of a root that was renamed is in the lock, under a name that is gone."""
    if not isinstance(use.error, NoEvidenceError):
        return use
    lock = lockfile.lock_for(world, use.directory)
    if not (lock and world.once(_lists_what_is_gone, lock)):
        return use
    error = NoEvidenceError(use.error.problem, "run `tenv lock`, which follows renamed roots")
    return Use(use.directory, None, error=error)


def _lists_what_is_gone(_: World, lock: lockfile.Lock) -> bool:
    return not all(os.path.isdir(lock.directory_of(root)) for root in lock.roots)


def companion_uses(
    context: Context, top: str, roots: list[str], *, use_lock: bool = True
) -> list[Use]:
    """One where a `tenv.toml` names the tool, and one in each root below that asks otherwise."""
    world = context.world
    shared: dict[tuple[str, Tool], Use] = {}
    found = []
    for root in [top, *roots]:
        try:
            setting = config.config_for(world, root).companions
        except TenvError:  # the root's other uses say so
            continue
        if setting is None:
            continue
        tools, origin = setting
        home = os.path.dirname(origin.name)
        if not tree.is_within(home, top):
            home = top
        for tool in tools:
            if (home, tool) not in shared:
                shared[home, tool] = use_of(context, home, tool, use_lock=use_lock)
            if root != home:
                own = use_of(context, root, tool, use_lock=use_lock)
                if _what_is_asked(world, own) != _what_is_asked(world, shared[home, tool]):
                    found.append(own)
    return [*shared.values(), *found]


def _what_is_asked(world: World, use: Use) -> object:
    """Two uses for which this is equal need only one entry, and move together."""
    if not (use.tool and use.demand):
        return str(use.error)
    demand = use.demand
    origins = [demand.origin, *(each.origin for each in (*demand.requirements, *demand.policy))]
    entries = lockfile.entries_for(world, use.tool, use.directory).values()
    return [str(origin) for origin in (*origins, *entries)]


def warn_of_unread(uses: list[Use]) -> None:
    """Of what could have decided a version, had tenv understood it."""
    demands = (use.demand for use in uses if use.demand)
    texts = list(dict.fromkeys(text for demand in demands for text in demand.unread))
    shown = texts if messages.shows(messages.DEBUG) else texts[:_MOST_WARNINGS]
    for text in shown:
        messages.warn(text)
    if more := len(texts) - len(shown):
        messages.warn(f"{more} more could not be read; -v lists them")


def commands(world: World, uses: list[Use]) -> list[Tool | None]:
    """For each use, what a pipeline runs in its directory to plan or apply."""
    engines = {use.directory: use.tool for use in reversed(uses) if use.tool in ENGINES}
    found: list[Tool | None] = []
    for use in uses:
        if use.tool and use.tool.is_companion:
            found.append(None)
        elif usage.runs_terragrunt(world, use.directory):
            found.append(TERRAGRUNT)
        else:
            found.append(use.tool if use.tool in ENGINES else engines.get(use.directory))
    return found


def uses_here(context: Context, directory: str) -> list[Use]:
    """Those of one directory, with the tools that are pinned above it."""
    tools = usage.orchestrators_of(context, directory)
    tools += usage.companions_of(context.world, directory)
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
    transaction.recover(top)
    return top


class Project:
    """The repository around a directory, less any part that has a lock of its own."""

    def __init__(self, context: Context, directory: str, keep: Collection[str] = ()) -> None:
        """A directory in `keep` is a root, whatever it looks like."""
        self.context = context
        self.top = top_of(context.world, directory)
        self.tree = Tree(context.world, self.top)
        self.locked_separately = [
            each
            for each, names in self.tree.files.items()
            if lockfile.FILE_NAME in names and each != self.top
            if os.path.exists(os.path.join(each, lockfile.FILE_NAME))
        ]
        self.every_root = self.tree.roots(keep)
        self.roots = [root for root in self.every_root if not self.leaves_out(root)]
        self.sight = hidden.of(context.world, self.top, self.roots, keep)
        self.roots = [root for root in self.roots if root not in self.sight.possible_modules]

    def leaves_out(self, directory: str) -> bool:
        return any(tree.is_within(directory, each) for each in self.locked_separately)

    def known_as(self, directory: str) -> str:
        """A link stands for its target, unless it has roots of its own."""
        has_roots = any(tree.is_within(root, directory) for root in self.roots)
        return directory if has_roots else self.context.world.real_path(directory)

    def name_of(self, directory: str) -> str:
        return tree.relative(directory, self.top)

    def pin_directories(self) -> list[str]:
        """Those that may hold a pin or a `tenv.toml`."""
        found: set[str | None] = set()
        for directory, names in self.tree.files.items():
            if config.FILE_NAME in names:
                found.add(directory)
            found.update(pin_files.directory_of(f"{directory}{os.sep}{name}") for name in names)
        return sorted(each for each in found if each and not self.leaves_out(each))

    def needs(self, *, use_lock: bool = True) -> list[Use]:
        """Every root's uses, the companions, and any other tool that is pinned at the top."""
        context = self.context
        uses = survey(context, self.roots, use_lock=use_lock)
        used = {use.tool for use in uses} | self.sight.hidden_tools
        has_engine = any(tool is None or tool.is_engine for tool in used)
        if has_engine or any(own_program(context.world, root) for root in self.roots):
            used.update(ENGINES)  # the roots have settled which
        for tool in (*ENGINES, *ORCHESTRATORS):
            if tool not in used and context.world.once(pin_files.pins_in, tool, self.top):
                uses.append(use_of(context, self.top, tool, use_lock=use_lock))
        return uses + companion_uses(context, self.top, self.roots, use_lock=use_lock)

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
