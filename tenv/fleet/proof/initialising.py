"""Giving a root's copy what `init` gave the real one: its backend, its state and its providers."""

from __future__ import annotations

import glob
import os
import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress

from tenv import files
from tenv.errors import TenvError
from tenv.fleet import configuration
from tenv.fleet.proof import recorded_backend, settings
from tenv.fleet.proof.runner import Finished, Runner
from tenv.fleet.proof.scratch import Scratch
from tenv.formats.text import as_utf8
from tenv.project import provider_lock, tree
from tenv.project.provider_lock import Provider
from tenv.project.state import backend
from tenv.resolve.context import Context
from tenv.resolve.inputs import units
from tenv.resolve.root import Root
from tenv.tools import OPENTOFU
from tenv.world import World

_FLAGS = ("-input=false", "-no-color")


class Initialiser:
    """`original` is the user's context, which sees the real repository."""

    def __init__(self, original: Context, scratch: Scratch, runner: Runner) -> None:
        self._original = original
        self._scratch = scratch
        self._runner = runner
        self._with_state: set[str] = set()

    def prepare(self, root: Root, *, keeps_providers: bool) -> Callable[[str], None]:
        """Raises where the root cannot be planned. Returns the way to another workspace.

        That takes another `init`, since each state may name providers of its own.
        """
        self._prepare_dependencies(root, {root.directory})
        locked = World().read(self._scratch.path_of(configuration.provider_lock_of(root)))
        before = _providers_in(locked)

        def check(tries: list[Finished]) -> None:
            if tries[-1].status:
                raise _failure(tries, before)
            if keeps_providers:
                _refuse_moved(before, self._installed(root))

        def switch(workspace: str) -> None:
            if locked:  # `init` drops the entries that it did not need
                own = os.path.join(self._scratch.path_of(root.directory), tree.PROVIDER_LOCK)
                files.replace(own, locked, durable=False)
            check([self._run(root, [], workspace)])

        check(self._init(root))
        return switch

    def free_space(self, root: Root) -> None:
        """Providers are large, and a fleet has many roots."""
        if self._scratch.holds(root.directory) and root.directory not in self._with_state:
            for name in (recorded_backend.DATA, units.CACHE):
                path = os.path.join(self._scratch.path_of(root.directory), name)
                shutil.rmtree(path, ignore_errors=True)

    def _installed(self, root: Root) -> list[Provider]:
        """By the provider lock where the engine ran."""
        copy = self._scratch.path_of(root.directory)
        places = [copy]
        for directory, names, _ in os.walk(os.path.join(copy, units.CACHE)):
            if recorded_backend.DATA in names:
                places.append(directory)
                names.clear()
        return _providers_in(World().read(os.path.join(places[-1], tree.PROVIDER_LOCK)))

    def _prepare_dependencies(self, root: Root, seen: set[str]) -> None:
        """Terragrunt reads their outputs, for which it needs their engines and their state."""
        for directory in root.unit.dependencies() if root.unit else ():
            if directory not in seen and units.unit_file(root.world, directory):
                seen.add(directory)
                other = Root(self._original, directory)
                self._prepare_dependencies(other, seen)
                self._runner.choices(directory)
                if directory not in self._with_state and _cached_states(other):
                    self._init(other)

    def _init(self, root: Root) -> list[Finished]:
        """Each try, up to the first that worked."""
        own, copy = settings.of(root).init_args, self._scratch.path_of(root.directory)
        attempts: Iterable[list[str]] = [[]]
        given = " ".join([*own, root.world.variable("TF_CLI_ARGS_init")])
        if not (root.unit or "-backend-config" in given):
            evaluates = self._runner.evaluates_early(root.directory)
            attempts = recorded_backend.attempts(root, copy, evaluates=evaluates)
        tries = []
        for arguments in attempts:
            tries.append(self._run(root, arguments, selected_workspace(root)))
            if not tries[-1].status:
                break
        for state in _cached_states(root):
            _copy_into_cache(state, copy)
            self._with_state.add(root.directory)
        return tries

    def _run(self, root: Root, arguments: list[str], workspace: str) -> Finished:
        arguments = ["init", *arguments, *settings.of(root).init_args, *_FLAGS]
        return self._runner.run(root.directory, arguments, workspace)


def selected_workspace(root: Root) -> str:
    """Empty for the default, which a unit's own hooks may want to leave."""
    with suppress(TenvError):
        name = root.states.locate(OPENTOFU).workspace
        return "" if name == backend.DEFAULT_WORKSPACE else name
    return ""


def _providers_in(data: bytes | None) -> list[Provider]:
    return provider_lock.providers_in(as_utf8(data or b""))


def _failure(tries: list[Finished], locked: list[Provider]) -> TenvError:
    errors = b"".join(each.logged.partition(b"Error")[2] for each in tries)
    words = set(re.findall(r"[\w.-]+(?:/[\w-]+)+", errors.decode(errors="replace")))
    lost = {f"{e.name} {e.version}": None for e in locked if {e.name, e.address} & words}
    if lost:
        problem = f"`init` could not get the provider {', '.join(lost)}"
        return TenvError(problem, "first move to a version that both engines can get")
    return TenvError(f"`init` failed{tries[-1].cause}")


def _refuse_moved(before: list[Provider], after: list[Provider]) -> None:
    for each in after:
        locked = [old.version for old in before if old.name == each.name]
        if locked and each.version not in locked:
            raise TenvError(
                f"`init` would take the provider {each.address} from {locked[0]} to {each.version}",
                f"hold it at {locked[0]} in required_providers",
            )


def _cached_states(root: Root) -> list[str]:
    """A unit without a backend keeps its state in Terragrunt's cache, which is not copied."""
    try:
        places = [root.states.locate(OPENTOFU, name) for name in root.states.workspaces()]
    except TenvError:
        return []
    cache = os.path.join(root.directory, units.CACHE)
    paths = (os.path.normpath(each.path) for each in places if each.path)
    return [path for path in paths if tree.is_within(path, cache) and os.path.isfile(path)]


def _copy_into_cache(state: str, unit: str) -> None:
    """The two directories below the cache are digests of paths, so they differ in the copy."""
    inner = state.rpartition(os.sep + units.CACHE + os.sep)[2].split(os.sep)[2:]
    for directory in glob.glob(os.path.join(glob.escape(unit), units.CACHE, "*", "*")):
        path = os.path.join(directory, *inner)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        shutil.copy(state, path)
