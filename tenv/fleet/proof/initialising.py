"""Giving a root's copy what `init` gave the real one: its backend, its state and its providers."""

from __future__ import annotations

import glob
import json
import os
import re
import shutil
from contextlib import suppress

from tenv import files
from tenv.errors import TenvError
from tenv.fleet.proof import settings
from tenv.fleet.proof.runner import Finished, Runner
from tenv.fleet.proof.scratch import Scratch
from tenv.formats.text import as_utf8
from tenv.project import provider_lock, tree
from tenv.project.provider_lock import Provider
from tenv.project.state import backend
from tenv.resolve.context import Context
from tenv.resolve.demand import Choice
from tenv.resolve.inputs import units
from tenv.resolve.root import Root
from tenv.tools import OPENTOFU
from tenv.version import Version
from tenv.world import World

_FLAGS = ("-input=false", "-no-color")
_DATA = ".terraform"
_RECORDED = f"{_DATA}/recorded-backend.json"
_EVALUATING = Version(1, 8)  # OpenTofu takes that file's strings for templates


class Initialiser:
    """`original` is the user's context, which sees the real repository."""

    def __init__(self, original: Context, scratch: Scratch, runner: Runner) -> None:
        self._original = original
        self._scratch = scratch
        self._runner = runner
        self._with_state: set[str] = set()

    def prepare(self, root: Root, *, keeps_providers: bool) -> None:
        """Raises where the root cannot be planned."""
        self._prepare_dependencies(root, {root.directory})
        before = self._providers(root)
        done = self._init(root)
        if done.status:
            errors = done.logged.rpartition(b"Initializing provider")[2].partition(b"Error")[2]
            words = set(re.findall(r"[\w.-]+(?:/[\w-]+)+", errors.decode(errors="replace")))
            lost = {f"{e.name} {e.version}": None for e in before if {e.name, e.address} & words}
            if lost:
                raise TenvError(f"`init` could not get the provider {', '.join(lost)}")
            raise TenvError("`init` failed")
        for each in self._providers(root) if keeps_providers else ():
            locked = [old.version for old in before if old.name == each.name]
            if locked and each.version not in locked:
                raise TenvError(
                    f"`init` would take the provider {each.address} "
                    f"from {locked[0]} to {each.version}"
                )

    def free_space(self, root: Root) -> None:
        """Providers are large, and a fleet has many roots."""
        if self._scratch.holds(root.directory) and root.directory not in self._with_state:
            for name in (_DATA, units.CACHE):
                path = os.path.join(self._scratch.path_of(root.directory), name)
                shutil.rmtree(path, ignore_errors=True)

    def _providers(self, root: Root) -> list[Provider]:
        path = os.path.join(self._scratch.path_of(root.directory), tree.PROVIDER_LOCK)
        return provider_lock.providers_in(as_utf8(World().read(path) or b""))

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

    def _init(self, root: Root) -> Finished:
        own, copy = settings.of(root).init_args, self._scratch.path_of(root.directory)

        def run(*recorded: str) -> Finished:
            arguments = ["init", *recorded, *own, *_FLAGS]
            return self._runner.run(root.directory, arguments, selected_workspace(root))

        is_given = "-backend-config" in " ".join([*own, root.world.variable("TF_CLI_ARGS_init")])
        engine = self._runner.choices(root.directory)[0]
        recorded = [] if is_given or root.unit else _reuse_record(root, copy, engine)
        done = run(*recorded)
        if done.status and recorded:  # the backend's block may have been edited since
            shutil.rmtree(os.path.join(copy, _DATA))
            again = run()
            done = done if again.status else again
        for state in _cached_states(root):
            _copy_into_cache(state, copy)
            self._with_state.add(root.directory)
        return done


def selected_workspace(root: Root) -> str:
    """Empty for the default, which a unit's own hooks may want to leave."""
    with suppress(TenvError):
        name = root.states.locate(OPENTOFU).workspace
        return "" if name == backend.DEFAULT_WORKSPACE else name
    return ""


def _reuse_record(root: Root, copy: str, engine: Choice) -> list[str]:
    """The arguments that repeat what the last `init` was given with -backend-config.

    The record alone will not do: another version or engine takes it for a changed backend.
    """
    try:
        record = backend.record(root.world, root.directory) or b""
        values = json.loads(record)["backend"]
        given = {name: value for name, value in values["config"].items() if value is not None}
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return []
    if values.get("type") == "cloud":  # which takes no -backend-config
        return []
    os.makedirs(os.path.join(copy, _DATA), exist_ok=True)
    files.replace(os.path.join(copy, _DATA, backend.STATE_FILE), record, durable=False)
    text = json.dumps(given, indent=1)  # so that an error quotes one setting, and not the secrets
    if engine.demand.tool is OPENTOFU and (engine.version or _EVALUATING) >= _EVALUATING:
        text = text.replace("${", "$${").replace("%{", "%%{")
    files.replace(os.path.join(copy, _RECORDED), text.encode(), durable=False)
    return ["-reconfigure", f"-backend-config={_RECORDED}"]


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
