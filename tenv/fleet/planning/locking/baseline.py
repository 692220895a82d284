"""The entries that `lock` starts from: those on disk, after a merge and after renames."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from tenv import limits
from tenv.errors import TenvError
from tenv.fleet.edits import lock_text
from tenv.fleet.edits.pending import Edits
from tenv.fleet.planning.locking import merge, renames
from tenv.fleet.project import Project, top_of
from tenv.project import lockfile, tree
from tenv.project.lockfile import DISPUTED, ENGINE, NO_MARK, VERSION, Lock
from tenv.resolve.context import Context
from tenv.resolve.inputs import configured
from tenv.tools import ORCHESTRATORS
from tenv.version import Version
from tenv.world import World

UNSURE_RENAME = frozenset([ENGINE, VERSION, DISPUTED])  # the mark of what may be another root


@dataclass(frozen=True)
class Scope:
    """The directories of `--only`. With none, everything is in scope."""

    directories: frozenset[str] = frozenset()

    def has(self, directory: str) -> bool:
        return not self.directories or not self.directories.isdisjoint(tree.upwards(directory))


@dataclass
class Baseline:
    project: Project  # as it would be with `lock` on disk
    edits: Edits
    old: Lock | None  # what is on disk, or our side of a merge conflict
    lock: Lock
    scope: Scope
    is_merge: bool = False
    clashes: dict[tuple[str, str], list[Version]] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)  # the old name by the new
    # New roots that could each be one of several gone ones, whose entries differ.
    maybe_renamed: dict[str, list[str]] = field(default_factory=dict)
    maybe_new: set[str] = field(default_factory=set)  # those of them that may be none of the old

    @cached_property
    def new_names(self) -> dict[str, str]:
        return {old: new for new, old in self.renamed.items()}


def establish(context: Context, directory: str, scope: Scope) -> Baseline:
    """`context` must see only the project."""
    top = top_of(context.world, directory)
    edits = Edits(context.world, top)
    data = edits.read(Lock(top).path)
    merged = None
    try:
        context.world.once(lockfile.lock_in, top)
    except lockfile.MergeConflictError:
        merged = merge.resolve(context, top, data or b"")
        context = Context(_WorldWithLock(context.world, merged.lock), context.store.root)
    # An entry also declares its root's engine, so renames go into the lock that the resolver sees.
    seen = context.world.once(lockfile.lock_in, top)
    project = Project(context, top, scope.directories)
    start = Baseline(project, edits, seen and seen.copy(), seen or Lock(top), scope)
    if merged:
        start.old, start.is_merge, start.clashes = merged.ours, True, merged.clashes
    _carry_renamed_entries(start)
    renamed = set(map(start.lock.directory_of, start.renamed))
    if not renamed.issubset(project.roots):
        start.project = Project(context, top, renamed | scope.directories)
    return start


def _carry_renamed_entries(start: Baseline) -> None:
    project, lock, scope = start.project, start.lock, start.scope
    world = project.context.world
    present = {project.name_of(root) for root in project.roots} | project.sight.hidden
    gone = {
        root: entry
        for root, entry in lock.roots.items()
        if root not in present and lock.is_root(root)
        if not _is_configured(world, lock.directory_of(root))
    }
    if not gone:
        return
    new = [name for name in map(project.name_of, project.roots) if not lock.is_root(name)]
    staying = {root: lock.roots[root] for root in present if lock.is_root(root)}
    for old, taken, onward in renames.chains(world, project.top, gone, staying, new):
        if any(scope.has(lock.directory_of(each)) for each in (old, taken, onward)):
            lock.roots[onward], lock.roots[taken] = lock.roots[taken], lock.roots.pop(old)
            lock.set_mark(onward, lock.mark_of(taken))
            lock.set_mark(taken, lock.marks.pop(old, NO_MARK))
            start.renamed |= {onward: taken, taken: old}
            del gone[old]
            new.remove(onward)
    # What was a root only because the lock listed it is left out under its new name.
    left_out = [
        project.name_of(each)
        for each in project.tree.left_out
        if not (project.tree.excluded_by(each) or project.leaves_out(each))
    ]
    claimed: set[str] = set()
    matches = renames.find(project.context, project.top, gone, new, left_out)
    for root, (olds, is_sure) in matches.items():
        if not any(scope.has(lock.directory_of(each)) for each in (root, *olds)):
            continue
        if any(gone[old] != gone[olds[0]] for old in olds):
            start.maybe_renamed[root] = olds
            start.maybe_new.update(() if is_sure else [root])
        else:
            unclaimed = [old for old in olds if old not in claimed]
            start.renamed[root] = old = (unclaimed or olds)[0]
            lock.roots[root] = {**lock.roots.get(root, {}), **gone[old]}
            lock.set_mark(root, NO_MARK.union(*map(lock.mark_of, olds)))
            if not is_sure and lock.has_engine(root):
                lock.set_mark(root, UNSURE_RENAME)
            claimed.add(old)
    for old in claimed.difference(*start.maybe_renamed.values()):
        del lock.roots[old]
        lock.set_mark(old, NO_MARK)


def _is_configured(world: World, directory: str) -> bool:
    """Files that git ignores, such as a .tfvars, stay behind when a root moves."""
    try:
        own_files = (configured.is_configured(world, tool, directory) for tool in ORCHESTRATORS)
        return configured.has_configuration(world, directory) or any(own_files)
    except TenvError:
        return False


class _WorldWithLock(World):
    """As if a resolved lock were on disk already."""

    def __init__(self, world: World, lock: Lock) -> None:
        super().__init__(world.environ)
        self.personal = world.personal
        self._path, self._data = lock.path, lock_text.render(lock)

    def read(self, path: str, limit: int = limits.PROJECT_FILE_BYTES) -> bytes | None:
        return self._data if path == self._path else super().read(path, limit)
