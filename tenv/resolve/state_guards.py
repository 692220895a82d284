"""The guards of a command that writes state. Each compares what runs with what ran before."""

from __future__ import annotations

import os

from tenv import settings
from tenv.errors import TenvError
from tenv.messages import shell_word
from tenv.project import config, lockfile
from tenv.project.state import writers
from tenv.project.state.writers import Writer
from tenv.resolve import demand as sources
from tenv.resolve import engine, inference, versions
from tenv.resolve.demand import Choice, Demand
from tenv.resolve.inputs import states, units
from tenv.resolve.question import Backup, Call
from tenv.tools import OPENTOFU, Tool
from tenv.version import Version

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from tenv.resolve.guards import Warnings

_WAY_PAST = "TENV_IGNORE_STATE_GUARD"
_UNASKED = (sources.NEWEST, sources.CONSTRAINTS, sources.STATE, sources.PLAN)


def plan_maker(call: Call, choice: Choice) -> None:
    """The engines compare only the number, so one would apply the other's plan."""
    maker = states.plan_maker(call.context.world, call.directory)
    if maker is None or _is_same(maker, choice):
        return
    with_maker = _run_with(call, maker, f"apply {shell_word(maker.origin.name)}")
    raise TenvError(
        f"`apply` is refused, since {maker} made the plan {maker.origin}, "
        f"but {_running(choice)} would run",
        f"make the plan again, or {with_maker}",
    )


def unasked_change(call: Call, choice: Choice) -> None:
    """Local state moves to another minor or engine only where somebody chose that."""
    writer, tool = _local_writer(call), call.tool
    if writer is None or _is_asked_for(choice):
        return
    problem = f"{_refused(call)}, since {writer} wrote {writer.origin}, and nothing asks for"
    if writer.engine and writer.engine is not tool:
        if not _is_chosen_engine(call):
            raise TenvError(
                f"{problem} {tool}",
                f"{_run_instead(call, writer.engine)}, "
                f"or if you mean to change engine, {_pin(call, tool, choice.version)}",
            )
    elif _is_displaced_by_plan(choice.demand) and not _is_same_minor(writer, choice):
        raise TenvError(
            f"{problem} {tool} {choice.version}, which made the plan",
            f"run `tenv {tool.command} install {writer.version}` and make the plan again, "
            f"or {_pin(call, tool, choice.version)}",
        )


def borrowed_change(call: Call, choice: Choice) -> None:
    """The lock's version was chosen for other roots, and not for this state."""
    writer = _local_writer(call)
    if writer is None or not choice.demand.borrowed_as:
        return
    if writer.engine not in (None, call.tool) or not _is_same_minor(writer, choice):
        raise TenvError(
            f"{_refused(call)}, since {writer} wrote {writer.origin}, "
            f"and {_running(choice)} would run",
            "run `tenv lock` to lock the writer for this directory, or pin a version in it",
        )


def state_guard(call: Call, choice: Choice) -> list[str]:
    world = call.context.world
    is_on, origin = config.config_for(world, call.directory).state_guard or (False, None)
    if not is_on or settings.switch(world, _WAY_PAST):
        return []
    refused = f"{_refused(call)} by state_guard at {origin}"
    way_past = f"set {_WAY_PAST}=true"
    reading = states.read(world, call.directory, call.read_remote, call.tool)
    if reading.condition == writers.ERROR and (error := reading.error):
        raise TenvError(f"{refused}: {error.problem}", f"{error.next_step}, or {way_past}")
    others = states.other_writers(world, call.directory, call.tool)
    for writer in filter(None, [reading.writer, *others]):
        if objection := _objection(call, choice, writer):
            problem, next_step = objection
            raise TenvError(
                f"{refused}: {writer} wrote {writer.origin}, and {_running(choice)} {problem}",
                f"{next_step}, or {way_past} to go on regardless",
            )
    notice = {
        writers.UNSUPPORTED: f"does not check this state, since {reading.error}",
        writers.NOT_READ: f"will first read the state from the {reading.backend} backend",
        writers.ENCRYPTED: "does not check this state, since it is encrypted",
        writers.DAMAGED: "does not check this state, since it names no version",
    }.get(reading.condition)
    return [f"state_guard {notice}"] if notice else []


def announcement(call: Call, choice: Choice) -> list[str]:
    return [
        f"{writer} wrote {writer.origin}, and {_running(choice)} will now write it; "
        f"the old state is kept as {os.path.basename(_backup(writer).copy)}"
        for writer in _overwritten(call, choice)
    ]


def backups(call: Call, choice: Choice) -> tuple[Backup, ...]:
    return tuple(map(_backup, _overwritten(call, choice)))


