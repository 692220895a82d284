"""Which version runs. docs/versions.md gives the same order in prose."""

from __future__ import annotations

from tenv.errors import TenvError
from tenv.messages import shell_word
from tenv.project import config, lockfile, tree
from tenv.project.pins import Pin, pins_in, read_plain_pin
from tenv.project.text import FileError, Origin
from tenv.request import Request
from tenv.resolve import decision as sources
from tenv.resolve.context import Context
from tenv.resolve.decision import Decision, allowed, can_hold
from tenv.tools import Tool
from tenv.version import Version

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tenv.project.requirements import Requirement


DEFAULT_CONSTRAINT = "the default constraint"


class StaleLockError(FileError):
    """The project no longer accepts the version that is locked."""


class ConflictError(TenvError):
    """Requests and constraints that exclude each other."""

    def __init__(self, problem: str, origin: Origin) -> None:
        super().__init__(problem, "change them so that they agree")
        self.origin = origin


def _variable(context: Context, name: str) -> Pin | None:
    value = context.world.variable(name).strip()
    return Pin(value, Origin(name)) if value else None


def requests(context: Context, tool: Tool, directory: str) -> Iterator[tuple[str, Pin]]:
    """The version variable and the project's pins, strongest first."""
    if pin := _variable(context, tool.variable):
        yield sources.VARIABLE, pin
    for each in tree.project_directories(context.world, directory):
        for pin in context.world.once(pins_in, tool, each):
            yield sources.PIN, pin


def defaults(context: Context, tool: Tool) -> Iterator[Pin]:
    """The user's defaults, strongest first."""
    if not context.personal:
        return
    for each in context.world.once(tree.home_directories):
        yield from context.world.once(pins_in, tool, each)
    if pin := _variable(context, tool.default_version_variable):
        yield pin
    if pin := context.world.once(read_plain_pin, context.store.default_file(tool)):
        yield pin


def default_fits(context: Context, tool: Tool, request: Request, stated: list[Requirement]) -> bool:
    """What a regular expression can match is known only by trying it."""
    matching = request.filter(context.store.versions(tool)) if request.pattern else []
    return bool(allowed(request, stated, matching)) if matching else can_hold(request, stated)


def default_constraint(context: Context, tool: Tool) -> list[Requirement]:
    from tenv.project.requirements import Requirement

    pin = _variable(context, tool.default_constraint_variable) or context.world.once(
        read_plain_pin, context.store.constraint_file(tool)
    )
    if pin and pin.fault and pin.text:
        raise pin.fault
    return [Requirement(DEFAULT_CONSTRAINT, pin.text, pin.origin)] if pin and pin.text else []


def _stated_requirements(context: Context, decision: Decision) -> list[Requirement]:
    from tenv.resolve.constraints import project_requirements

    found = project_requirements(context, decision.tool, decision.directory)
    decision.notices += found.unknown
    return found.known


def resolve(context: Context, tool: Tool, directory: str, *, use_lock: bool = True) -> Decision:
    """Decide for a directory that `tree.place` or `tree.current` gave."""
    world = context.world
    decision = Decision(tool, directory)
    decision.notices += config.config_for(world, directory).notices
    if tool.is_engine and tool.name not in world.once(context.shims.chosen):
        decision.asked_by(sources.SETUP, Request("system"), None)
        return settle(context, decision)

    entries = lockfile.entries_for(world, tool, directory) if use_lock else {}
    for source, pin in requests(context, tool, directory):
        decision.asked_by(source, pin.request(), pin.origin)
        break
    if decision.source == sources.VARIABLE:
        for locked, entry in entries.items():
            _check_variable_against_lock(decision, locked, entry)
    if decision.request.exact or decision.request.is_system:
        return settle(context, decision)

    stated = _stated_requirements(context, decision)
    if entries:
        _follow_lock(decision, stated, entries)
        return settle(context, decision)

    if decision.source == sources.NEWEST:
        for pin in defaults(context, tool):
            if default_fits(context, tool, pin.request(), stated):
                decision.asked_by(sources.DEFAULT, pin.request(), pin.origin)
                break
    if not (decision.request.exact or decision.request.is_system):
        _narrow(decision, stated + default_constraint(context, tool))
    return settle(context, decision)


