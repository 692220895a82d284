"""Where a version is asked for in so many words: variables, pins and the user's defaults."""

from __future__ import annotations

from tenv.formats.text import Origin
from tenv.project import tree
from tenv.project.pins.pin import Pin
from tenv.project.pins.pin_files import override_of, pins_in, read_plain_pin
from tenv.resolve.ranges import allowed, can_hold
from tenv.resolve.reasons import Pinned, Reason, Variable
from tenv.tools import ATMOS, Tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from tenv.project.requirements import Requirement
    from tenv.request import Request
    from tenv.resolve.context import Context
    from tenv.resolve.root import Root


def _variable(context: Context, name: str) -> Pin | None:
    value = context.world.variable(name).strip()
    return Pin(value, Origin(name)) if value else None


def variables(context: Context, tool: Tool) -> list[Pin]:
    """The tool's version variable, or Atmos's own ways to name its version."""
    if tool is ATMOS:
        from tenv.resolve.inputs import atmos

        return atmos.switches(context.world)
    pin = _variable(context, tool.variable)
    return [pin] if pin else []


def meant(root: Root, tool: Tool) -> Iterator[tuple[Reason, Pin]]:
    """The variables and then the project's pins, with the lines that were only meant as pins."""
    yield from ((Variable(pin.origin), pin) for pin in variables(root.context, tool))
    if tool is ATMOS:
        from tenv.resolve.inputs import atmos

        named = atmos.named_pins(root.world, root.directory)
        yield from ((Pinned(pin.origin), pin) for pin in named)
    yield from ((Pinned(pin.origin), pin) for pin in root.pins(tool))


def written(root: Root, tool: Tool) -> Iterator[Pin]:
    """The variables and then the project's pins, strongest first."""
    return (pin for _, pin in meant(root, tool) if not pin.is_malformed)


def defaults(context: Context, tool: Tool, outside_the_lock: Sequence[str] = ()) -> Iterator[Pin]:
    """The user's defaults, strongest first. Under a lock, the pins outside it are among them."""
    if not context.personal:
        return
    world = context.world
    for each in (*outside_the_lock, *world.once(tree.home_directories)):
        for own in world.once(pins_in, tool, each):
            pins = () if own.is_malformed else (override_of(world, tool, own), own)
            yield from (pin for pin in pins if pin and not pin.is_malformed)
    if pin := _variable(context, tool.default_version_variable):
        yield pin
    if pin := world.once(read_plain_pin, context.store.default_file(tool)):
        yield pin
    if tool is ATMOS:
        from tenv.resolve.inputs import atmos

        yield from atmos.default_pins(world)


def default_fits(
    context: Context, tool: Tool, request: Request, rules: Sequence[Requirement]
) -> bool:
    """What a regular expression can match is known only by trying it."""
    matching = request.filter(context.store.versions(tool)) if request.pattern else []
    return bool(allowed(request, rules, matching)) if matching else can_hold(request, rules)


def default_constraint(context: Context, tool: Tool) -> list[Requirement]:
    from tenv.project.requirements import Requirement

    pin = _variable(context, tool.default_constraint_variable) or context.world.once(
        read_plain_pin, context.store.constraint_file(tool)
    )
    if pin and pin.fault and pin.text:
        raise pin.fault
    return [Requirement("the default constraint", pin.text, pin.origin)] if pin and pin.text else []
