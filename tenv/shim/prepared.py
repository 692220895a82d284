"""Saving the decisions that usually come next, so that those calls start no Python."""

from __future__ import annotations

import io
import os
import time

from tenv import messages, settings
from tenv.errors import NeedsFullProgram, TenvError
from tenv.resolve.context import Context
from tenv.resolve.inputs import units
from tenv.resolve.question import Question
from tenv.shim import saved
from tenv.shim.launch import launch_for
from tenv.shim.process import Start
from tenv.store.layout import Shims
from tenv.tools import TERRAGRUNT, Tool
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import NoReturn

_COMMANDS = ("init", "validate", "plan")
_LONGEST_WAIT_NS = 100_000_000
_SLOTS = 4096


def prepare(context: Context, tools: Iterable[Tool]) -> None:
    """For the working directory. It says nothing, and a failure only costs speed."""
    import itertools
    from contextlib import redirect_stderr, suppress

    by_shim: dict[str, Tool | None] = {}
    for tool in tools:
        if tool.is_engine:
            by_shim["tf"] = None
        if tool.is_engine or tool is TERRAGRUNT:
            by_shim[tool.name] = tool
    with suppress(TenvError), redirect_stderr(io.StringIO()):
        if context.shims.settings(World()).get("launcher") != "native":
            return
        # A decision holds its messages as the shim would print them, whatever our own flags say.
        previous = messages.set_threshold(settings.log_level(context.world))
        for (name, called), command in itertools.product(by_shim.items(), _COMMANDS):
            with suppress(TenvError, OSError):
                _prepare(os.path.realpath(context.shims.path(name)), called, command)
        messages.set_threshold(previous)


def prepare_plan(dispatcher: str) -> None:
    """In a unit's new cache, `plan` follows `init`. To decide it now costs a tenth of a start."""
    try:
        _save(dispatcher, None, "plan")
    except (TenvError, OSError, NeedsFullProgram):
        return


def _prepare(shim: str, tool: Tool | None, command: str) -> None:
    started = time.time_ns()
    wait = _save(shim, tool, command) - started
    if 0 < wait < _LONGEST_WAIT_NS:  # the install has only just written a receipt
        time.sleep(wait / 1e9)
        _save(shim, tool, command)


def _save(shim: str, tool: Tool | None, command: str) -> int:
    """Returns the time from which the files that it read can be trusted."""
    world = World(os.environ, [command])
    settings.log_level(world)  # for the record
    context = Context(world, shims=Shims.around(shim))
    question = Question(context, tool, has_command=True, is_dispatched=units.is_dispatcher(shim))
    launch = launch_for(question, _refuse_to_install)
    slot = _slot(world, shim, command)
    if slot and saved.is_wanted(world):
        now = time.time()
        use = saved.coming_use(launch.program, now) if launch.has_last_use else None
        saved.save(Start(shim, slot, "", "", [command]), launch, use, now)
    return world.settled_ns


def _refuse_to_install(*_: object) -> NoReturn:
    raise TenvError("the shim would look for a newer version")


def _slot(world: World, shim: str, command: str) -> str:
    """As `find_slot` in shims/launcher.c."""
    cache = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(cache):
        cache = os.path.join(os.environ.get("HOME", ""), ".cache")
    digest = 2166136261  # FNV-1a
    for byte in os.fsencode(f"{shim}\0{world.working_directory()}\0{command}\0"):
        digest = (digest ^ byte) * 16777619 & 0xFFFFFFFF
    name = f"{(digest ^ digest >> 16) % _SLOTS:03x}"
    return os.path.join(cache, "tenv", "decisions", name) if os.path.isabs(cache) else ""
