"""A shim's life: decide, say what must be said, and become the tool."""

from __future__ import annotations

import os
import sys
import time

from tenv import messages, settings
from tenv.errors import NeedsFullProgram, TenvError, explained
from tenv.project import tree
from tenv.resolve.inputs import units
from tenv.shim import prepared, process, saved
from tenv.shim.launch import Launch, hand_over, launch_for, question_of
from tenv.shim.process import Start
from tenv.store import last_use
from tenv.tools import ENGINES, TERRAGRUNT
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    from tenv.resolve.inputs.states import RemoteReader
    from tenv.resolve.question import Question
    from tenv.shim.launch import Installer

FAILURE = 42

_FULL_PROGRAM = (
    "import sys; sys.path.append(sys.argv.pop(1)); from tenv.cli.handover import main; main()"
)


def main(argv: list[str]) -> NoReturn:
    """Called by launchers that older versions wrote, so its signature must not change."""
    if os.path.basename(argv[0]) == "launcher.py":
        run(Start.from_arguments(argv[1:]))
    run(Start.direct(os.path.realpath(argv[0]), argv[1:]))


def run(
    start: Start,
    installer: Installer | None = None,
    read_remote: RemoteReader = hand_over,
    glance: RemoteReader = hand_over,
) -> NoReturn:
    def plan() -> Launch:
        question = _question(start).replace(read_remote=read_remote, glance=glance)
        return launch_for(question, installer)

    carry_out(start, plan)


def carry_out(start: Start, plan: Callable[[], Launch]) -> NoReturn:
    process.die_on_interrupt()
    messages.use_utf8()
    start.restore_locale()
    try:
        _execute(start, plan())
    except NeedsFullProgram:
        library = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        process.become(sys.executable, ["-I", "-c", _FULL_PROGRAM, library, *start.to_arguments()])
    except (TenvError, OSError) as error:
        messages.error(str(explained(error)))
    except Exception as error:
        messages.error(f"unexpected {type(error).__name__}; please report it, with `tenv why -v`")
    sys.exit(_failure_status())


def _failure_status() -> int:
    """Never 0, whatever the variable says. The launchers and the no-Python notice do the same."""
    text = os.environ.get("TENV_FAILURE_STATUS") or str(FAILURE)
    if text in map(str, range(1, 256)):
        return int(text)
    messages.error(f"TENV_FAILURE_STATUS is '{text[:20]}'; set it to a number from 1 to 255")
    return FAILURE


def _question(start: Start) -> Question:
    world = World(os.environ, start.arguments)
    messages.set_threshold(settings.log_level(world))
    question = question_of(start.shim, world)
    if question.tool in (None, *ENGINES, TERRAGRUNT) and world.argument_is_option(0):
        _serve_autocomplete(world, start.shim)
    return question


def _serve_autocomplete(world: World, shim: str) -> None:
    for verb in ("install", "uninstall"):
        if any(world.position_of(f"{dashes}{verb}-autocomplete") == 0 for dashes in ("-", "--")):
            from tenv.shim import autocomplete

            autocomplete.change(tree.home(world), shim, install=verb == "install")
            sys.exit(0)


def _execute(start: Start, launch: Launch) -> NoReturn:
    world, now = launch.context.world, time.time()
    if launch.has_last_use:
        last_use.mark(launch.program, now)
    if launch.audit_log:
        from tenv.shim import audit

        audit.append(launch.audit_log, launch, now)
    captures = settings.captures_output(world)
    is_saved = start.slot and saved.is_wanted(world)
    if is_saved:
        prepared.save(start, launch)
    os.environ.update(launch.variables)
    if is_saved and launch.answer.tool is TERRAGRUNT and units.runs_many_units(world):
        from tenv.shim import prepared_units

        prepared_units.prepare(launch)

    messages.write(launch.stderr)
    for each in launch.answer.backups:
        from tenv.shim import backup

        backup.make(each)
    try:
        if captures:
            from tenv.shim import github_output

            github_output.run(start, launch.program)
        start.restore_signals()
        process.become(launch.program, start.arguments)
    except OSError as error:
        raise TenvError(
            f"cannot run {error.filename or launch.program} ({error.strerror})",
            "if it is damaged or for another platform, uninstall that version and install it again",
        ) from None
