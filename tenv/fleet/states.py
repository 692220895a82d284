"""The states of many roots: who wrote each, beside what would write it next."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tenv.errors import TenvError
from tenv.fleet.notes import Notes
from tenv.fleet.workspaces import Workspaces
from tenv.messages import listed
from tenv.project import tree
from tenv.project.state import writers
from tenv.project.state.backend import LOCAL
from tenv.project.state.writers import Reading
from tenv.resolve.ask import ask
from tenv.resolve.context import Context
from tenv.resolve.question import Answer, Question
from tenv.resolve.root import Root
from tenv.resolve.usage import orchestrators_of
from tenv.version import Version
from tenv.world import World

if TYPE_CHECKING:
    from tenv.backends.reader import Reader

Progress = Callable[[int, int], None]
Running = Mapping[str, Version | None]  # by a root's directory, its engine's version if known

# These words appear in JSON output.
SAME, UPGRADE, DOWNGRADE, OTHER_ENGINE = "same", "upgrade", "downgrade", "other-engine"

_READS_AT_ONCE = 32
_ROOTS_REMEMBERED = 100  # what a context remembers of a whole fleet takes tens of megabytes


@dataclass(frozen=True)
class RootState:
    directory: str
    workspaces: Workspaces
    on_apply: Mapping[str, Answer]  # by workspace

    def change(self, reading: Reading) -> str | None:
        writer, choice = reading.writer, self.on_apply[reading.workspace].choice
        if writer is None or choice is None:
            return None
        if not writer.may_be(choice.demand.tool):
            return OTHER_ENGINE
        if choice.version is None:
            return None
        if writer.has_number(choice.version):
            return SAME
        return UPGRADE if writer.version < choice.version else DOWNGRADE


def compare(
    context: Context, roots: list[str], *, remote: bool, progress: Progress | None = None
) -> list[RootState]:
    applying = context.fresh(["apply"])
    usual = {root: ask(Question(applying, None, root)) for root in roots}
    running = {root: each.choice.version if each.choice else None for root, each in usual.items()}
    found = []
    for root, states in read_states(context, running, remote=remote, progress=progress).items():
        answers = {each.workspace: usual[root] for each in (states.selected, *states.readings)}
        for each in states.readings:  # a local state may choose its own version
            if not each.is_remote and each.workspace != states.selected.workspace:
                environ = {**context.world.environ, "TF_WORKSPACE": each.workspace}
                there = Context(World(environ, ["apply"]), context.store.root, context.shims)
                answers[each.workspace] = ask(Question(there, None, root))
        found.append(RootState(root, states, answers))
    return found


def read_states(
    context: Context, roots: Running, *, remote: bool, progress: Progress | None = None
) -> dict[str, Workspaces]:
    """A failure is in its reading. Without `remote`, no socket is opened."""
    found = {root.directory: _read_local(root) for root in _one_by_one(context, roots)}
    waiting = {r: v for r, v in roots.items() if found[r].selected.condition == writers.NOT_READ}
    if not (remote and waiting):
        return found
    from tenv.backends.reader import Reader

    selected = {root: found[root].selected.workspace for root in waiting}
    pool = ThreadPoolExecutor(_READS_AT_ONCE)
    try:
        reads = _RemoteReads(context, Reader(context.world), pool, waiting)
        return found | reads.of(selected, progress or (lambda done, total: None))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class KnownStates:
    """Reads each root's once. `context` is the user's, with its credentials.

    Remote state is read at and below the `remote` directories, inside `counting`.
    """

    def __init__(
        self,
        context: Context,
        remote: Collection[str] = (),
        counting: Callable[[], AbstractContextManager[Progress | None]] = nullcontext,
    ) -> None:
        self.remote = set(remote)
        self._context = context
        self._counting = counting
        self._found: dict[str, Workspaces] = {}

    def of(self, roots: Running) -> dict[str, Workspaces]:
        new = {root: version for root, version in roots.items() if root not in self._found}
        if asked := self._within_remote(new):
            with self._counting() as progress:
                self._found |= read_states(self._context, asked, remote=True, progress=progress)
        rest = {root: version for root, version in new.items() if root not in asked}
        self._found |= read_states(self._context, rest, remote=False)
        return {root: self._found[root] for root in roots}

    def unprotected(self, roots: Running) -> list[str]:
        """Those that may have a state which a shim would not copy, as it does a local one."""
        self.of(self._within_remote(roots))
        return [
            root.directory
            for root in _one_by_one(self._context, roots)
            if _is_unprotected(root, self._found.get(root.directory) or _read_local(root))
        ]

    def _within_remote(self, roots: Running) -> Running:
        return {r: v for r, v in roots.items() if not self.remote.isdisjoint(tree.upwards(r))}


def _is_unprotected(root: Root, states: Workspaces) -> bool:
    if states.in_use or states.selected.is_remote:
        return any(each.backend != LOCAL for each in states.in_use)
    return bool(orchestrators_of(root))  # which may bring a backend that is not in sight


def _one_by_one(context: Context, directories: Iterable[str]) -> Iterator[Root]:
    for number, directory in enumerate(directories):
        if number % _ROOTS_REMEMBERED == 0:
            context = context.fresh()
        yield Root(context, directory)


def warn_of_unlisted(notes: Notes, states: Mapping[str, Workspaces]) -> None:
    """By the roots' names. Where the selected one cannot be read either, that says it all."""
    by_backend: dict[str, dict[str, TenvError]] = defaultdict(dict)
    for root, each in states.items():
        if each.unlisted and not each.selected.error:
            by_backend[each.selected.backend][root] = each.unlisted
    for errors in by_backend.values():
        notes.warn(
            f"only the selected workspace of {listed(errors)} is read, "
            f"since the others cannot be listed: {errors[min(errors)].problem}"
        )


