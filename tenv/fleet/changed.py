"""The roots that a git diff affects."""

from __future__ import annotations

import os
from contextlib import suppress

from tenv.errors import TenvError
from tenv.fleet import git
from tenv.fleet.roots import Tree
from tenv.fleet.survey import survey
from tenv.project import lockfile, modules, terramate, tree
from tenv.project.text import decode
from tenv.resolve import units
from tenv.resolve.context import Context
from tenv.tools import ENGINES
from tenv.world import World


def affected(context: Context, scanned: Tree, roots: list[str], ref: str) -> list[str]:
    top = tree.repository_root(context.world, scanned.top)
    if top is None:
        raise TenvError(f"{scanned.top} is not in a git repository", "leave out --changed")
    base, changed = _diff(top, ref)
    reached = {root: _module_directories(context.world, root) for root in roots}
    # A template or a variables file belongs to the nearest configuration above it.
    owners = {*scanned.configured(), *roots, *(each for its in reached.values() for each in its)}
    locks = {path for path in changed if os.path.basename(path) == lockfile.FILE_NAME}
    changed -= locks
    touched = {next((d for d in tree.upwards(path) if d in owners), "") for path in changed}
    relocked = {root for path in locks for root in _relocked(context.world, top, base, path)}
    return [
        root
        for root in roots
        if root in relocked
        or not touched.isdisjoint(reached[root])
        or _reads_any(context, root, reached[root], changed)
    ]


def _diff(top: str, ref: str) -> tuple[str, set[str]]:
    """The base commit and the changed paths. One name means all since the branches parted."""
    first, dots, second = ref.partition("...") if "..." in ref else ref.partition("..")
    base, head = git.commit(top, first or "HEAD"), git.commit(top, second or "HEAD")
    if dots != "..":
        base = git.fork_point(top, base, head)
    listing = ("diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", base)
    if dots:
        return base, set(git.paths(top, *listing, head, "--"))
    untracked = git.paths(top, "ls-files", "-z", "--others", "--exclude-standard")
    made_by_tools = [f"{os.sep}{name}{os.sep}" for name in units.WORKING_DATA]
    untracked = [path for path in untracked if not any(part in path for part in made_by_tools)]
    return base, {*git.paths(top, *listing, "--"), *untracked}


def _module_directories(world: World, root: str) -> set[str]:
    found = {root, world.real_path(root)}
    with suppress(TenvError):
        unit = units.unit_in(world, root)
        places = unit.module_directories() if unit else (root, "")
        for engine in ENGINES:
            found.update(modules.load_tree(world, engine, *places))
    return found


def _relocked(world: World, top: str, base: str, path: str) -> list[str]:
    """A change to the lock affects only the roots whose entries it changes."""
    directory = os.path.dirname(path)
    old = new = lockfile.Lock(directory)
    with suppress(TenvError):
        new = lockfile.lock_in(world, directory) or new
    with suppress(TenvError):
        old = lockfile.parse(directory, git.run(top, "show", f"{base}:{tree.relative(path, top)}"))
    names = [
        name for name in {*old.roots, *new.roots} if old.roots.get(name) != new.roots.get(name)
    ]
    return [os.path.normpath(os.path.join(directory, name)) for name in names]


def _reads_any(context: Context, root: str, reached: set[str], changed: set[str]) -> bool:
    """Whether the root's pins, includes or shared files are among the changes."""
    own = context.fresh()
    world = own.world
    survey(own, [root])
    texts = [os.path.join(d, name) for d in reached for name in world.once(modules.file_names, d)]
    with suppress(TenvError):
        if unit := units.unit_in(world, root):
            texts += [unit.path, *unit.included_files]
    read = {*texts, *(subject for _, subject in world.record)}
    is_linked = world.real_path(root) != root
    read |= {os.path.realpath(path) for path in read if is_linked or os.path.islink(path)}
    if not changed.isdisjoint(read):
        return True

    # Files such as env.hcl or a template are read in ways that tenv does not evaluate, but their
    # names stand in the text: alone for one above the root, or else after their directory's.
    above = tree.upwards(root)
    mentions = set()
    for directory, name in map(os.path.split, changed):
        if (
            directory in above
            and name.endswith(terramate.SUFFIXES)
            and terramate.is_stack(world, root)
        ):
            return True
        mentions.add(f'{name}"' if directory in above else f'{os.path.basename(directory)}/{name}"')
    contents = (decode(context.world.read_existing(path)) for path in texts if os.path.isfile(path))
    return any(mention in text for text in contents for mention in mentions)
