"""Running the plans of each root that would move."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field

from tenv import messages
from tenv.errors import TenvError, explained
from tenv.fleet.planning.rewriting.change import Change
from tenv.fleet.planning.step import Step
from tenv.fleet.proof import settings, temporary
from tenv.fleet.proof.initialising import Initialiser, selected_workspace
from tenv.fleet.proof.runner import Finished, Runner
from tenv.fleet.proof.scratch import Scratch
from tenv.fleet.roots.references import text_of
from tenv.install.installer import Installer
from tenv.project import tree
from tenv.project.state.backend import DEFAULT_WORKSPACE
from tenv.resolve.inputs import configured
from tenv.resolve.root import Root
from tenv.tools import TERRAGRUNT

# These words appear in JSON output.
EMPTY, CHANGES, FAILED = "empty", "changes", "failed"

# Without a lock on the state, a plan that is cut short leaves nothing behind in the backend.
_FLAGS = ("-detailed-exitcode", "-input=false", "-lock=false", "-no-color")
_VERDICTS = {0: EMPTY, 2: CHANGES}
_RAN_REMOTELY = b"Running plan in "
_ONLY_ONE_WORKSPACE = b"workspaces not supported"
_SETS_WORKSPACE = re.compile(r'^[^#\n]*\bTF_WORKSPACE"?\s*[=:]', re.MULTILINE)


@dataclass
class Result:
    log: str
    every_workspace: bool = False  # or else only the selected one is planned
    workspaces: dict[str, str | None] = field(default_factory=dict)  # each one's verdict, if any
    problem: str = ""  # why a plan did not run, failed, or proves nothing

    @property
    def verdict(self) -> str:
        found = [FAILED] if self.problem else list(self.workspaces.values())
        return next((each for each in (FAILED, CHANGES) if each in found), EMPTY)

    def with_verdict(self, verdict: str | None) -> list[str]:
        return [name for name, its in self.workspaces.items() if its == verdict]


def run_plans(change: Change, installer: Installer) -> dict[str, Result]:
    """By root. A root is left out where no plan could show the effect of its steps."""
    context, project = installer.releases.context, change.inventory.project
    settings.refuse_state_migration(context.world)
    by_root = defaultdict(list)
    for step in change.steps:
        makes_plans = step.tool.is_engine or step.tool is TERRAGRUNT
        if makes_plans and configured.has_configuration(context.world, step.start.directory):
            settings.of(Root(context, step.start.directory))  # so that a fault shows at once
            by_root[step.start.root].append(step)
    if not by_root:
        return {}
    edits = change.edits().pending
    logs = tempfile.mkdtemp(prefix="tenv-plans-")
    results = {}
    with temporary.directory() as directory:
        scratch = Scratch(project, edits, directory)
        runner = Runner(installer, scratch)
        initialiser = Initialiser(context, scratch, runner)
        for number, (name, steps) in enumerate(by_root.items(), 1):
            messages.info(f"planning {name} ({number} of {len(by_root)})")
            root = Root(context, steps[0].start.directory)
            runner.log = os.path.join(logs, f"{number}-{os.path.basename(root.directory)}.log")
            results[name] = _Trial(root, runner).of(steps, initialiser)
    return results


class _Trial:
    def __init__(self, root: Root, runner: Runner) -> None:
        self._root = root
        self._runner = runner
        self._settings = settings.of(root)
        self._selected = selected_workspace(root)

    def of(self, steps: list[Step], initialiser: Initialiser) -> Result:
        result = Result(self._runner.log, self._settings.every_workspace)
        try:
            self._check(steps)
            keeps_providers = any(step.changes_engine for step in steps)
            switch = initialiser.prepare(self._root, keeps_providers=keeps_providers)
            selected, with_state = self._workspaces()
            result.workspaces = dict.fromkeys(with_state)
            wanted = (with_state if result.every_workspace else []) or [selected]
            if wanted != [selected]:
                self._refuse_own_choice_of_workspace()
            for name in sorted(wanted, key=lambda name: name != selected):
                if name != selected:
                    switch(name)
                done = self._plan(name, is_selected=name == selected)
                result.workspaces[name] = _VERDICTS.get(done.status, FAILED)
                if result.workspaces[name] == FAILED and done.cause and not result.problem:
                    result.problem = f"`plan` failed{done.cause}"
        except (TenvError, OSError) as error:
            result.problem = str(explained(error))
            self._runner.note(f"tenv: {result.problem}")
        finally:
            initialiser.free_space(self._root)
        return result

    def _check(self, steps: list[Step]) -> None:
        root = self._root
        chosen = {each.demand.tool: each.version for each in self._runner.choices(root.directory)}
        for step in steps:
            if chosen.get(step.tool) != step.version:
                problem = f"on this machine it would not run {step.tool} {step.version}"
                raise TenvError(problem, "see `tenv why` there")
        if root.world.is_file(os.path.join(root.directory, tree.STACK_FILE)):
            raise TenvError("--plan cannot try a Terragrunt stack", "move it without --plan")

    def _refuse_own_choice_of_workspace(self) -> None:
        """Each plan would then be of that one."""
        unit = self._root.unit
        for path in (unit.path, *unit.included_files) if unit else ():
            if _SETS_WORKSPACE.search(text_of(self._root.world, path)):
                problem = f"{path} sets TF_WORKSPACE, so only that workspace can be planned"
                raise TenvError(problem, "plan it without a [plan] table")

    def _query(self, command: list[str], workspace: str) -> Finished:
        directory = self._root.directory
        variables = self._settings.variables if self._runner.evaluates_early(directory) else []
        return self._runner.run(directory, [*command, *variables], workspace, is_query=True)

    def _workspaces(self) -> tuple[str, list[str]]:
        """The selected one, and those that have state. The engine knows them for any backend."""
        done = self._query(["workspace", "list"], self._selected)
        has_failed = done.status and _ONLY_ONE_WORKSPACE not in done.logged + done.answer
        if has_failed and self._settings.every_workspace:
            raise TenvError("its workspaces cannot be listed")
        text = re.sub(r"\x1b\[[\d;]*m", "", done.answer.decode(errors="replace"))
        listed = [] if done.status else re.findall(r"^([* ]) (\S+)\r?$", text, re.MULTILINE)
        selected = next((name for mark, name in listed if mark == "*"), self._selected)
        selected = selected or DEFAULT_WORKSPACE
        names = [name for _, name in listed]
        return selected, names if names == [selected] else list(filter(self._has_state, names))

    def _has_state(self, workspace: str) -> bool:
        """Unless it is known to have none. `init` and `destroy` leave empty ones."""
        done = self._query(["state", "pull"], workspace)
        try:
            state = json.loads(done.answer.strip() or "{}")
            return bool(done.status or any(map(state.get, ("resources", "outputs", "modules"))))
        except (ValueError, AttributeError):
            return True

    def _plan(self, workspace: str, *, is_selected: bool) -> Finished:
        arguments = ["plan", *self._settings.args_for(workspace), *_FLAGS]
        named = self._selected if is_selected else workspace
        done = self._runner.run(self._root.directory, arguments, named)
        if _RAN_REMOTELY in done.logged:
            problem = "the plan ran remotely, with the workspace's version and not the new one"
            raise TenvError(problem, "move this root without --plan")
        return done
