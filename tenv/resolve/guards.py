"""The guards. Each allows a call, returns warnings about it, or raises to refuse it."""

from __future__ import annotations

from tenv import settings
from tenv.errors import TenvError
from tenv.messages import shell_word
from tenv.project import config, lockfile
from tenv.request import Request
from tenv.resolve import demand as sources
from tenv.resolve import engine, versions
from tenv.resolve.demand import Choice, can_hold
from tenv.resolve.inputs.arguments import Command
from tenv.resolve.question import Call
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    Warnings = Sequence[str] | None

# Set by Atlantis, Jenkins and Azure Pipelines, which do not always set CI.
_CI_VARIABLES = ("ATLANTIS_TERRAFORM_VERSION", "JENKINS_URL", "JENKINS_HOME", "TF_BUILD")


class ReplacedBinaryError(TenvError):
    """The installed binary is not from a download that the lock names."""


def declared_engine(call: Call) -> None:
    other = engine.ruling_out(call.context, call.tool, call.directory)
    if other and call.command and not call.command.is_harmless:
        from tenv.resolve.wrong_engine import refusal

        raise refusal(call.context.world, call.tool, call.command, other)


def ci_only(call: Call) -> None:
    if call.command:
        check_ci_only(call.context.world, call.directory, call.command)


def check_ci_only(world: World, directory: str, command: Command) -> None:
    setting = config.config_for(world, directory).ci_only
    if not setting or command.is_harmless:
        return
    listed, origin = setting
    names = [command.name, command.word]
    if command.word == "apply" and command.has_switch("destroy"):
        names.append("destroy")
    name = next((name for name in names if name in listed), None)
    if name and not _is_ci(world) and not settings.switch(world, "TENV_IGNORE_CI_ONLY"):
        raise TenvError(
            f"`{name}` is refused outside CI by ci_only at {origin}",
            "run it in your pipeline, or set TENV_IGNORE_CI_ONLY=true to run it here on purpose",
        )


def _is_ci(world: World) -> bool:
    return not settings.is_false(world.variable("CI")) or any(map(world.is_set, _CI_VARIABLES))


def skipped_pins(call: Call, choice: Choice) -> Warnings:
    faults = choice.demand.skipped_pins
    if faults and _leads_to_a_write(call):
        raise faults[0]
    return [str(fault) for fault in faults]


def _leads_to_a_write(call: Call) -> bool:
    """Also where the tool passes the command on, as in `terragrunt run --all apply`."""
    if call.command:
        return call.writes_state
    world = call.context.world
    return any(world.position_of(word) is not None for word in ("apply", "destroy", "import"))


def allowed_version(call: Call, choice: Choice) -> None:
    demand, tool, version = choice.demand, call.tool, choice.version
    rule = next((rule for rule in demand.policy if version and not rule.allows(version)), None)
    if rule is None:
        return
    from tenv.resolve.inputs.constraints import project_requirements

    # The root to move may be another directory: one that lends its entry, or one below this.
    origin = demand.origin
    root = origin.directory if isinstance(origin, lockfile.Entry) else call.directory
    stated = project_requirements(call.context, tool, call.directory).known
    has_room = can_hold(Request("latest"), [*stated, *demand.policy])
    next_step = f"run `tenv upgrade {shell_word(root)} --fix{'' if has_room else ' --constraints'}`"
    if demand.source == sources.VARIABLE:
        next_step = f"unset {origin}"
    raise TenvError(
        f"{tool} {version} ({demand.reason}) is ruled out by {rule}",
        f"{next_step}, or use `tenv {tool.command} exec {version} -- ARGS` to run it on purpose",
    )


def certain_version(call: Call, choice: Choice) -> None:
    if not (call.command and choice.demand.doubt and call.writes_state):
        return
    from tenv.resolve.unlisted import has_roots_below

    only = f"tenv lock --only {shell_word(call.directory)}"
    next_step = f"run `tenv lock`, or `{only}` if that leaves it out"
    if not has_roots_below(call.context.world, call.directory):  # which a pin here would move
        next_step += f", or pin a version with `{call.cd}tenv {call.tool.command} use -w VERSION`"
    raise TenvError(
        f"`{call.command.name}` is refused, since {call.directory} has no entry in tenv.lock "
        f"and {choice.demand.doubt}",
        next_step,
    )


def installed(call: Call, choice: Choice) -> None:
    if not choice.binary:
        raise choice.demand.not_installed(call.context.world.working_directory())


def locked_hash(call: Call, choice: Choice) -> None:
    tool, version = call.tool, choice.version
    hashes = version and versions.locked_hashes(call.context, tool, version, call.directory)
    if not hashes or not choice.binary:
        return
    from tenv.store import receipt

    if receipt.contradicts(call.context.world, choice.binary, hashes):
        raise ReplacedBinaryError(
            f"the installed {tool} {version} came from a download that tenv.lock does not name",
            "run `tenv sync --locked` to replace it",
        )


def unasked_version(call: Call, choice: Choice) -> Warnings:
    tool = call.tool
    is_unasked = choice.demand.source == sources.NEWEST
    if is_unasked and call.writes_state and len(call.context.store.versions(tool)) > 1:
        from tenv.resolve.inputs.states import local_writer

        if local_writer(call.context.world, call.directory, tool):
            return None  # the state's own guards say more
        return [
            f"nothing asks for a version of {tool}, so the newest installed, {choice.version}, "
            f"may write this state; pin one with `{call.cd}tenv {tool.command} use -w VERSION`"
        ]
    return None


def unread_constraints(call: Call, choice: Choice) -> Warnings:
    demand = choice.demand
    return demand.unread if demand.unread and _leads_to_a_write(call) else None


def unread_engine(call: Call) -> Warnings:
    """A `terraform_binary` that cannot be evaluated may declare the other engine."""
    try:
        if call.writes_state:
            engine.unit_binary(call.context.world, call.directory, strict=True)
    except engine.UndecidedEngineError as error:
        return [error.problem]
    return None


# The first refusal counts. Auto-install runs only where those before `installed` allow the call.
OF_COMMANDS: Sequence[Callable[[Call], Warnings]] = (declared_engine, ci_only, unread_engine)
OF_CHOICES: Sequence[Callable[[Call, Choice], Warnings]] = (
    skipped_pins,
    allowed_version,
    certain_version,
    installed,
    locked_hash,
    unasked_version,
    unread_constraints,
)
