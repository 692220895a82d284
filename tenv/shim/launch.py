"""What a shim is about to run."""

from __future__ import annotations

import os

from tenv import limits, messages, settings
from tenv.errors import TenvError, require_libraries
from tenv.resolve import decision as sources
from tenv.resolve import versions
from tenv.resolve.context import Context
from tenv.resolve.decision import Decision
from tenv.tools import ATMOS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Installer = Callable[[Context, Decision], None]


class Launch:
    def __init__(self, context: Context, program: str, decision: Decision | None) -> None:
        self.context = context
        self.program = program
        self.decision = decision  # None for a wrapper that a Terragrunt unit names
        self.variables: dict[str, str] = {}
        self.stderr = ""
        self.is_a_use = True  # for the last-use date and the audit log

    def tell(self, level: int, text: str) -> None:
        self.stderr += messages.line(level, text)


def launch_for(
    context: Context, decision: Decision, installer: Installer | None, *, may_install: bool = True
) -> Launch:
    """Turn a decision into a program, installing it if the user has allowed that."""
    world = context.world
    is_installable = decision.source != sources.NEWEST and not decision.request.is_system
    wants_remote = not decision.binary or (not decision.needed and settings.force_remote(world))
    if may_install and is_installable and wants_remote and settings.auto_install(world):
        require_libraries()
        assert installer
        world.repeatable = False
        installer(context, decision)
    if not decision.binary:
        raise decision.not_installed(world.working_directory())

    launch = Launch(context, decision.binary, decision)
    _check_locked_hash(context, decision)
    for notice in decision.notices:
        launch.tell(messages.INFO, notice)
    launch.tell(messages.DEBUG, f"running {decision.binary} ({decision.reason})")
    if decision.tool is ATMOS and world.variable(ATMOS.variable):
        # Atmos reads this too, and would download anything but its own version.
        launch.variables[ATMOS.variable] = str(decision.version or "")
    for name in (
        () if decision.tool.is_engine else (settings.spelling(world, "TENV_ROOT"), "TENV_AUDIT_LOG")
    ):
        # It calls the engine's shim from other directories, where these must mean the same.
        if (path := world.variable(name)) and not os.path.isabs(path) and path[0] != "~":
            launch.variables[name] = os.path.join(world.working_directory(), path)
    if decision.request.is_system:
        count_depth(launch)
    return launch


def count_depth(launch: Launch) -> None:
    """A program that is not ours may be another manager's shim, which calls us back."""
    depth = len(launch.context.world.variable("_TENV_DEPTH"))
    if depth >= limits.SHIM_DEPTH:
        raise TenvError(
            f"{launch.program} and tenv's shim keep calling each other",
            "take one of them off PATH, or pin a version that tenv installs",
        )
    launch.variables["_TENV_DEPTH"] = "+" * (depth + 1)


def _check_locked_hash(context: Context, decision: Decision) -> None:
    tool, version = decision.tool, decision.version
    hashes = version and versions.locked_hashes(context, tool, version, decision.directory)
    if not hashes or not decision.binary:
        return
    from tenv.store import receipt

    note = receipt.read(context.world, decision.binary)
    if note and note.archive_sha256 and not note.fits(hashes):
        raise TenvError(
            f"the installed {tool} {version} came from a download that tenv.lock does not name",
            "run `tenv sync --locked` to replace it",
        )
