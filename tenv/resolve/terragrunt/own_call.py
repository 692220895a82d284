"""The answer for `terragrunt` itself, with what its command line says about the engine."""

from __future__ import annotations

import os

from tenv.errors import NotInstalledError, TenvError
from tenv.formats.text import Origin
from tenv.messages import shell_word
from tenv.project import tree
from tenv.resolve import declarations, requests
from tenv.resolve.guards.every_call import check_ci_only
from tenv.resolve.inputs import arguments, directories, units
from tenv.resolve.judge import judge
from tenv.resolve.question import Answer, Question
from tenv.resolve.root import Root
from tenv.resolve.tables import engines
from tenv.tools import ENGINE_COMMANDS, ENGINES, TERRAGRUNT, engine_of_program
from tenv.world import World


def answer(question: Question, directory: str) -> Answer:
    context = question.context
    owner = Root(context, directories.owner_of(context.world, directory))
    root = owner if owner.directory == directory else Root(context, directory)
    found = judge(question, owner)
    try:
        if named := config_file(context.world):
            _refuse_two_answers(root, named)
        else:
            _refuse_early(root)
    except TenvError as refusal:
        return found.replace(refusal=refusal, may_install=False)
    if found.choice and found.is_only_missing and units.runs_many_units(context.world):
        return found.replace(refusal=_with_its_range(found))
    return found


def _with_its_range(found: Answer) -> TenvError | None:
    """A bare `install` above the units would not know their constraints."""
    assert found.choice and found.refusal
    demand = found.choice.demand
    if not demand.limits.constraints or demand.needed:
        return found.refusal
    terms = [str(each.constraint) for each in demand.limits.constraints]
    if demand.request.prefix:
        terms.append(f"~> {demand.request.text}.0")
    elif demand.request.constraint:
        terms.append(str(demand.request.constraint))
    command = f"tenv {TERRAGRUNT.command} install {shell_word(', '.join(dict.fromkeys(terms)))}"
    return NotInstalledError(found.refusal.problem, f"run `{command}`")


def own_program(root: Root) -> tuple[str, Origin] | None:
    """A `terraform_binary` that is the path of an engine, so that no version of ours runs there.

    Any other program may be a wrapper that calls a shim. The path is fit for a message.
    """
    binary = declarations.unit_binary(root, strict=False)
    if not (binary and os.path.dirname(binary[0])):
        return None
    from tenv.resolve.inputs.system import is_shim

    program, origin = binary
    unversioned = program.removesuffix(".exe").rstrip("0123456789.").removesuffix("v").rstrip("-_")
    path = os.path.join(root.directory, program)
    if engine_of_program(unversioned) and not is_shim(root.world, path):
        return root.shown(program), origin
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


def _refuse_two_answers(root: Root, config_file: str) -> None:
    """With --config elsewhere, either directory could be the one whose pins are meant."""
    other = Root(root.context, os.path.dirname(config_file))

    def asked(place: Root) -> list[object]:
        pins = [next(requests.written(place, tool), None) for tool in ENGINES]
        locked = [list(place.entries(tool)) for tool in ENGINES]
        declared = [each.engine for each in declarations.nearest(place)]
        return [[pin and pin.text for pin in pins], locked, declared]

    if other.directory != root.directory and asked(other) != asked(root):
        raise TenvError(
            f"{other.directory}, which holds the --config file, asks for another engine or version "
            f"than the working directory {root.directory}",
            f"pass --working-dir {shell_word(other.directory)}",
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


def _refuse_early(root: Root) -> None:
    """Where one unit is run, say plainly what the dispatcher would say through Terragrunt."""
    world = root.world
    start = engine_command_at(world, root.directory)
    if start is None:
        return
    command = arguments.Command(world, start)
    check_ci_only(root, command)
    if (
        tf_path_flag(world)
        or units.own_tf_path(world)
        or command.is_harmless
        or command.word == "graph"
    ):
        return
    if not declarations.unit_binary(root, strict=True):
        engines.decide(root)
