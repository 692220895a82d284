"""Which version runs. docs/versions.md gives the same order in prose."""

from __future__ import annotations

from tenv.errors import TenvError
from tenv.formats.text import FileError, Origin
from tenv.messages import shell_word
from tenv.project import config, lockfile, tree
from tenv.project.pins.pin_files import Pin, pins_in, pins_seen_from, read_plain_pin
from tenv.request import Request
from tenv.resolve import demand as sources
from tenv.resolve.context import Context
from tenv.resolve.demand import Choice, Demand, allowed, can_hold
from tenv.resolve.inputs import directories, units
from tenv.tools import ATMOS, Tool
from tenv.version import Version
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from tenv.project.requirements import Requirement


DEFAULT_CONSTRAINT = "the default constraint"


class StaleLockError(FileError):
    """The project no longer accepts the version that is locked."""


class NoConstraintError(TenvError):
    """`min-required` has no constraint to take the lowest version of."""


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
    found = _written_requests(context, tool, directory)
    return ((source, pin) for source, pin in found if not pin.is_malformed)


def _written_requests(context: Context, tool: Tool, directory: str) -> Iterator[tuple[str, Pin]]:
    if tool is ATMOS:  # which has ways of its own to name its version
        from tenv.resolve.inputs import atmos

        yield from ((sources.VARIABLE, pin) for pin in atmos.switches(context.world))
        yield from ((sources.PIN, pin) for pin in atmos.named_pins(context.world, directory))
    elif pin := _variable(context, tool.variable):
        yield sources.VARIABLE, pin
    yield from ((sources.PIN, pin) for pin in units.generated_pins(context.world, tool, directory))
    for each in directories.of_project(context.world, directory):
        for pin in pins_seen_from(context.world, tool, each, directory):
            yield sources.PIN, pin


def defaults(context: Context, tool: Tool, directory: str = "") -> Iterator[Pin]:
    """The user's defaults, strongest first. Under a lock, the pins outside it are among them."""
    if not context.personal:
        return
    world = context.world
    outside = directories.outside_the_lock(world, directory) if directory else []
    for each in outside + world.once(tree.home_directories):
        yield from (pin for pin in world.once(pins_in, tool, each) if not pin.is_malformed)
    if pin := _variable(context, tool.default_version_variable):
        yield pin
    if pin := context.world.once(read_plain_pin, context.store.default_file(tool)):
        yield pin
    if tool is ATMOS:
        from tenv.resolve.inputs import atmos

        yield from atmos.default_pins(world)


def default_fits(
    context: Context, tool: Tool, request: Request, stated: Sequence[Requirement]
) -> bool:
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


def choose(context: Context, tool: Tool, directory: str, request: str | None = None) -> Choice:
    """For a request on the command line where there is one, and otherwise for the directory."""
    if request is None:
        return installed_for(context, demand_of(context, tool, directory))
    return installed_for(context, typed_demand(context, tool, directory, request))


def demand_of(context: Context, tool: Tool, directory: str, *, use_lock: bool = True) -> Demand:
    """`directory` is one that `tree.place` or `tree.current` gave."""
    world = context.world
    settings = config.config_for(world, directory)
    demand = Demand(
        tool,
        Request("latest"),
        policy=settings.policy(tool),
        min_age=settings.min_release_age,
        directory=directory,
        notices=tuple(settings.notices),
    )
    if tool.is_engine and tool.name not in world.once(context.shims.chosen):
        return demand.replace(source=sources.SETUP, request=Request("system"))

    entries = lockfile.entries_for(world, tool, directory) if use_lock else {}
    for source, pin in _written_requests(context, tool, directory):
        if not pin.is_malformed:
            demand = _asked_by(demand, source, pin)
            break
        demand = demand.replace(skipped_pins=(*demand.skipped_pins, pin.fault))
    if demand.source == sources.VARIABLE:
        for locked, entry in entries.items():
            _check_variable_against_lock(demand, locked, entry)
    else:
        unknown: list[str] = []
        units.generated_pins(world, tool, directory, unknown)
        demand = demand.replace(notices=(*demand.notices, *unknown), unread=tuple(unknown))
    if demand.is_fixed:
        return _unless_overlooked(world, demand, entries)

    demand = _with_constraints(context, demand)
    if entries:
        return _follow_lock(demand, entries)
    if use_lock and not demand.needed and world.once(lockfile.lock_for, directory):
        from tenv.resolve import unlisted

        demand = unlisted.within_lock(context, demand)
        if demand.source == sources.LOCK:
            return demand
    if use_lock:
        demand = _with_fetched_modules(context, demand)
    if demand.source == sources.NEWEST:
        bounds = (*demand.requirements, *demand.policy)
        for pin in defaults(context, tool, directory):
            if default_fits(context, tool, pin.request(), bounds):
                demand = _asked_by(demand, sources.DEFAULT, pin)
                break
    demand = _narrowed(context, demand)
    if tool.is_engine and context.personal:
        from tenv.resolve import state_choice

        return state_choice.followed(world, demand)
    return demand


