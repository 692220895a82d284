"""The guards of a command that writes state. Each compares what runs with what ran before."""

from __future__ import annotations

import os

from tenv import settings
from tenv.errors import TenvError
from tenv.messages import shell_word
from tenv.project.state import writers
from tenv.project.state.writers import Reading, Writer
from tenv.resolve import declarations, reasons
from tenv.resolve.demand import Choice, Demand
from tenv.resolve.inputs import units
from tenv.resolve.question import Backup, Call
from tenv.resolve.tables import engines
from tenv.tools import ENGINES, OPENTOFU, Tool
from tenv.version import Version

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from tenv.resolve.guards.every_call import Warnings
    from tenv.resolve.inputs.states import RemoteReader

_SWITCH, _WAY_PAST = "TENV_STATE_GUARD", "TENV_IGNORE_STATE_GUARD"
_OPERATIONS = ("apply", "destroy", "refresh")  # which HCP Terraform may run itself


def plan_maker(call: Call, choice: Choice) -> None:
    """The engines compare only the number, so one would apply the other's plan."""
    maker = call.root.states.plan_maker
    if maker is None or _is_same(maker, choice):
        return
    with_maker = _run_with(call, maker, f"apply {shell_word(maker.origin.name)}")
    raise TenvError(
        f"`apply` is refused, since {maker} made the plan {maker.origin}, "
        f"but {_running(choice)} would run",
        f"make the plan again, or {with_maker}",
    )


def unasked_engine(call: Call, choice: Choice) -> None:
    """Local state goes to the other engine only where somebody chose that engine."""
    writer, tool = _local_writer(call), call.tool
    if not (writer and writer.engine) or writer.engine is tool:
        return
    asking = _behind_any_plan(choice.demand)
    if not ((asking.reason.names_engine and _asks_for(asking, choice)) or _is_chosen_engine(call)):
        raise TenvError(
            f"{_refused(call)}, since {writer} wrote {writer.origin}, and nothing asks for {tool}",
            f"{_run_instead(call, writer.engine)}, "
            f"or if you mean to change engine, {_pin(call, tool, choice.version)}",
        )


def unasked_minor(call: Call, choice: Choice) -> None:
    """A plan may not take local state to another minor than its writer or a default would."""
    writer, tool, asking = _local_writer(call), call.tool, _behind_any_plan(choice.demand)
    if writer is None or not writer.may_be(tool) or writer.can_share_with(choice.version):
        return
    if not (asking.reason.is_open or _asks_for(asking, choice)):
        raise TenvError(
            f"{_refused(call)}, since {writer} wrote {writer.origin}, "
            f"and nothing asks for {tool} {choice.version}, which made the plan",
            f"run `tenv {tool.command} install {writer.version}` and make the plan again, "
            f"or {_pin(call, tool, choice.version)}",
        )


def guessed_change(call: Call, choice: Choice) -> list[str]:
    """What the lock only guessed may not take a state to another minor or engine."""
    root, tool, reason = call.root, call.tool, choice.demand.reason
    is_guess = isinstance(reason, reasons.GuessedByLock)
    if not (is_guess or (root.lock and not reason.names_engine and not _has_declared_engine(call))):
        return []
    is_guarded = bool(_state_guard_by(call))  # which reads the state too, and says what fails
    reading = _reading(call, choice, call.read_remote if is_guarded else call.glance)
    own = reading.writer
    is_either = own and not (own.engine or reading.is_empty or reading.has_layout_of(tool))
    if own and is_either and not _has_declared_engine(call):
        from tenv.resolve.guards import guesses

        raise TenvError(
            f"{_refused(call)}, since nothing shows which engine's {own.version} wrote "
            f"{own.origin}, and {_running(choice)} is only a guess",
            guesses.Ways(root, choice, own, reading).to_name_engine(),
        )
    for writer in _writers(call, reading):
        if not writer.may_be(tool) or (is_guess and not writer.can_share_with(choice.version)):
            from tenv.resolve.guards import guesses

            raise TenvError(
                f"{_refused(call)}, since {writer} wrote {writer.origin}, "
                f"and {_running(choice)} is only a guess",
                guesses.Ways(root, choice, writer, reading).to_keep_or_change(),
            )
    if is_guarded or reading.condition in (writers.FOUND, writers.NONE):
        return []
    if reading.condition == writers.NOT_READ:
        return [f"the state will first be read from the {reading.backend} backend"]
    why = reading.error or reading.problem
    return [f"{_running(choice)} is only a guess, and the state is not checked: {why}"]


def state_guard(call: Call, choice: Choice) -> list[str]:
    setting = _state_guard_by(call)
    if not setting:
        return []
    refused = f"{_refused(call)} by {setting}"
    way_past = f"set {_WAY_PAST}=true"
    reading = _reading(call, choice, call.read_remote)
    if reading.is_failure and (error := reading.error):
        raise TenvError(f"{refused}: {error.problem}", f"{error.next_step}, or {way_past}")
    for writer in _writers(call, reading):
        if objection := _objection(call, choice, writer):
            problem, next_step = objection
            raise TenvError(
                f"{refused}: {writer} wrote {writer.origin}, and {_running(choice)} {problem}",
                f"{next_step}, or {way_past} to go on regardless",
            )
    if reading.condition == writers.NOT_READ:
        return [f"state_guard will first read the state from the {reading.backend} backend"]
    if reading.condition in (writers.FOUND, writers.NONE):
        return []
    return [f"state_guard does not check this state, since {reading.error or reading.problem}"]


