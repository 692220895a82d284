"""The answer for `terragrunt` itself, with what its command line says about the engine."""

from __future__ import annotations

import os

from tenv.errors import NotInstalledError, TenvError
from tenv.formats.text import Origin
from tenv.messages import shell_word
from tenv.project import lockfile, tree
from tenv.resolve import engine, guards, versions
from tenv.resolve.context import Context
from tenv.resolve.inputs import arguments, directories, units
from tenv.resolve.judge import judge
from tenv.resolve.question import Answer, Question
from tenv.tools import ENGINE_COMMANDS, ENGINES, TERRAGRUNT
from tenv.world import World


def answer(question: Question, directory: str) -> Answer:
    context = question.context
    found = judge(question, directories.owner_of(context.world, directory))
    try:
        if named := config_file(context.world):
            _refuse_two_answers(context, directory, named)
        else:
            _refuse_early(context, directory)
    except TenvError as refusal:
        return found.replace(refusal=refusal, may_install=False)
    if found.choice and found.is_only_missing and units.runs_many_units(context.world):
        return found.replace(refusal=_with_its_range(found))
    return found


def _with_its_range(found: Answer) -> TenvError | None:
    """A bare `install` above the units would not know their constraints."""
    assert found.choice and found.refusal
    demand = found.choice.demand
    if not demand.requirements or demand.needed:
        return found.refusal
    terms = [str(each.constraint) for each in demand.requirements]
    if demand.request.prefix:
        terms.append(f"~> {demand.request.text}.0")
    elif demand.request.constraint:
        terms.append(str(demand.request.constraint))
    command = f"tenv {TERRAGRUNT.command} install {shell_word(', '.join(dict.fromkeys(terms)))}"
    return NotInstalledError(found.refusal.problem, f"run `{command}`")


def own_program(world: World, directory: str) -> tuple[str, Origin] | None:
    """A `terraform_binary` that is the path of an engine, so that no version of ours runs there.

    Any other program may be a wrapper that calls a shim. The path is fit for a message.
    """
    binary = engine.unit_binary(world, directory, strict=False)
    if not (binary and os.path.dirname(binary[0])):
        return None
    from tenv.resolve.inputs.system import is_shim

    program, origin = binary
    unversioned = program.removesuffix(".exe").rstrip("0123456789.").removesuffix("v").rstrip("-_")
    if engine.engine_of_program(unversioned) and not is_shim(
        world, os.path.join(directory, program)
    ):
        return units.shown(world, directory, program), origin
    return None


def spelled_directory(world: World) -> str:
    """Where Terragrunt is told to work, as it spells that itself."""
    return tree.spelled(world, directories.stated_directory(world, TERRAGRUNT))


def tf_path_flag(world: World) -> str:
    flags = ("--tf-path", "-tf-path", "--terragrunt-tfpath", "-terragrunt-tfpath")
    return arguments.flag_value(world, *flags) or ""


def config_file(world: World) -> str:
    """The file that `--config` or its variable names, if any."""
    name = arguments.terragrunt_setting(world, "config", "terragrunt-config")
    if not name:
        return ""
    beside = os.path.join(spelled_directory(world), name)
    is_beside = world.is_file(beside) or not os.path.dirname(name)
    return tree.current(world, beside if is_beside else name)


def _refuse_two_answers(context: Context, directory: str, config_file: str) -> None:
    """With --config elsewhere, either directory could be the one whose pins are meant."""
    world, other = context.world, os.path.dirname(config_file)

    def asked(place: str) -> list[object]:
        pins = [next(versions.requests(context, tool, place), None) for tool in ENGINES]
        locked = [list(lockfile.entries_for(world, tool, place)) for tool in ENGINES]
        declared = [each.engine for each in engine.nearest_declarations(world, place)]
        return [[pin and pin[1].text for pin in pins], locked, declared]

    if other != directory and asked(other) != asked(directory):
        raise TenvError(
            f"{other}, which holds the --config file, asks for another engine or version than "
            f"the working directory {directory}",
            f"pass --working-dir {shell_word(other)}",
        )


def engine_command_at(world: World, directory: str) -> int | None:
    """The index of the engine's subcommand, where the command line runs one in this one unit."""
    start = 0
    if world.position_of("run") == 0:
        start = (world.position_of("--") or 0) + 1
    if world.argument_is_option(start) or not units.unit_file(world, directory):
        return None
    if not any(world.position_of(word) == start for word in ENGINE_COMMANDS):
        return None
    return None if units.runs_many_units(world) else start


def _refuse_early(context: Context, directory: str) -> None:
    """Where one unit is run, say plainly what the dispatcher would say through Terragrunt."""
    world = context.world
    start = engine_command_at(world, directory)
    if start is None:
        return
    command = arguments.Command(world, start)
    guards.check_ci_only(world, directory, command)
    if (
        tf_path_flag(world)
        or units.own_tf_path(world)
        or command.is_harmless
        or command.word == "graph"
    ):
        return
    if not engine.unit_binary(world, directory, strict=True):
        from tenv.resolve.inference import decide

        decide(context, directory)