def _read_local(root: Root) -> Workspaces:
    selected = root.states.read()
    if selected.is_remote:
        return Workspaces(selected, (selected,))
    try:
        names = root.states.workspaces()
    except TenvError as error:
        return Workspaces(selected, (selected,), error)
    own = selected.workspace
    readings = (selected if name == own else root.states.read(workspace=name) for name in names)
    return Workspaces.of(selected, readings)


@dataclass(frozen=True)
class _RemoteReads:
    """A World is not safe for threads, so each request has its own."""

    context: Context
    reader: Reader
    pool: ThreadPoolExecutor
    running: Running

    def of(self, selected: Mapping[str, str], report: Progress) -> dict[str, Workspaces]:
        """`selected` is each root's workspace."""
        report(0, len(selected))
        listings = {self.pool.submit(self._list, root): root for root in selected}
        names: dict[str, list[str] | TenvError] = {}
        reads: dict[str, dict[str, Future[Reading]]] = {}
        for listing in as_completed(listings):
            root = listings[listing]
            names[root] = found = listing.result()
            wanted = {selected[root], *(found if isinstance(found, list) else ())}
            reads[root] = {name: self.pool.submit(self._read, root, name) for name in wanted}
        states = {}
        for done, (root, futures) in enumerate(reads.items(), 1):
            own, found = futures[selected[root]].result(), names[root]
            if isinstance(found, TenvError):
                states[root] = Workspaces(own, (own,), found)
            else:
                states[root] = Workspaces.of(own, (futures[name].result() for name in found))
            report(done, len(selected))
        return states

    def _list(self, root: str) -> list[str] | TenvError:
        states = Root(self.context.fresh([]), root).states
        try:
            return states.workspaces(self.reader.workspaces, self.running[root])
        except TenvError as error:
            return error

    def _read(self, root: str, workspace: str) -> Reading:
        states = Root(self.context.fresh([]), root).states
        return states.read(self.reader.read, version=self.running[root], workspace=workspace)