def resolve_typed(context: Context, tool: Tool, directory: str, text: str) -> Decision:
    """Decide for a request on the command line, which is taken as typed."""
    decision = Decision(tool, directory)
    decision.asked_by(sources.ARGUMENT, Request(text), None)
    if decision.request.reads_project:
        stated = _stated_requirements(context, decision)
        _narrow(decision, stated + default_constraint(context, tool))
    return settle(context, decision)


def resolve_either(context: Context, tool: Tool, directory: str, text: str | None) -> Decision:
    """For a request where one is given, and otherwise for the directory."""
    if text is None:
        return resolve(context, tool, directory)
    return resolve_typed(context, tool, directory, text)


def _check_variable_against_lock(decision: Decision, locked: Version, origin: Origin) -> None:
    request, tool = decision.request, decision.tool
    if request.is_system or not request.filter([locked]):
        raise TenvError(
            f"{tool.variable} asks for {request}, but {origin} locks {tool} {locked}",
            f"unset it, or run `tenv {tool.command} exec {shell_word(str(request))} -- ARGS` "
            "to use that version on purpose",
        )


def _follow_lock(
    decision: Decision, stated: list[Requirement], entries: dict[Version, lockfile.Entry]
) -> None:
    (locked, origin), *others = sorted(entries.items())
    if others:
        tool, (newest, other) = decision.tool, others[-1]
        raise TenvError(
            f"the roots below here lock {tool} {locked} ({origin}) and {newest} ({other})",
            f"run it in one of them, agree on one with `tenv upgrade --to {tool.name}@{newest}`, "
            f"or choose with `tenv {tool.command} exec VERSION -- ARGS`",
        )
    decision.requirements = stated
    if not decision.admits(locked):
        objections = (str(each) for each in stated if not each.allows(locked))
        objection = next(objections, f"'{decision.request}' at {decision.origin}")
        problem = f"the locked {decision.tool} {locked} no longer fits {objection}"
        mend = "run `tenv lock`"
        if origin.directory != decision.directory:  # `lock` does not look at generated units
            mend += (
                f", and if that keeps it, `tenv upgrade {shell_word(origin.directory)} "
                f"--to {decision.tool.name}@VERSION`"
            )
        raise StaleLockError(origin, problem, mend)
    decision.asked_by(sources.LOCK, Request(str(locked)), origin)


def _narrow(decision: Decision, requirements: list[Requirement]) -> None:
    request = decision.request
    decision.requirements = requirements
    if requirements and decision.source == sources.NEWEST:
        decision.asked_by(sources.CONSTRAINTS, request, requirements[0].origin)
    if request.text == "min-required" and not requirements:
        raise TenvError(
            f"min-required ({decision.reason}) needs a constraint, "
            f"but {decision.directory} states none for {decision.tool}",
            "add one, or ask for a version",
        )
    if not can_hold(request, requirements):
        # Name no more of them than it takes to show the conflict.
        for each in requirements:
            others = [other for other in decision.requirements if other is not each]
            if not can_hold(request, others):
                decision.requirements = others
        parts = [str(each) for each in decision.requirements]
        if can_hold(Request("latest"), decision.requirements):
            parts.insert(0, f"'{request}' ({decision.reason})")
        problem = f"no version of {decision.tool} can satisfy {' and '.join(parts)}"
        raise ConflictError(problem, decision.requirements[0].origin)


def settle(context: Context, decision: Decision) -> Decision:
    """Find what fits among the installed versions."""
    tool, store = decision.tool, context.store
    if decision.request.is_system:
        from tenv.resolve.system import find_on_path

        decision.binary = find_on_path(context.world, tool.name)
        return decision
    needed = decision.needed
    candidates = [needed] if needed else decision.ranked(store.entries(tool))
    installed = next((version for version in candidates if store.has(tool, version)), None)
    decision.version = installed or needed
    decision.binary = store.binary(tool, installed) if installed else None
    return decision


def locked_hashes(context: Context, tool: Tool, version: Version, directory: str) -> dict[str, str]:
    """By asset name. Empty where the project's lock has none for that version."""
    lock = lockfile.lock_for(context.world, directory)
    return lock.hashes.get((tool.name, version), {}) if lock else {}
