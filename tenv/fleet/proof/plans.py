"""Running the plan of each root that would move."""

from __future__ import annotations

import glob
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tenv import messages
from tenv.errors import TenvError, explained
from tenv.fleet.planning.rewriting.change import Change
from tenv.fleet.planning.step import Step
from tenv.fleet.proof.scratch import Scratch
from tenv.fleet.survey import survey
from tenv.install.installer import Installer
from tenv.project import tree
from tenv.project.state import backend
from tenv.resolve.context import Context
from tenv.resolve.demand import Choice
from tenv.resolve.inputs import configured, states, units
from tenv.resolve.root import Root
from tenv.tools import OPENTOFU, TERRAGRUNT, TOOLS
from tenv.world import World

# These words appear in JSON output.
EMPTY, CHANGES, FAILED = "empty", "changes", "failed"

_INIT = ("init", "-input=false", "-no-color")
# Without a lock on the state, a plan that is cut short leaves nothing behind in the backend.
_PLAN = ("plan", "-detailed-exitcode", "-input=false", "-lock=false", "-no-color")
_HAS_CHANGES = 2
_RAN_REMOTELY = b"Running plan in "

# They would have another binary run, send files out of the copy, or let Terragrunt make a bucket.
_UNSET = (
    *(tool.variable for tool in TOOLS), *units.TF_PATH_VARIABLES, *TERRAGRUNT.directory_variables,
    "TENV_ENGINE", "TF_DATA_DIR", "TG_DOWNLOAD_DIR", "TERRAGRUNT_DOWNLOAD", "TG_NON_INTERACTIVE",
    "TERRAGRUNT_NON_INTERACTIVE", "TG_BACKEND_BOOTSTRAP",
)  # fmt: skip


@dataclass(frozen=True)
class Result:
    verdict: str
    log: str


def run_plans(change: Change, installer: Installer) -> dict[str, Result]:
    """By root. A root is left out where no plan could show the effect of its steps."""
    context, project = installer.releases.context, change.inventory.project
    _refuse_state_migration(context.world)
    by_root = defaultdict(list)
    for step in change.steps:
        makes_plans = step.tool.is_engine or step.tool is TERRAGRUNT
        if makes_plans and configured.has_configuration(context.world, step.start.directory):
            by_root[step.start.root].append(step)
    if not by_root:
        return {}
    edits = change.edits().pending
    logs = tempfile.mkdtemp(prefix="tenv-plans-")
    results = {}
    with _temporary_directory() as directory:
        trial = _Trial(installer, Scratch(project, edits, directory))
        for number, (root, steps) in enumerate(by_root.items(), 1):
            messages.info(f"planning {root} ({number} of {len(by_root)})")
            name = os.path.basename(steps[0].start.directory)
            log = os.path.join(logs, f"{number}-{name}.log")
            results[root] = Result(trial.verdict(steps, log), log)
    return results