def typed_demand(context: Context, tool: Tool, directory: str, text: str) -> Demand:
    """A request on the command line is taken as typed, but a range skips what is banned."""
    demand = Demand(tool, Request(text), directory=directory, source=sources.ARGUMENT)
    if not demand.is_fixed:
        settings = config.config_for(context.world, directory)
        demand = demand.replace(policy=settings.policy(tool), min_age=settings.min_release_age)
    if demand.request.reads_project:
        return _narrowed(context, _with_constraints(context, demand))
    return demand


def version_of_default(context: Context, tool: Tool, default: Pin) -> Version | None:
    """The version that one of the user's defaults runs where a project says nothing."""
    demand = _asked_by(Demand(tool, Request("latest")), sources.DEFAULT, default)
    try:
        demand = _narrowed(context, demand)
    except (ConflictError, NoConstraintError):
        return None
    return installed_for(context, demand).version


def _asked_by(demand: Demand, source: str, pin: Pin) -> Demand:
    return demand.replace(source=source, request=pin.request(), origin=pin.origin)


def _with_constraints(context: Context, demand: Demand) -> Demand:
    from tenv.resolve.inputs.constraints import project_requirements

    found = project_requirements(context, demand.tool, demand.directory)
    return demand.replace(
        requirements=tuple(found.known),
        notices=(*demand.notices, *found.unknown),
        unread=(*demand.unread, *found.unknown, *found.unfollowed),
    )


def _with_fetched_modules(context: Context, demand: Demand) -> Demand:
    """Never to a conflict, since `init -upgrade` must run to replace them."""
    from tenv.resolve.inputs.constraints import of_fetched_modules

    found = of_fetched_modules(context, demand.tool, demand.directory)
    requirements = (*demand.requirements, *found.known)
    if found.known and can_hold(demand.request, (*requirements, *demand.policy)):
        demand = demand.replace(requirements=requirements)
    return demand.replace(notices=(*demand.notices, *found.unknown))


def _unless_overlooked(
    world: World, demand: Demand, entries: dict[Version, lockfile.Entry]
) -> Demand:
    if len(entries) == 1 and demand.request.exact not in entries:
        from tenv.resolve import overlooked

        [(locked, entry)] = entries.items()
        if overlooked.pin_was_overlooked(world, demand, locked):
            notices = (*demand.notices, overlooked.warning(demand, locked))
            request = Request(str(locked))
            return demand.replace(
                source=sources.LOCK, request=request, origin=entry, notices=notices
            )
    return demand


def _check_variable_against_lock(demand: Demand, locked: Version, origin: Origin) -> None:
    request, tool = demand.request, demand.tool
    if request.is_system or not request.filter([locked]):
        raise TenvError(
            f"{demand.origin} asks for {request}, but {origin} locks {tool} {locked}",
            f"unset it, or run `tenv {tool.command} exec {shell_word(str(request))} -- ARGS` "
            "to use that version on purpose",
        )


