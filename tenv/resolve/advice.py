"""Commands to advise. A pin or an `engine` key also reaches the roots below its directory."""

from __future__ import annotations

import os
from contextlib import suppress
from itertools import islice

from tenv.errors import TenvError
from tenv.messages import listed, shell_word
from tenv.project import modules, tree
from tenv.request import Request
from tenv.resolve.inputs import configured, unit_search, units
from tenv.resolve.ranges import can_hold
from tenv.resolve.root import Root
from tenv.tools import OPENTOFU, Tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tenv.resolve.demand import Demand

_MOST_DIRECTORIES = 2000  # a home directory can hold millions


def cd(root: Root) -> str:
    """To start a command with: under Terragrunt or -chdir, the user's shell is elsewhere."""
    world = root.world
    is_there = world.real_path(root.directory) == world.working_directory()
    if is_there and not units.is_under_terragrunt(world):
        return ""
    return f"cd {shell_word(root.directory)} && "


def syncing(root: Root) -> str:
    """How to install all that the root's lock names, from where the user's shell is."""
    world, lock = root.world, root.lock
    assert lock
    shell = world.variable(units.START_VARIABLE) or tree.current(world)
    with suppress(TenvError):
        if (own := Root(root.context, shell).lock) and own.path == lock.path:
            return "tenv sync"
    return f"tenv sync {shell_word(lock.directory)}"


def pinning(root: Root, tool: Tool, version: object) -> str:
    """How to pin a version for this root, and move no other."""
    command = f"`{cd(root)}tenv {tool.command} use -w {version}`"
    below = {tree.relative(each.directory, root.directory) for each in roots_below(root)}
    return f"{command}, once {listed(below)} below it has its own pin" if below else command


def fix_flags(root: Root, demand: Demand) -> str:
    """For `tenv upgrade`, to take the root off a version that `[allow]` rules out."""
    rules = list(demand.limits.policy)
    with suppress(TenvError):  # `upgrade` will say what cannot be read
        rules += root.constraints(demand.tool).known
    return "--fix" if can_hold(Request("latest"), rules) else "--fix --constraints"


def locked_below(root: Root) -> list[Root]:
    """Whether or not they are checked out."""
    lock = root.lock
    if lock is None:
        return []
    own = root.name_in_lock
    names = (name for name in lock.roots if own == "." or name.startswith(f"{own}/"))
    return [Root(root.context, lock.directory_of(name)) for name in names if name != own]


def roots_below(root: Root) -> Iterator[Root]:
    """The locked ones, and then any directory with configuration that is not this root's module."""
    root.world.repeatable = False  # the walk is not recorded
    yield from locked_below(root)
    try:
        own = set(modules.load_tree(root.world, OPENTOFU, *root.module_directories))
    except TenvError:
        own = set()
    for directory, real in islice(
        unit_search.directories_below(root.directory), 1, _MOST_DIRECTORIES
    ):
        is_hidden = f"{os.sep}." in directory[len(root.directory) :]
        if not is_hidden and real not in own and _is_configured(root, directory):
            yield Root(root.context, directory)


def _is_configured(root: Root, directory: str) -> bool:
    try:
        return configured.has_configuration(root.world, directory)
    except TenvError:
        return False
