"""Each root's tools, resolved."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass

from tenv import messages
from tenv.errors import TenvError
from tenv.formats.text import Origin
from tenv.project import lockfile, tree
from tenv.resolve import declarations, usage
from tenv.resolve.context import Context
from tenv.resolve.declarations import EngineChoice, NoEvidenceError, UndecidedEngineError
from tenv.resolve.demand import Choice, Demand, installed_for
from tenv.resolve.inputs.configured import has_configuration, runs_terragrunt
from tenv.resolve.judge import judge
from tenv.resolve.question import Answer, Question
from tenv.resolve.root import Root
from tenv.resolve.tables import versions
from tenv.resolve.terragrunt import own_call
from tenv.tools import ENGINES, TERRAGRUNT, Tool
from tenv.world import World

_MOST_WARNINGS = 5


@dataclass(frozen=True, slots=True)
class Use:
    """One tool in one root."""

    root: Root
    tool: Tool | None  # None where the engine is undecided
    choice: Choice | None = None
    error: TenvError | None = None
    engine: EngineChoice | None = None  # why it is this engine

    @property
    def directory(self) -> str:
        return self.root.directory

    @property
    def demand(self) -> Demand | None:
        return self.choice.demand if self.choice else None

    @property
    def runs_system(self) -> bool:
        return bool(self.demand and self.demand.request.is_system)

    @property
    def is_undecided(self) -> bool:
        return isinstance(self.error, UndecidedEngineError)

    def answer(self) -> Answer:
        """What the tool's shim makes of it, for a command that only reads."""
        if self.choice is None:
            return Answer(self.tool, self.root, refusal=self.error)
        return judge(Question(self.root.context, self.tool), self.root, self.choice)


def roots_at(context: Context, directories: Iterable[str]) -> list[Root]:
    return [Root(context, directory) for directory in directories]


def use_of(root: Root, what: Tool | EngineChoice, *, use_lock: bool = True) -> Use:
    """Without `use_lock`, its demand is what the project asks for, and not what would run."""
    tool, engine = (what, None) if isinstance(what, Tool) else (what.engine, what)
    try:
        demand = versions.demand_of(root, tool) if use_lock else versions.Case(root, tool).stated
        choice = installed_for(root.context, demand)
    except TenvError as error:
        return Use(root, tool, error=error, engine=engine)
    return Use(root, tool, choice.no_surer_than(engine.basis) if engine else choice, engine=engine)


def survey(roots: list[Root], *, use_lock: bool = True) -> list[Use]:
    found = []
    for root in roots:
        tools: list[Tool | EngineChoice] = []
        try:
            tools += usage.orchestrators_configured_in(root)
            if has_configuration(root.world, root.directory) and not own_program(root):
                tools[:0] = _engines_of(root)
        except TenvError as error:
            found.append(Use(root, None, error=error))
        found += [use_of(root, tool, use_lock=use_lock) for tool in tools]
    return found


def own_program(root: Root) -> tuple[str, Origin] | None:
    """The engine that a unit runs by its path. No version of ours runs there."""
    try:
        return own_call.own_program(root)
    except TenvError:  # resolving the unit says what is wrong
        return None


def _engines_of(root: Root) -> list[EngineChoice]:
    """The lock's entry also settles a unit whose own word cannot be read."""
    try:
        return usage.engines_of(root)
    except UndecidedEngineError:
        locked = declarations.locked(root)
        if len(locked) != 1:
            raise
        return locked


def with_advice_on_renames(use: Use) -> Use:
    """The engine of a root that was renamed is in the lock, under a name that is gone."""
    lock = use.root.lock if isinstance(use.error, NoEvidenceError) else None
    if not (use.error and lock and use.root.world.once(_lists_what_is_gone, lock)):
        return use
    error = NoEvidenceError(use.error.problem, "run `tenv lock`, which follows renamed roots")
    return Use(use.root, None, error=error)


def _lists_what_is_gone(_: World, lock: lockfile.Lock) -> bool:
    return not all(os.path.isdir(lock.directory_of(root)) for root in lock.roots)


def companion_uses(top: Root, roots: list[Root], *, use_lock: bool = True) -> list[Use]:
    """One where a `tenv.toml` names the tool, and one in each root below that asks otherwise."""
    shared: dict[tuple[str, Tool], Use] = {}
    found = []
    for root in [top, *roots]:
        try:
            setting = root.settings.companions
        except TenvError:  # the root's other uses say so
            continue
        if setting is None:
            continue
        tools, origin = setting
        home = os.path.dirname(origin.name)
        if not tree.is_within(home, top.directory):
            home = top.directory
        for tool in tools:
            if (home, tool) not in shared:
                shared[home, tool] = use_of(Root(top.context, home), tool, use_lock=use_lock)
            if root.directory != home:
                own = use_of(root, tool, use_lock=use_lock)
                if _what_is_asked(own) != _what_is_asked(shared[home, tool]):
                    found.append(own)
    return [*shared.values(), *found]


def _what_is_asked(use: Use) -> object:
    """Two uses for which this is equal need only one entry, and move together."""
    if not (use.tool and use.demand):
        return use.error and use.error.args
    return [
        use.demand.reason.origin,
        *use.demand.limits.rules,
        *use.root.entries(use.tool).values(),
    ]


def unread_warnings(uses: list[Use]) -> list[str]:
    """Of what could have decided a version, had tenv understood it."""
    demands = (use.demand for use in uses if use.demand)
    texts = list(dict.fromkeys(text for demand in demands for text in demand.caveats.unread))
    if messages.shows(messages.DEBUG) or len(texts) <= _MOST_WARNINGS:
        return texts
    more = len(texts) - _MOST_WARNINGS
    return [*texts[:_MOST_WARNINGS], f"{more} more could not be read; -v lists them"]


def commands(uses: list[Use]) -> list[Tool | None]:
    """For each use, what a pipeline runs in its directory to plan or apply."""
    engines = {use.directory: use.tool for use in reversed(uses) if use.tool in ENGINES}
    found: list[Tool | None] = []
    for use in uses:
        if use.tool and use.tool.is_companion:
            found.append(None)
        elif runs_terragrunt(use.root.world, use.directory):
            found.append(TERRAGRUNT)
        else:
            found.append(use.tool if use.tool in ENGINES else engines.get(use.directory))
    return found


def uses_here(root: Root) -> list[Use]:
    """Those of one directory, with the tools that are pinned above it."""
    tools: list[Tool | EngineChoice] = [*usage.orchestrators_of(root), *usage.companions_of(root)]
    found = []
    try:
        if usage.needs_engine(root):
            tools[:0] = usage.engines_of(root)
    except UndecidedEngineError as error:
        found.append(Use(root, None, error=error))
    return found + [use_of(root, tool) for tool in tools]