class _Trial:
    def __init__(self, installer: Installer, scratch: Scratch) -> None:
        self._installer = installer
        self._scratch = scratch
        self._original = original = installer.releases.context
        kept = {k: v for k, v in original.world.environ.items() if k not in _UNSET}
        self._environ = kept | {"TENV_ROOT": original.store.root}
        self._copy = Context(World(self._environ), original.store.root)
        self._prepared: set[str] = set()
        self._log = os.devnull

    def verdict(self, steps: list[Step], log: str) -> str:
        self._log, directory = log, steps[0].start.directory
        try:
            chosen = {each.demand.tool: each.version for each in self._choices(directory)}
            for step in steps:
                if chosen.get(step.tool) != step.version:
                    problem = f"on this machine {step.start.root} would not run {step.tool} "
                    raise TenvError(f"{problem}{step.version}", "see `tenv why` there")
            return self._plan(directory)
        except (TenvError, OSError) as error:
            self._note(f"tenv: {explained(error)}")
            return FAILED
        finally:
            self._free_space(directory)

    def _free_space(self, directory: str) -> None:
        """Providers are large, and a fleet has many roots."""
        if self._scratch.holds(directory) and directory not in self._prepared:
            for name in (".terraform", units.CACHE):
                path = os.path.join(self._scratch.path_of(directory), name)
                shutil.rmtree(path, ignore_errors=True)

    def _plan(self, directory: str) -> str:
        if self._original.world.is_file(os.path.join(directory, tree.STACK_FILE)):
            raise TenvError("--plan cannot try a Terragrunt stack", "move it without --plan")
        self._prepare_dependencies(directory, {directory})
        if not self._init(directory):
            return FAILED
        status = self._run(directory, _PLAN)
        with open(self._log, "rb") as log:
            if any(_RAN_REMOTELY in line for line in log):
                problem = "the plan ran remotely, with the workspace's version and not the new one"
                raise TenvError(problem, "move this root without --plan")
        return {0: EMPTY, _HAS_CHANGES: CHANGES}.get(status, FAILED)

    def _choices(self, directory: str) -> list[Choice]:
        """What runs there in the copy, installed. Its engine comes first."""
        if not self._scratch.holds(directory):
            problem = f"a plan would write in {directory}, which is not part of the repository"
            raise TenvError(problem, "move this root without --plan")
        found = []
        for use in survey([Root(self._copy, self._scratch.path_of(directory))]):
            if use.error:
                raise use.error
            if use.choice and use.tool and (use.tool.is_engine or use.tool is TERRAGRUNT):
                is_system = use.choice.demand.request.is_system
                found.append(
                    use.choice if is_system else self._installer.provide(use.choice).choice
                )
        return found

    def _prepare_dependencies(self, directory: str, seen: set[str]) -> None:
        """Terragrunt reads their outputs, for which it needs their engines and their state."""
        unit = units.unit_in(self._original.world, directory)
        for other in unit.dependencies() if unit else ():
            if other not in seen and units.unit_file(self._original.world, other):
                seen.add(other)
                self._prepare_dependencies(other, seen)
                self._choices(other)
                if other not in self._prepared and self._cached_state(other):
                    self._init(other)

    def _init(self, directory: str) -> bool:
        """The record of the last `init` holds what was given with -backend-config."""
        world, copy = self._original.world, self._scratch.path_of(directory)
        record, data = backend.record_path(world, directory), os.path.join(copy, ".terraform")
        has_record = world.is_file(record) and not configured.runs_terragrunt(world, directory)
        if has_record:
            os.makedirs(data, exist_ok=True)
            shutil.copy(record, data)
        status = self._run(directory, _INIT)
        if status and has_record:  # another version may not accept it
            shutil.rmtree(data)
            status = self._run(directory, _INIT)
        if state := self._cached_state(directory):
            _copy_into_cache(state, copy)
            self._prepared.add(directory)
        return status == 0

    def _location(self, directory: str) -> states.Location | None:
        try:
            return Root(self._original, directory).states.locate(OPENTOFU)
        except TenvError:
            return None

    def _cached_state(self, directory: str) -> str | None:
        """A unit without a backend keeps its state in Terragrunt's cache, which is not copied."""
        location = self._location(directory)
        path = os.path.normpath(location.path) if location else ""
        is_cached = tree.is_within(path, os.path.join(directory, units.CACHE))
        return path if is_cached and os.path.isfile(path) else None

    def _run(self, directory: str, arguments: tuple[str, ...]) -> int:
        """Through `tenv exec`, so that the guards apply and Terragrunt is told each engine."""
        choices = self._choices(directory)
        choice = next((each for each in choices if each.demand.tool is TERRAGRUNT), choices[0])
        tool, copy = choice.demand.tool, self._scratch.path_of(directory)
        command = [tool.command, "exec", str(choice.version or "system"), "--", *arguments]
        environ = self._environ | {"PWD": copy}
        location = self._location(directory)
        if location and location.workspace != backend.DEFAULT_WORKSPACE:
            environ["TF_WORKSPACE"] = location.workspace
        self._note(f"$ tenv {' '.join(command)}")
        with open(self._log, "ab") as log:
            return subprocess.call(
                [sys.executable, "-P", "-m", "tenv", *command],
                cwd=copy,
                env=environ,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def _note(self, line: str) -> None:
        with open(self._log, "ab") as log:
            log.write(os.fsencode(messages.printable(line)) + b"\n")


def _copy_into_cache(state: str, unit: str) -> None:
    """The two directories below the cache are digests of paths, so they differ in the copy."""
    inner = state.rpartition(os.sep + units.CACHE + os.sep)[2].split(os.sep)[2:]
    for directory in glob.glob(os.path.join(glob.escape(unit), units.CACHE, "*", "*")):
        path = os.path.join(directory, *inner)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        shutil.copy(state, path)


def _refuse_state_migration(world: World) -> None:
    for name in ("TF_CLI_ARGS", "TF_CLI_ARGS_init"):
        if any(flag in world.environ.get(name, "") for flag in ("-migrate-state", "-force-copy")):
            problem = f"nothing was changed, since {name} would have `init` copy state"
            raise TenvError(problem, "unset it for this command")


@contextmanager
def _temporary_directory() -> Iterator[str]:
    """It may hold state and credentials, so Ctrl-C and SIGTERM must not leave it behind."""
    before = {
        number: signal.signal(number, signal.default_int_handler)
        for number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(number) is signal.SIG_DFL
    }
    try:
        with tempfile.TemporaryDirectory(prefix="tenv-copy-", ignore_cleanup_errors=True) as path:
            yield os.path.realpath(path)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
