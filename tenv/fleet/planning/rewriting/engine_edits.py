"""Editing what declares a root's engine: its pins, `tenv.toml` and `terraform_binary`."""

from __future__ import annotations

import os
from collections import Counter

from tenv.fleet.edits.pending import Edits
from tenv.fleet.planning.inventory import Inventory, RootVersion
from tenv.fleet.planning.rewriting import pin_edits
from tenv.fleet.planning.step import Step
from tenv.formats.text import FileError, Origin
from tenv.project import config, editing, tree
from tenv.project.pins import pin_files
from tenv.project.pins.pin import Pin
from tenv.resolve import declarations
from tenv.resolve.context import Context
from tenv.resolve.inputs import units
from tenv.resolve.root import Root
from tenv.resolve.tables import engines
from tenv.tools import Tool, engine_of_program
from tenv.world import World

_BINARY = "terraform_binary"


def stage_shared(inventory: Inventory, edits: Edits, steps: list[Step]) -> None:
    """Change each declaration that no root on the old engine will need."""
    moving = {step.start: step for step in steps if step.changes_engine}
    if not moving:
        return
    context = inventory.project.context
    world = context.world
    old, new = steps[0].start.tool, steps[0].tool
    staying = [each for each in inventory.everyone if each.tool is old and each not in moving]

    free_pins = {
        str(pin.origin): pin
        for each in moving
        for pin in each.pins
        if inventory.is_editable(pin) and not pin.origin.name.endswith(".lock")
    }
    for pin in (pin for each in staying for pin in each.pins):
        free_pins.pop(str(pin.origin), None)
    for name, pin in list(free_pins.items()):  # others may reach the same file through a link
        if not os.path.islink(pin.origin.name) and _is_shared(inventory, old, pin, moving):
            del free_pins[name]

    # A directory's tenv.toml and its pins must not come to name different engines.
    settings = _declaring(world, list(moving), old) - _declaring(world, staying, old)
    settings = {
        directory
        for directory in settings
        if tree.is_within(directory, inventory.project.top)
        if all(
            str(pin.origin) in free_pins for pin in world.once(pin_files.pins_in, old, directory)
        )
    }
    for directory in sorted(settings):
        if _inherits(context, directory, new):
            _withdraw(edits, directory, new)
        else:
            _declare(edits, directory, new)
    changing = settings | {each.directory for each in moving}
    for pin in free_pins.values():
        home = pin_files.directory_of(pin.origin.name)
        if home and (home in changing or not world.once(config.config_in, home).engine):
            sharing = [moving[each] for each in inventory.pinned_by(old, pin) if each in moving]
            version = Counter(step.version for step in sharing).most_common(1)[0][0]
            _hand_over(edits, pin, old, new, str(version))

    if inventory.project.sight.hidden:  # they may use any include, so each unit gets its own
        return
    needed = _binaries(context, staying, old)
    for name, origin in _binaries(context, list(moving), old).items():
        if name not in needed and tree.is_within(origin.name, inventory.project.top):
            _rewrite_binary(edits, origin, old, new)


def is_as_wanted(before_edits: Context, after: Root, each: RootVersion, step: Step | None) -> bool:
    """A root that migrates must have its new engine by its files or its entry. Others stay."""
    if not (each.tool.is_engine and (each.is_root or each.is_hidden)):
        return True
    declared = engines.declared_outside_lock(after)
    if step:
        return declared.engine is step.tool if declared else bool(each.locked)
    if each.is_hidden:  # what was declared above it before is no news, and it may have its own
        before = engines.declared_outside_lock(Root(before_edits, each.directory))
        return (declared and declared.engine) in (each.tool, before and before.engine)
    return declared is None or declared.engine is each.tool


def stage_own(edits: Edits, after: Root, each: RootVersion, step: Step | None) -> None:
    """Declare the engine in the root itself."""
    tool = step.tool if step else each.tool
    binary = declarations.unit_binary(after, strict=True)
    if not (binary and engine_of_program(binary[0])):
        _declare(edits, each.directory, tool)
        return
    path = units.unit_file(after.world, each.directory)
    assert path
    program, origin = binary
    if origin.name == path:
        edited = editing.with_literal(origin, program, tool.name, edits.read(path))
    else:  # it comes from an include, which the unit's own overrides
        edited = _with_binary_added(path, tool, edits.read(path))
    if edited is None or os.path.dirname(program):
        problem = f"nothing was changed, since tenv cannot rewrite this {_BINARY} for {each.root}"
        raise FileError(origin, problem, f'write {_BINARY} = "{each.tool.name}" in {path}')
    edits.replace(path, edited)


def _is_shared(inventory: Inventory, tool: Tool, pin: Pin, moving: dict[RootVersion, Step]) -> bool:
    return any(each not in moving for each in inventory.pinned_by(tool, pin))


def _declaring(world: World, roots: list[RootVersion], tool: Tool) -> set[str]:
    """The directories of the tenv.toml files that give these roots that engine."""
    settings = (config.config_for(world, each.directory).engine for each in roots)
    return {os.path.dirname(each[1].name) for each in settings if each and each[0] is tool}


def _declare(edits: Edits, directory: str, tool: Tool) -> None:
    path = os.path.join(directory, config.FILE_NAME)
    edits.replace(path, editing.with_engine(path, tool, edits.read(path)))


def _inherits(context: Context, directory: str, tool: Tool) -> bool:
    """Whether the directories above already declare that engine."""
    above = tree.project_directories(context.world, directory)[1:]
    declared = declarations.nearest(Root(context, above[0])) if above else []
    return [each.engine for each in declared] == [tool]


def _withdraw(edits: Edits, directory: str, tool: Tool) -> None:
    """Take out an `engine` key that only made an exception, and the file if that was all."""
    path = os.path.join(directory, config.FILE_NAME)
    rest = editing.without_engine(path, edits.read(path))
    if rest is None:
        _declare(edits, directory, tool)
    elif rest:
        edits.replace(path, rest)
    else:
        edits.delete(path)


def _hand_over(edits: Edits, pin: Pin, old: Tool, new: Tool, version: str) -> None:
    """Make it the other engine's pin. Where that cannot be, its roots later get their own."""
    path = pin.origin.name
    data = editing.with_version(old, pin, version, edits.read(path))
    directory, name = os.path.split(path)
    if name in old.pin_files and not name.endswith(".toml"):
        edits.delete(path)
        if edits.read(pin_edits.plain_file(new, directory)) is None:
            edits.write(pin_edits.plain_file(new, directory), data)
    elif renamed := editing.with_pin_renamed(old, new, pin, data):
        edits.replace(path, renamed)


def _binaries(context: Context, roots: list[RootVersion], tool: Tool) -> dict[str, Origin]:
    """Where these roots' `terraform_binary` is simply that engine, by the file's real path."""
    found = (
        declarations.unit_binary(Root(context, each.directory), strict=False) for each in roots
    )
    origins = [binary[1] for binary in found if binary and binary[0] == tool.name]
    return {context.world.real_path(origin.name): origin for origin in origins}


def _rewrite_binary(edits: Edits, origin: Origin, old: Tool, new: Tool) -> None:
    if edited := editing.with_literal(origin, old.name, new.name, edits.read(origin.name)):
        edits.write(origin.name, edited)


def _with_binary_added(path: str, tool: Tool, data: bytes | None) -> bytes | None:
    if path.endswith(".json"):
        return None
    saved = editing.Saved(path, data)
    gap = saved.line_end if saved.text.endswith("\n") else saved.line_end * 2
    return saved.encoded(f'{saved.text}{gap}{_BINARY} = "{tool.name}"{saved.line_end}')
