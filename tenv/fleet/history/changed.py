"""The roots that a git diff affects."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache
from typing import TypeVar

from tenv.errors import TenvError
from tenv.fleet import git
from tenv.fleet.history import moves
from tenv.fleet.history.past import Past, untracked
from tenv.fleet.roots.finding import Tree
from tenv.fleet.roots.references import text_of
from tenv.fleet.survey import survey
from tenv.project import lockfile, modules, terramate, tree
from tenv.resolve.context import Context
from tenv.resolve.inputs import units
from tenv.resolve.root import Root
from tenv.tools import ENGINES
from tenv.world import ABSENT, World

T = TypeVar("T")


def repository_of(context: Context, directory: str, flag: str) -> str:
    top = tree.repository_root(context.world, directory)
    if top is None:
        raise TenvError(f"{directory} is not in a git repository", f"leave out {flag}")
    return top


def affected(context: Context, scanned: Tree, roots: list[str], ref: str) -> tuple[list[str], Past]:
    """Those of the roots, and the repository as it was before the changes."""
    top = repository_of(context, scanned.top, "--changed")
    base, changed = _diff(top, ref)
    reached = {root: _module_directories(Root(context, root)) for root in roots}
    # A template or a variables file belongs to the nearest configuration above it.
    owners = {*scanned.configured(), *roots, *(each for its in reached.values() for each in its)}
    locks = {path for path in changed if os.path.basename(path) == lockfile.FILE_NAME}
    changed -= locks
    touched = {next((d for d in tree.upwards(path) if d in owners), "") for path in changed}
    relocked = {root for path in locks for root in _relocked(context.world, top, base, path)}
    changes = _Changes(context, changed)
    found = [
        root
        for root in roots
        if root in relocked
        or not touched.isdisjoint(reached[root])
        or (changed and changes.reach(root, reached[root]))
    ]
    return found, Past(context, top, base)


def _diff(top: str, ref: str) -> tuple[str, set[str]]:
    """The base commit and the changed paths. One name means all since the branches parted."""
    first, dots, second = ref.partition("...") if "..." in ref else ref.partition("..")
    base, head = git.commit(top, first or "HEAD"), git.commit(top, second or "HEAD")
    if dots != "..":
        base = git.fork_point(top, base, head)
    listing = ("diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", base)
    if dots:
        return base, set(git.paths(top, *listing, head, "--"))
    return base, {*git.paths(top, *listing, "--"), *untracked(top)}


def _module_directories(root: Root) -> set[str]:
    found = {root.directory, root.world.real_path(root.directory)}
    with suppress(TenvError):
        for engine in ENGINES:
            found.update(modules.load_tree(root.world, engine, *root.module_directories))
    return found


def _relocked(world: World, top: str, base: str, path: str) -> list[str]:
    """A change to the lock affects only the roots whose entries or hashes it changes."""
    directory = os.path.dirname(path)
    old = new = lockfile.Lock(directory)
    with suppress(TenvError):
        new = lockfile.lock_in(world, directory) or new
    with suppress(TenvError):
        old = lockfile.parse(directory, git.run(top, "show", f"{base}:{tree.relative(path, top)}"))
    rehashed = {(name, version) for name, version, _ in moves.changed_hashes(old, new)}
    names = [
        name
        for name in {*old.roots, *new.roots}
        if (old.roots.get(name), old.mark_of(name)) != (new.roots.get(name), new.mark_of(name))
        or not rehashed.isdisjoint(new.roots.get(name, {}).items())
    ]
    return [os.path.normpath(os.path.join(directory, name)) for name in names]


class _WatchingWorld(World):
    """Shares its work among the roots, and yet tells for each whether it read a changed file.

    What `once` remembers is read only one time, so its reads of changed files are noted again.
    """

    def __init__(self, world: World, changed: set[str]) -> None:
        super().__init__(world.environ, world.arguments)
        self._changed = changed
        self._changed_reads: dict[Hashable, dict[tuple[str, str], str]] = {}
        self._real_directory = cache(os.path.realpath)

    def once(self, function: Callable[..., T], *arguments: Hashable) -> T:
        key = (function, *arguments)
        if key not in self._changed_reads:
            outer, self.record = self.record, {}
            try:
                super().once(function, *arguments)
            finally:  # what failed has read files too
                self._changed_reads[key] = self.changed_reads()
                self.record = outer
                outer.update(self._changed_reads[key])
        self.record.update(self._changed_reads[key])
        return super().once(function, *arguments)

    def changed_reads(self) -> dict[tuple[str, str], str]:
        return {
            (what, path): value
            for (what, path), value in self.record.items()
            if os.path.isabs(path) and self.is_changed(path, what != ABSENT)
        }

    def is_changed(self, path: str, may_be_link: bool = True) -> bool:
        directory, _, name = path.rpartition(os.sep)
        spellings = (path, self._real_directory(directory) + os.sep + name)
        if not self._changed.isdisjoint(spellings):
            return True
        return may_be_link and os.path.islink(path) and os.path.realpath(path) in self._changed


class _Changes:
    """The changed files, as they bear on a root other than through its own modules."""

    def __init__(self, context: Context, changed: set[str]) -> None:
        self._world = context.world
        self._watching = _WatchingWorld(context.world, changed)
        self._context = Context(self._watching, context.store.root, context.shims)
        self._directories: dict[str, set[str]] = defaultdict(set)  # by the changed file's name
        for directory, name in map(os.path.split, changed):
            self._directories[name].add(directory)
        self._of_terramate = {
            os.path.dirname(path) for path in changed if path.endswith(terramate.SUFFIXES)
        }
        self._mentions_in = cache(self._mentions)
        self._is_only_configuration = all(map(modules.is_configuration, self._directories))

    def reach(self, root: str, reached: set[str]) -> bool:
        """Whether the root's pins, includes or shared files are among them."""
        world, above = self._world, tree.upwards(root)
        if not self._of_terramate.isdisjoint(above) and terramate.is_stack(world, root):
            return True
        texts = [os.path.join(d, n) for d in reached for n in world.once(modules.file_names, d)]
        with suppress(TenvError):
            if unit := units.unit_in(world, root):
                texts += [unit.path, *unit.included_files]
        # Files such as env.hcl or a template may be read in ways that tenv cannot follow, but their
        # names stand in the text: alone for one above the root, or else after their directory's.
        for name, is_with_directory in (each for path in texts for each in self._mentions_in(path)):
            if is_with_directory or not self._directories[name].isdisjoint(above):
                return True
        if any(map(self._watching.is_changed, texts)):
            return True
        if self._is_only_configuration:  # no pin, include or setting has changed
            return False
        self._watching.record = {}
        survey([Root(self._context, root)])
        return bool(self._watching.changed_reads())

    def _mentions(self, path: str) -> list[tuple[str, bool]]:
        """The changed files' names in the file, and whether one follows its directory's name."""
        text = text_of(self._world, path)
        return [
            (name, any(f'{os.path.basename(each)}/{name}"' in text for each in directories))
            for name, directories in self._directories.items()
            if f'{name}"' in text
        ]
