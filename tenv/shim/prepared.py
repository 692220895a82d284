"""Deciding the calls that usually come next, so that they start no Python.

Each is a whole question to the resolver, in a world that has already read the files.
"""

from __future__ import annotations

import os
import time

from tenv import messages, settings
from tenv.errors import NeedsFullProgram, TenvError
from tenv.resolve.ask import ask
from tenv.resolve.inputs import arguments, directories
from tenv.shim import saved
from tenv.shim.launch import Launch, question_of, wants_install
from tenv.tools import ENGINES, OPENTOFU, TERRAGRUNT
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from tenv.resolve.context import Context
    from tenv.resolve.question import Question
    from tenv.shim.process import Start
    from tenv.tools import Tool

_STARTS = ("version", "fmt", "init")
# The first mostly answers for all. The audit log, for one, tells them apart.
_READERS = ("plan", "validate", "output", "workspace select", "show", "fmt")
JOB = (*_READERS, "init", "apply")  # an answer rests on all that was read before it
FAILURES = (TenvError, OSError, ValueError, NeedsFullProgram)  # which must cost only speed
_LONGEST_WAIT_NS = 100_000_000


def save(start: Start, launch: Launch) -> None:
    """The decision for this call. One that starts a job is saved with the rest of that job."""
    world = launch.context.world
    decision = saved.Decision(start.shim, world)
    decision.add(launch)
    options = [word for word in start.arguments[:1] if word.startswith("-chdir=")]
    word = next(iter(start.arguments[len(options) :]), "")
    if launch.answer.tool in (None, *ENGINES, TERRAGRUNT) and word in _STARTS:
        rest = [each for each in JOB if each != word]
        add_answers(decision, question_of(start.shim, world), rest, options)
    elif not _serves_many(world, launch.answer.tool):
        decision.save(start.slot)
        return
    # In its own slot too, for when a call with other variables has taken the shared one.
    decision.save(saved.slot_of(start.shim, world.working_directory(), [*options, ""]), start.slot)


def _serves_many(world: World, tool: Tool | None) -> bool:
    """Whether the answer just given is that for an engine's other ordinary subcommands too."""
    return tool in (None, *ENGINES) and arguments.is_any_ordinary_command(world)


def add_answers(
    decision: saved.Decision,
    question: Question,
    commands: Iterable[str],
    options: Sequence[str] = (),
) -> None:
    """It says nothing. What would be refused, or needs more than the files, is left to its call."""
    from tenv.project.state.backend import NAMES_A_BACKEND, record_path

    context, world, served = question.context, question.context.world, False
    try:
        record = record_path(world, directories.work_directory(world, OPENTOFU))
        is_new, initialised = not os.path.exists(record), {record: NAMES_A_BACKEND.encode()}
        for command in commands:
            if not world.repeatable or (served and command in _READERS):
                continue
            # `init` may record a remote backend. A write to a local state is not worth preparing.
            is_remote = command == "apply" or (is_new and command not in _STARTS)
            world.suppose([*options, *command.split()], initialised if is_remote else {})
            answer = ask(question)
            if world.argument_is_option(0):  # it must be no flag that the shim serves itself
                world.argument(0)
            if not (answer.refusal or wants_install(context, answer)):
                decision.add(Launch.of(context, answer))
                served = served or _serves_many(world, answer.tool)
    except FAILURES:
        return


def prepare(context: Context, tools: Iterable[Tool]) -> None:
    """After an install, for a job in the working directory. A failure only costs speed."""
    from contextlib import suppress

    names = {tool.name for tool in tools if tool.is_engine or tool is TERRAGRUNT}
    if names - {TERRAGRUNT.name}:
        names.add("tf")
    with suppress(TenvError, OSError):
        if context.shims.settings(World()).get("launcher") != "native":
            return
        # A decision holds its messages as the shim would print them, whatever our own flags say.
        previous = messages.set_threshold(settings.log_level(context.world))
        try:
            for shim in (os.path.realpath(context.shims.path(name)) for name in sorted(names)):
                started = time.time_ns()
                wait = prepare_job(shim, World(), JOB) - started
                if 0 < wait < _LONGEST_WAIT_NS:  # the install has only just written a receipt
                    time.sleep(wait / 1e9)
                    prepare_job(shim, World(), JOB)
        finally:
            messages.set_threshold(previous)


def prepare_job(shim: str, world: World, commands: Iterable[str], word: str = "") -> int:
    """Returns the time from which the files that it read can be trusted."""
    settings.log_level(world)  # for the record
    if saved.is_wanted(world):
        decision = saved.Decision(shim, world)
        add_answers(decision, question_of(shim, world), commands)
        decision.save(saved.slot_of(shim, world.working_directory(), [word]))
    return world.settled_ns
