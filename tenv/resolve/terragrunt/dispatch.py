"""Calls for an engine that come from below our Terragrunt shim."""

from __future__ import annotations

import os

from tenv import settings
from tenv.errors import TenvError
from tenv.project import tree
from tenv.resolve import declarations
from tenv.resolve.context import Context
from tenv.resolve.guards.every_call import check_ci_only
from tenv.resolve.inputs import arguments, directories, units
from tenv.resolve.judge import judge
from tenv.resolve.question import Answer, Question
from tenv.resolve.root import Root
from tenv.tools import ENGINES
from tenv.world import PROGRAM

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_LONGEST_SCRATCH_NAME = 10  # a random 32-bit number


def answer(question: Question, directory: str) -> Answer:
    world = question.context.world
    launch_directory = units.launch_directory(world)
    owner = directories.owner_of(world, directory)
    if not question.is_dispatched and not units.own_tf_path(world):
        # Terragrunt itself calls the dispatcher, so this is its probe, a hook or a wrapper.
        is_probe = arguments.is_version_query(world) and not world.is_set("_TENV_DEPTH")
        found = judge(question, Root(question.context, owner))
        return found.replace(may_install=False) if is_probe else found

    is_unit = bool(units.cache_digest(directory) or units.unit_file(world, owner))
    if not launch_directory:
        return _for_unit(question, owner)
    if arguments.is_version_query(world) and owner == launch_directory:
        return _for_launch_directory(question, owner, is_unit)
    if is_unit:
        return _for_unit(question, owner)

    command = arguments.Command(world)
    name = os.path.basename(directory)
    if name.isdigit() and len(name) <= _LONGEST_SCRATCH_NAME and command.word in ("init", "output"):
        # Terragrunt reads a dependency's outputs here, and changes nothing.
        return _for_dependency(question, directory, launch_directory)
    project = tree.repository_root(world, launch_directory) or launch_directory
    is_lost = units.CACHE in directory or not tree.is_within(directory, project)
    if question.is_dispatched and is_lost and not command.is_harmless:
        from tenv.resolve.inputs import unit_search

        raise unit_search.unknown_unit(directory)
    return _for_unit(question, owner)


def is_one_engine(context: Context, launch: str) -> bool:
    """Whether every unit of a run over all would get the same program."""
    from tenv.resolve.inputs import unit_search

    world = context.world
    for directory, _ in unit_search.directories_below(launch):
        if os.path.exists(os.path.join(directory, tree.STACK_FILE)):
            return False  # its units may be still to come
    question = Question(context, None, is_dispatched=True)
    programs = set()
    for unit in unit_search.units_of_run(world, launch):
        programs.add(_for_unit(question, tree.place(world, unit)).program)
        if len(programs) > 1 or None in programs:
            return False
    return True


def _for_unit(question: Question, directory: str) -> Answer:
    unit = Root(question.context, directory)
    try:
        wrapper = _wrapper(unit) if question.is_dispatched else None
        if wrapper is None:
            return judge(question, unit)
        check_ci_only(unit, arguments.Command(unit.world))
    except TenvError as refusal:
        return Answer(question.tool, unit, refusal=refusal)
    return Answer(root=unit, program=wrapper)


def _wrapper(unit: Root) -> str | None:
    """The program that `terraform_binary` names, unless that is simply an engine."""
    program, origin = declarations.unit_binary(unit, strict=True) or ("tf", None)
    if program == "tf" or program in (engine.name for engine in ENGINES):
        return None
    from tenv.resolve.inputs.system import all_on_path

    world = unit.world
    if os.path.dirname(program):
        found = [os.path.normpath(os.path.join(unit.directory, program))]
    else:
        found = all_on_path(world, program.removesuffix(".exe"))
    if not found or world.kind(found[0]) != PROGRAM:
        raise TenvError(
            f"terraform_binary at {origin} names '{unit.shown(program)}',"
            " which is not a program here",
            "correct it, or name the engine with TENV_ENGINE",
        )
    return found[0]


def _for_launch_directory(question: Question, directory: str, is_unit: bool) -> Answer:
    """Before a run over many units, Terragrunt checks the version where it was started."""
    if is_unit:
        own = _for_unit(question, directory)
        if not own.refusal:  # otherwise it may be only the parent that the real units include
            return own
    from tenv.resolve.inputs.unit_search import units_below

    return _for_first_of(question, units_below(question.context.world, directory), directory)


def _for_dependency(question: Question, scratch: str, launch: str) -> Answer:
    from tenv.resolve.terragrunt import dependency

    world = question.context.world
    world.repeatable = False
    owner = dependency.owner(world, scratch, launch)
    own = _for_unit(question, tree.place(world, owner)) if owner else None
    if own and (not own.refusal or (own.may_install and settings.auto_install(world))):
        return own
    found = _for_first_of(
        question, [*dependency.candidates(world, scratch, launch), launch], launch
    )
    if not (own and own.refusal):
        return found
    if found.refusal:
        return own
    # A job often installs only its own unit's engine, and to read with that harms nothing.
    warning = f"{own.refusal.problem}, so another unit's engine reads the outputs of {owner}"
    return found.replace(warnings=(*found.warnings, warning))


def _for_first_of(question: Question, candidates: Iterable[str], last_resort: str) -> Answer:
    """The first that can run as it is, or else the first that needs an install."""
    world = question.context.world
    world.repeatable = False
    missing = failed = None
    for candidate in candidates:
        found = _for_unit(question, tree.place(world, candidate))
        if not found.refusal:
            return found
        if found.is_only_missing:
            missing = missing or found
        else:
            failed = failed or found
    return missing or failed or _for_unit(question, last_resort)