def pin_against_entry(call: Call, choice: Choice) -> list[str]:
    """A new pin also moves the locked roots below it. A local state has its own announcement."""
    root, running = call.root, (call.tool, choice.version)
    if not (isinstance(choice.demand.reason, reasons.Pinned) and root.lock) or _local_writer(call):
        return []
    return [
        f"{_running(choice)} will write this state, but {entry} has {engine} {version}; "
        "remove the pin, or run `tenv lock` if it is meant for everyone"
        for engine in ENGINES
        for version, entry in root.entries(engine).items()
        if (engine, version) != running
        if entry.root == root.name_in_lock  # a generated unit cannot have an entry of its own
    ]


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
    found = [_local_writer(call), *call.root.states.other_writers(call.tool)]
    changed = [writer for writer in found if writer and not _is_same(writer, choice)]
    if changed:
        call.root.world.repeatable = False  # the native launcher makes no copy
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


def _state_guard_by(call: Call) -> str:
    """The setting that turns it on, if any."""
    world, (is_on, origin) = call.root.world, call.root.settings.state_guard or (False, None)
    setting = f"state_guard at {origin}" if is_on else ""
    setting = setting or (_SWITCH if settings.switch(world, _SWITCH) else "")
    return setting if setting and not settings.switch(world, _WAY_PAST) else ""


def _reading(call: Call, choice: Choice, reader: RemoteReader | None) -> Reading:
    """Of the state that the binary will write."""
    assert call.command
    if call.command.fills_new_workspace:
        return Reading(writers.NONE)
    reading = call.root.states.read_once(reader, call.tool, choice.version)
    is_elsewhere = reading.runs_remotely and call.command.name in _OPERATIONS
    return Reading(writers.NONE) if is_elsewhere else reading


def _writers(call: Call, reading: Reading) -> list[Writer]:
    """Of all the states that the command writes, or writes from."""
    states = call.root.states
    found = [reading.writer, *reading.others, *states.other_writers(call.tool)]
    return [writer for writer in (*found, states.incoming_writer) if writer]


def _has_declared_engine(call: Call) -> bool:
    declared = engines.declared(call.root)
    return bool(declared and declared.basis == reasons.CHOSEN)


def _objection(call: Call, choice: Choice, writer: Writer) -> tuple[str, str] | None:
    """What state_guard has against the choice, and the next step."""
    tool, version = writer.engine or call.tool, choice.version
    if tool is not call.tool and tool is OPENTOFU:
        problem = "would take it back"
    elif version is None:
        problem = "has a version that tenv does not know"
    elif tool is call.tool and version.core < writer.version.core:
        problem = "is older"
    elif (tool is call.tool and writer.can_share_with(version)) or _is_pinned_exactly(call, choice):
        return None
    else:
        return "is a change that no exact pin or lock entry chose", _pin(call, call.tool, version)
    return problem, f"bring this branch up to date, or {_run_with(call, writer, 'ARGS')}"


def _is_pinned_exactly(call: Call, choice: Choice) -> bool:
    """A variable or `exec` that repeats the project's own word counts."""
    if choice.version in call.root.entries(call.tool):
        return True
    pin = next((pin for pin in call.root.pins(call.tool) if not pin.is_malformed), None)
    return bool(pin and pin.request().exact == choice.version)


def _behind_any_plan(demand: Demand) -> Demand:
    """What would be asked for if no saved plan were given."""
    is_plan = isinstance(demand.reason, reasons.MadePlan)
    return demand.otherwise if is_plan and demand.otherwise else demand


def _asks_for(demand: Demand, choice: Choice) -> bool:
    return demand is choice.demand or bool(choice.version and demand.admits(choice.version))


def _local_writer(call: Call) -> Writer | None:
    return call.root.states.local_writer(call.tool)


def _is_chosen_engine(call: Call) -> bool:
    default = declarations.default_engine(call.root.context)
    return bool((default and default.engine is call.tool) or engines.declared(call.root))


def _is_same(writer: Writer, choice: Choice) -> bool:
    """As far as can be told: the system's binary has no version that tenv knows."""
    is_system = choice.demand.request.is_system
    return writer.may_be(choice.demand.tool) and (is_system or writer.has_number(choice.version))


def _refused(call: Call) -> str:
    return f"`{call.command and call.command.name}` is refused"


def _run_instead(call: Call, other: Tool) -> str:
    if units.is_under_terragrunt(call.root.world):
        return f"set TENV_ENGINE={other.name}"
    return f"run `{other.name}` instead"


def _running(choice: Choice) -> str:
    demand = choice.demand
    return f"{demand.tool} {choice.version or demand.wanted} ({demand.reason})"


def _run_with(call: Call, writer: Writer, arguments: str) -> str:
    from tenv.resolve import advice

    tool = writer.engine or call.tool
    if units.is_under_terragrunt(call.root.world):
        return _pin(call, tool, writer.version)
    prefix = "" if tool is call.tool else f"TENV_ENGINE={tool.name} "
    command = f"{prefix}tenv {tool.command} exec {writer.version} -- {arguments}"
    return f"run `{advice.cd(call.root)}{command}`"


def _pin(call: Call, tool: Tool, version: Version | None) -> str:
    from tenv.resolve import advice

    return f"pin {tool} {version} with {advice.pinning(call.root, tool, version)}"


# They come after the guards of every call, so the binary is installed.
OF_CHOICES: Sequence[Callable[[Call, Choice], Warnings]] = (
    plan_maker,
    guessed_change,
    state_guard,
    unasked_engine,
    unasked_minor,
    pin_against_entry,
    announcement,
)
# For a state that only comes in, as that of `workspace new -state=FILE` does.
OF_INCOMING_STATE: Sequence[Callable[[Call, Choice], Warnings]] = (guessed_change, state_guard)
