"""Running a root's engine, or its Terragrunt, in the copy."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import textwrap
from typing import NamedTuple

from tenv import messages
from tenv.errors import TenvError
from tenv.fleet.proof.scratch import Scratch
from tenv.fleet.survey import survey
from tenv.install.installer import Installer
from tenv.resolve.context import Context
from tenv.resolve.demand import Choice
from tenv.resolve.inputs import units
from tenv.resolve.root import Root
from tenv.tools import OPENTOFU, TERRAGRUNT, TOOLS
from tenv.version import Version
from tenv.world import World

# They would have another binary run, send files out of the copy, or let Terragrunt make a bucket.
_UNSET = (
    *(tool.variable for tool in TOOLS), *units.TF_PATH_VARIABLES, *TERRAGRUNT.directory_variables,
    "TENV_ENGINE", "TF_DATA_DIR", "TG_DOWNLOAD_DIR", "TERRAGRUNT_DOWNLOAD", "TG_NON_INTERACTIVE",
    "TERRAGRUNT_NON_INTERACTIVE", "TG_BACKEND_BOOTSTRAP",
)  # fmt: skip
_WITH_RUN = Version(0, 85)  # later ones pass `workspace` on only through `run`
_EARLY = Version(1, 8)
_LONGEST_CAUSE = 160


class Finished(NamedTuple):
    status: int
    answer: bytes  # to a query
    logged: bytes

    @property
    def cause(self) -> str:
        """The heading of the engine's first error, if any, to follow "failed"."""
        found = re.search(r"\bError: (.+)", self.logged.decode(errors="replace"))
        return f' with "{textwrap.shorten(found[1], _LONGEST_CAUSE)}"' if found else ""


class Runner:
    """Its directories are those of the real repository. All output goes to `log`."""

    def __init__(self, installer: Installer, scratch: Scratch) -> None:
        self.log = os.devnull
        self._installer = installer
        self._scratch = scratch
        original = installer.releases.context
        kept = {k: v for k, v in original.world.environ.items() if k not in _UNSET}
        self._environ = kept | {"TENV_ROOT": original.store.root}
        self._copy = Context(World(self._environ), original.store.root)

    def choices(self, directory: str) -> list[Choice]:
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

    def evaluates_early(self, directory: str) -> bool:
        """Whether its engine takes variables in a backend's settings."""
        engine = self.choices(directory)[0]
        return engine.demand.tool is OPENTOFU and (engine.version or _EARLY) >= _EARLY

    def run(
        self, directory: str, arguments: list[str], workspace: str, *, is_query: bool = False
    ) -> Finished:
        """Through `tenv exec`, so that the guards apply and Terragrunt is told each engine.

        A query's answer may be a state, so it stays out of the log.
        """
        choices = self.choices(directory)
        choice = next((each for each in choices if each.demand.tool is TERRAGRUNT), choices[0])
        tool, copy = choice.demand.tool, self._scratch.path_of(directory)
        environ = self._environ | {"PWD": copy} | ({"TF_WORKSPACE": workspace} if workspace else {})
        if is_query and tool is TERRAGRUNT:
            if choice.version and choice.version < _WITH_RUN:
                environ["TERRAGRUNT_FORWARD_TF_STDOUT"] = "true"
            else:
                arguments = ["run", "--tf-forward-stdout", "--", *arguments]
        command = [tool.command, "exec", str(choice.version or "system"), "--", *arguments]
        self.note(f"$ {f'TF_WORKSPACE={workspace} ' if workspace else ''}tenv {' '.join(command)}")
        with open(self.log, "a+b") as log:
            start = log.tell()
            done = subprocess.run(
                [sys.executable, "-P", "-m", "tenv", *command],
                cwd=copy,
                env=environ,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE if is_query else log,
                stderr=log,
                check=False,
            )
            log.seek(start)
            return Finished(done.returncode, done.stdout or b"", log.read())

    def note(self, line: str) -> None:
        with open(self.log, "ab") as log:
            log.write(os.fsencode(messages.printable(line)) + b"\n")
