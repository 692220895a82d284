"""Which units a run over many selects. Only those have a say in Terragrunt's version."""

from __future__ import annotations

import os
from contextlib import suppress

from tenv import limits
from tenv.errors import TenvError
from tenv.formats.text import decode
from tenv.project import tree
from tenv.project.lockfile import Entry, Lock
from tenv.project.requirements import Requirements
from tenv.project.terragrunt.unit import Unit
from tenv.request import Request
from tenv.resolve.inputs import arguments, unit_search, units
from tenv.resolve.ranges import can_hold
from tenv.tools import ENGINE_COMMANDS, TERRAGRUNT
from tenv.version import Version
from tenv.world import World

_INCLUDING = ("queue-include-dir", "terragrunt-include-dir")
# Each flag, its old name, and the filter that it stands for.
_AS_FILTERS = (
    ("filter", "", "%s"),
    (*_INCLUDING, "{%s}"),
    ("queue-exclude-dir", "terragrunt-exclude-dir", "!{%s}"),
    ("queue-include-units-reading", "terragrunt-queue-include-units-reading", "reading=%s"),
    ("units-that-include", "terragrunt-modules-that-include", "reading=%s"),
)


def selected(world: World, top: str) -> list[str]:
    """The units, and the stacks that have yet to generate theirs. All, where tenv cannot tell."""
    other, (every, found) = world.once(unit_search.aside), world.once(by_flags, top)
    commands = [word for word in other.arguments if word in ENGINE_COMMANDS][:1]
    return [each for each in found if not _is_excluded(other, each, commands)] or every


def by_flags(world: World, top: str) -> tuple[list[str], list[str]]:
    """All, and those that the flags select. It spares a look for each unit's `exclude` block."""
    world.repeatable = False
    other = world.once(unit_search.aside)
    below = [each for each, _ in unit_search.directories_below(top) if not units.cache_digest(each)]
    stacks = [each for each in below if _is_stack_to_generate(other, each)]
    every = found = [each for each in below if each in stacks or units.unit_file(other, each)]
    with suppress(TenvError):
        if queries := _queries(other, top):
            from tenv.resolve.inputs.unit_filters import Filters

            found = Filters(other, top, every).select(queries, always=stacks)
    return every, found


def _left_out_dependencies(world: World, top: str) -> list[str]:
    """Before 1.0, Terragrunt may run these too, and checks their constraints to read an output."""
    other, directories = world.once(unit_search.aside), world.once(selected, top)
    has_old_flags = False
    with suppress(TenvError):
        has_old_flags = bool(_queries(other, top)) and not other.arguments_with("--filter")
    if not has_old_flags:
        return []
    found = set(unit_search.dependencies_of(other, directories)) - set(directories)
    return sorted(each for each in found if tree.is_within(each, top))


def locked(world: World, lock: Lock, top: str) -> dict[Version, Entry]:
    """The selected units' entries for Terragrunt."""

    def entries(directories: list[str]) -> dict[Version, Entry]:
        # A generated unit has its stack's.
        roots = {each.partition(os.sep + units.GENERATED_UNITS)[0] for each in directories}
        return lock.entries_of(TERRAGRUNT, sorted(tree.relative(r, lock.directory) for r in roots))

    directories = world.once(selected, top)
    found = entries(directories)
    includes = arguments.terragrunt_list(world, *_INCLUDING)
    is_strict = arguments.terragrunt_switch(
        world, "queue-strict-include", "terragrunt-strict-include"
    )
    if includes and not is_strict and any(version < Version(1) for version in found):
        return entries(directories + _left_out_dependencies(world, top))
    return found


def constraints_of_dependencies(world: World, top: str) -> Requirements:
    return _constraints_in(world.once(unit_search.aside), _left_out_dependencies(world, top))


def constraints_of_run(world: World, top: str) -> Requirements:
    """Where the units disagree, Terragrunt itself says which it cannot run."""
    other, directories = world.once(unit_search.aside), world.once(selected, top)
    stated, found = _constraints_in(other, directories), Requirements()
    found.unknown = list(dict.fromkeys(stated.unknown))
    for each in dict.fromkeys(stated.known):
        if not can_hold(Request("latest"), [*found.known, each]):
            found.unknown.append(f"no Terragrunt fits all the units here: one has {each}")
            found.known = []
            break
        found.known.append(each)
    return found


def _queries(world: World, top: str) -> list[str]:
    """Every way to select, as Terragrunt's filters."""
    found = [
        form % value
        for name, old_name, form in _AS_FILTERS
        for value in arguments.terragrunt_list(world, name, old_name)
    ]
    name = arguments.terragrunt_setting(world, "queue-excludes-file", "terragrunt-excludes-file")
    for line in _lines(world, top, name or ".terragrunt-excludes"):
        found.append(f"!{{{line}}}")
    if not arguments.terragrunt_switch(world, "no-filters-file"):
        name = arguments.terragrunt_setting(world, "filters-file")
        found += _lines(world, top, name or ".terragrunt-filters")
    switches = {
        ("filter-affected", ""): "[]",
        ("graph", ""): "...{.}",
        ("queue-include-external", "terragrunt-include-external-dependencies"): "{./**}...",
    }
    return found + [
        f for names, f in switches.items() if arguments.terragrunt_switch(world, *names)
    ]


def _lines(world: World, top: str, name: str) -> list[str]:
    path = os.path.join(top, name)
    text = decode(world.read_existing(path, limits.PIN_FILE_BYTES)) if world.is_file(path) else ""
    return [line for line in map(str.strip, text.split("\n")) if line and line[0] != "#"]


def _is_stack_to_generate(world: World, directory: str) -> bool:
    is_stack = world.is_file(os.path.join(directory, tree.STACK_FILE))
    return is_stack and not os.path.isdir(os.path.join(directory, units.GENERATED_UNITS))


def _is_excluded(world: World, directory: str, commands: list[str]) -> bool:
    try:
        unit = units.unit_in(world, directory)
    except TenvError:
        return False
    return bool(unit and unit.is_excluded(commands))


def _constraints_in(world: World, directories: list[str]) -> Requirements:
    found = Requirements()
    for directory in directories:
        try:
            if unit := units.unit_in(world, directory) or _parent_of_stack(world, directory):
                found.add(unit.requirements(TERRAGRUNT))
        except TenvError as error:
            found.unknown.append(error.problem)
    return found


def _parent_of_stack(world: World, directory: str) -> Unit | None:
    """Its units do not exist yet. By convention they will include this file."""
    paths = (os.path.join(above, units.ROOT_FILE) for above in tree.upwards(directory))
    return next((world.once(Unit, path) for path in paths if world.is_file(path)), None)