def _overwritten(call: Call, choice: Choice) -> list[Writer]:
    """The writers of the local states that another binary is about to write."""
    world = call.context.world
    found = [_local_writer(call), *states.other_writers(world, call.directory, call.tool)]
    changed = [writer for writer in found if writer and not _is_same(writer, choice)]
    if changed:
        world.repeatable = False  # the native launcher makes no copy
    return changed


def _backup(writer: Writer) -> Backup:
    state = writer.origin.name
    first = copy = f"{state}.{writer.version}.backup"
    number = 1
    while os.path.lexists(copy) and not _is_copy_of(copy, state):
        number += 1
        copy = f"{first}.{number}"
    return Backup(state, copy)


def _is_copy_of(copy: str, state: str) -> bool:
    """Of the state as it is now: a copy is given its state's time."""
    first, second = os.lstat(copy), os.stat(state)
    return (first.st_size, first.st_mtime_ns) == (second.st_size, second.st_mtime_ns)


def _objection(call: Call, choice: Choice, writer: Writer) -> tuple[str, str] | None:
    """What state_guard has against the choice, and the next step."""
    tool, version = writer.engine or call.tool, choice.version
    return_to = f"bring this branch up to date, or {_run_with(call, writer, 'ARGS')}"
    if tool is not call.tool and tool is OPENTOFU:
        return "would take it back", return_to
    if version is None:
        return "has a version that tenv does not know", return_to
    if tool is call.tool and version < writer.version:
        return "is older", return_to
    if (tool is call.tool and _is_same_minor(writer, choice)) or _is_pinned_exactly(call, choice):
        return None
    return "is a change that no exact pin or lock entry chose", _pin(call, call.tool, version)


def _is_pinned_exactly(call: Call, choice: Choice) -> bool:
    """A variable or `exec` that repeats the project's own word counts."""
    context, tool, directory = call.context, call.tool, call.directory
    if choice.version in lockfile.entries_for(context.world, tool, directory):
        return True
    for source, pin in versions.requests(context, tool, directory):
        if source == sources.PIN:
            return pin.request().exact == choice.version
    return False


def _is_asked_for(choice: Choice) -> bool:
    """Whether a variable, pin, lock, default or `exec` stands behind the version."""
    demand = choice.demand
    if demand.source == sources.PLAN and demand.otherwise and choice.version:
        return demand.otherwise.source not in _UNASKED and demand.otherwise.admits(choice.version)
    return demand.source not in _UNASKED


def _is_displaced_by_plan(demand: Demand) -> bool:
    """Whether the state's writer, or a default, would run but for a plan."""
    before = demand.otherwise if demand.source == sources.PLAN else None
    return bool(before and before.source not in (sources.NEWEST, sources.CONSTRAINTS))


def _local_writer(call: Call) -> Writer | None:
    return states.local_writer(call.context.world, call.directory, call.tool)


def _is_chosen_engine(call: Call) -> bool:
    default = inference.default_engine(call.context)
    is_default = default and default[0] is call.tool
    return bool(is_default or engine.declared(call.context, call.directory))


def _is_same(writer: Writer, choice: Choice) -> bool:
    """As far as can be told: the system's binary has no version that tenv knows."""
    is_system = choice.demand.request.is_system
    return writer.engine in (None, choice.demand.tool) and (
        is_system or choice.version == writer.version
    )


def _is_same_minor(writer: Writer, choice: Choice) -> bool:
    return bool(choice.version and choice.version.numbers[:2] == writer.version.numbers[:2])


def _refused(call: Call) -> str:
    return f"`{call.command and call.command.name}` is refused"


def _run_instead(call: Call, other: Tool) -> str:
    if units.is_under_terragrunt(call.context.world):
        return f"set TENV_ENGINE={other.name}"
    return f"run `{other.name}` instead"


def _running(choice: Choice) -> str:
    demand = choice.demand
    return f"{demand.tool} {choice.version or demand.wanted} ({demand.reason})"


def _run_with(call: Call, writer: Writer, arguments: str) -> str:
    tool = writer.engine or call.tool
    if units.is_under_terragrunt(call.context.world):
        return _pin(call, tool, writer.version)
    prefix = "" if tool is call.tool else f"TENV_ENGINE={tool.name} "
    return f"run `{call.cd}{prefix}tenv {tool.command} exec {writer.version} -- {arguments}`"


def _pin(call: Call, tool: Tool, version: Version | None) -> str:
    return f"pin {tool} {version} with `{call.cd}tenv {tool.command} use -w {version}`"


# They come after the guards of every call, so the binary is installed.
OF_CHOICES: Sequence[Callable[[Call, Choice], Warnings]] = (
    plan_maker,
    state_guard,
    unasked_change,
    borrowed_change,
    announcement,
)