def _follow_lock(demand: Demand, entries: dict[Version, lockfile.Entry]) -> Demand:
    tool = demand.tool
    (locked, origin), *others = sorted(entries.items())
    if others:
        newest, other = others[-1]
        raise TenvError(
            f"the roots below here lock {tool} {locked} ({origin}) and {newest} ({other})",
            f"run it in one of them, or choose with `tenv {tool.command} exec VERSION -- ARGS`",
        )
    if not demand.admits(locked):
        objections = (str(each) for each in demand.requirements if not each.allows(locked))
        objection = next(objections, f"'{demand.request}' at {demand.origin}")
        problem = f"the locked {tool} {locked} no longer fits {objection}"
        next_step = "run `tenv lock`"
        if origin.directory != demand.directory:  # `lock` does not look at generated units
            next_step += (
                f", and if that keeps it, `tenv upgrade {shell_word(origin.directory)} "
                f"--to {tool.name}@VERSION`"
            )
        raise StaleLockError(origin, problem, next_step)
    return demand.replace(source=sources.LOCK, request=Request(str(locked)), origin=origin)


def _narrowed(context: Context, demand: Demand) -> Demand:
    """With the user's default constraint added, and known to be satisfiable."""
    if demand.is_fixed:
        return demand.replace(requirements=())
    requirements = (*demand.requirements, *default_constraint(context, demand.tool))
    demand = demand.replace(requirements=requirements)
    if requirements and demand.source == sources.NEWEST:
        demand = demand.replace(source=sources.CONSTRAINTS, origin=requirements[0].origin)
    if demand.request.text == "min-required" and not requirements:
        raise NoConstraintError(
            f"min-required ({demand.reason}) needs a constraint, "
            f"but {demand.directory} states none for {demand.tool}",
            "add one, or ask for a version",
        )
    if not can_hold(demand.request, requirements):
        raise _conflict(demand)
    bounds = (*requirements, *demand.policy)
    if demand.policy and not demand.needed and not can_hold(demand.request, bounds):
        raise _conflict(demand.replace(requirements=bounds))
    return demand


def _conflict(demand: Demand) -> ConflictError:
    """Names no more of the constraints than it takes to show the conflict."""
    culprits = list(demand.requirements)
    for each in demand.requirements:
        others = [other for other in culprits if other is not each]
        if not can_hold(demand.request, others):
            culprits = others
    parts = [str(each) for each in culprits]
    if can_hold(Request("latest"), culprits):
        parts.insert(0, f"'{demand.request}' ({demand.reason})")
    problem = f"no version of {demand.tool} can satisfy {' and '.join(parts)}"
    return ConflictError(problem, culprits[0].origin)


def conflicts(context: Context, demand: Demand, version: Version) -> list[Requirement]:
    """The constraints for which the tool itself would refuse to run as that version."""
    from tenv.resolve.inputs.constraints import project_requirements

    stated = project_requirements(context, demand.tool, demand.directory).known
    return [each for each in stated if each.rejects(version)]


def installed_for(context: Context, demand: Demand) -> Choice:
    """The best of the installed versions."""
    tool, store = demand.tool, context.store
    prefers_own = tool.is_companion and demand.source == sources.NEWEST
    if demand.request.is_system or prefers_own:
        from tenv.resolve.inputs.system import find_on_path

        own = find_on_path(context.world, tool.name)
        if own or not prefers_own:
            return Choice(demand, binary=own)
    needed = demand.needed
    warnings: tuple[str, ...] = ()
    for version in [needed] if needed else demand.ranked(store.entries(tool)):
        if store.has(tool, version):
            return Choice(demand, version, store.binary(tool, version), warnings)
        warnings += store.unreadable(tool, version)
    return Choice(demand, needed, None, warnings)


def locked_hashes(context: Context, tool: Tool, version: Version, directory: str) -> dict[str, str]:
    """By asset name. Empty where the project's lock has none for that version."""
    lock = lockfile.lock_for(context.world, directory)
    return lock.hashes.get((tool.name, version), {}) if lock else {}
