"""The guards of every call. Their order is at the end."""

from __future__ import annotations

from tenv import settings
from tenv.errors import TenvError
from tenv.messages import shell_word
from tenv.project import lockfile
from tenv.resolve import declarations
from tenv.resolve.reasons import Variable
from tenv.resolve.tables import engines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from tenv.resolve.demand import Choice
    from tenv.resolve.inputs.arguments import Command
    from tenv.resolve.question import Call
    from tenv.resolve.root import Root
    from tenv.world import World

    Warnings = Sequence[str] | None

# Set by Atlantis, Jenkins and Azure Pipelines, which do not always set CI.
_CI_VARIABLES = ("ATLANTIS_TERRAFORM_VERSION", "JENKINS_URL", "JENKINS_HOME", "TF_BUILD")


class ReplacedBinaryError(TenvError):
    """The installed binary is not from a download that the lock names."""


def declared_engine(call: Call) -> None:
    other, command = engines.ruling_out(call.root, call.tool), call.command
    if not (other and command) or command.is_harmless:
        return
    if not (call.names_version and command.only_inspects):
        from tenv.resolve.guards.wrong_engine import refusal

        raise refusal(call.root.world, call.tool, command, other)


def ci_only(call: Call) -> None:
    if call.command:
        check_ci_only(call.root, call.command)


def check_ci_only(root: Root, command: Command) -> None:
    world, setting = root.world, root.settings.ci_only
    if not setting or _is_ci(world) or command.is_harmless:
        return
    listed, origin = setting
    names = [command.name, command.word]
    if command.word == "apply" and command.has_switch("destroy"):
        names.append("destroy")
    name = next((name for name in names if name in listed), None)
    if name and not settings.switch(world, "TENV_IGNORE_CI_ONLY"):
        raise TenvError(
            f"`{name}` is refused outside CI by ci_only at {origin}",
            "run it in your pipeline, or set TENV_IGNORE_CI_ONLY=true to run it here on purpose",
        )


def _is_ci(world: World) -> bool:
    return not settings.is_false(world.variable("CI")) or any(map(world.is_set, _CI_VARIABLES))


def skipped_pins(call: Call, choice: Choice) -> Warnings:
    faults = choice.demand.caveats.skipped_pins
    if faults and _leads_to_a_write(call):
        raise faults[0]
    return [str(fault) for fault in faults]


def _leads_to_a_write(call: Call) -> bool:
    """Also where the tool passes the command on, as in `terragrunt run --all apply`."""
    if call.command:
        return call.writes_state
    world = call.root.world
    return any(world.position_of(word) is not None for word in ("apply", "destroy", "import"))


def allowed_version(call: Call, choice: Choice) -> None:
    demand, tool, version = choice.demand, call.tool, choice.version
    rule = demand.limits.ban_of(version) if version else None
    if rule is None or (choice.binary and call.is_harmless):  # but none is fetched for that
        return
    from tenv.resolve import advice

    # The root to move may be another directory: one that lends its entry, or one below this.
    origin = demand.reason.origin
    place = origin.directory if isinstance(origin, lockfile.Entry) else call.root.directory
    next_step = f"run `tenv upgrade {shell_word(place)} {advice.fix_flags(call.root, demand)}`"
    if isinstance(demand.reason, Variable):
        next_step = f"unset {origin}"
    raise TenvError(
        f"{tool} {version} ({demand.reason}) is ruled out by {rule}",
        f"{next_step}, or use `tenv {tool.command} exec {version} -- ARGS` to run it on purpose",
    )


def certain_version(call: Call, choice: Choice) -> None:
    root, caveats = call.root, choice.demand.caveats
    if not (call.command and caveats.doubt_with_engine and call.writes_state):
        return
    # A Terragrunt that is not ours calls `tofu` without being asked.
    doubt = caveats.doubt if call.names_engine and not root.unit else caveats.doubt_with_engine
    if not doubt:
        return
    from tenv.resolve import advice

    only = f"tenv lock --only {shell_word(root.directory)}"
    only += f" --to {call.tool.name}" if doubt != caveats.doubt_with_engine else ""
    next_step = f"run `tenv lock`, or `{only}` if that leaves it out"
    if not advice.locked_below(root):  # which a pin here would move
        next_step += f", or pin a version with {advice.pinning(root, call.tool, 'VERSION')}"
    raise TenvError(
        f"`{call.command.name}` is refused, since {root.directory} has no entry in tenv.lock "
        f"and {doubt}",
        next_step,
    )


def installed(call: Call, choice: Choice) -> None:
    if not choice.binary:
        raise choice.demand.not_installed(call.root.world.working_directory())


def locked_hash(call: Call, choice: Choice) -> None:
    tool, version = call.tool, choice.version
    hashes = version and call.root.hashes(tool, version)
    if not hashes or not choice.binary:
        return
    from tenv.store import receipt

    if receipt.contradicts(call.root.world, choice.binary, hashes):
        raise ReplacedBinaryError(
            f"the installed {tool} {version} came from a download that tenv.lock does not name",
            "run `tenv sync --locked` to replace it",
        )


def unasked_version(call: Call, choice: Choice) -> Warnings:
    root, tool = call.root, call.tool
    if not (choice.demand.reason.is_unasked and call.writes_state):
        return None
    if len(root.context.store.versions(tool)) < 2 or root.states.local_writer(tool):
        return None  # of a local state, its own guards say more
    from tenv.resolve import advice

    return [
        f"nothing asks for a version of {tool}, so the newest installed, {choice.version}, "
        f"may write this state; pin one with {advice.pinning(root, tool, 'VERSION')}"
    ]


def unread_constraints(call: Call, choice: Choice) -> Warnings:
    unread = choice.demand.caveats.unread
    return unread if unread and _leads_to_a_write(call) else None


def unread_engine(call: Call) -> Warnings:
    """A `terraform_binary` that cannot be evaluated may declare the other engine."""
    try:
        if call.writes_state:
            declarations.unit_binary(call.root, strict=True)
    except declarations.UndecidedEngineError as error:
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
