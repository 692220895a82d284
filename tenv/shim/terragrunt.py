"""The `terragrunt` shim: it points Terragrunt at a dispatcher that decides for each unit."""

from __future__ import annotations

import os

from tenv.errors import TenvError
from tenv.messages import shell_word
from tenv.project import config, lockfile, pins, tree
from tenv.resolve import arguments, engine, units, versions
from tenv.shim import guards
from tenv.tools import ENGINE_COMMANDS, ENGINES, TERRAGRUNT
from tenv.version import Version
from tenv.world import PROGRAM, World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenv.shim.launch import Launch
    from tenv.shim.planning import Planner

_RENAMED_VARIABLES = Version(0, 73)
_MANY_UNITS = ("-a", "-all", "--all", "-graph", "--graph")
_MANY_UNITS_VARIABLES = ("TG_ALL", "TG_GRAPH", "TG_FILTER", "TG_FILTER_AFFECTED")
_ANSWER_KEY_VARIABLE = "TG_VERSION_MANAGER_FILE_NAME"
_ANSWER_KEY_LEVELS = 6
_USUAL_INCLUDES = ("root.hcl", "env.hcl", "account.hcl", "region.hcl", "common.hcl", "versions.hcl")


def plan(planner: Planner) -> Launch:
    world = planner.world
    directory = arguments.work_directory(world, TERRAGRUNT)
    flags = ("--tf-path", "-tf-path", "--terragrunt-tfpath", "-terragrunt-tfpath")
    flag = arguments.flag_value(world, *flags) or ""
    config_file = arguments.terragrunt_setting(world, "config", "terragrunt-config")
    spelled = tree.spelled(world, arguments.stated_directory(world, TERRAGRUNT))
    if config_file:
        config_file = _config_path(world, spelled, config_file)
        _refuse_two_answers(planner, directory, config_file)
    else:
        _refuse_early(planner, directory, has_own_path=bool(flag))
    launch = planner.launch(TERRAGRUNT, units.owner_of(world, directory))

    # One that a hook inherits from another Terragrunt is emptied.
    launch.variables[units.LAUNCH_VARIABLE] = spelled
    for name, value in (
        (units.OWN_PATH_VARIABLE, flag),
        (units.CONFIG_VARIABLE, config_file),
    ):
        if value or world.variable(name):
            launch.variables[name] = value
    if not flag:
        _point_at_engine(launch)
    if not world.variable(_ANSWER_KEY_VARIABLE):
        launch.variables[_ANSWER_KEY_VARIABLE] = _answer_key()
    return launch


def _config_path(world: World, directory: str, name: str) -> str:
    beside = os.path.join(directory, name)
    is_beside = world.is_file(beside) or not os.path.dirname(name)
    return tree.current(world, beside if is_beside else name)


def _refuse_two_answers(planner: Planner, directory: str, config_file: str) -> None:
    """With --config elsewhere, either directory could be the one whose pins are meant."""
    world, other = planner.world, os.path.dirname(config_file)

    def asked(place: str) -> list[object]:
        pins = [next(versions.requests(planner.context, tool, place), None) for tool in ENGINES]
        locked = [list(lockfile.entries_for(world, tool, place)) for tool in ENGINES]
        declared = [each.engine for each in engine.nearest_declarations(world, place)]
        return [[pin and pin[1].text for pin in pins], locked, declared]

    if other != directory and asked(other) != asked(directory):
        raise TenvError(
            f"{other}, which holds the --config file, asks for another engine or version than "
            f"the working directory {directory}",
            f"pass --working-dir {shell_word(other)}",
        )


def _point_at_engine(launch: Launch) -> None:
    world, shims = launch.context.world, launch.context.shims
    current, old = units.TF_PATH_VARIABLES
    version = launch.decision and launch.decision.version
    names = [old if version < _RENAMED_VARIABLES else current] if version else [current, old]
    values = [world.variable(name) for name in (*names, current, old)]
    own = next((value for value in values if value and not units.is_dispatcher(value)), None)
    if not own and world.kind(shims.dispatcher) != PROGRAM:
        raise TenvError(f"{shims.dispatcher} is missing", "run `tenv setup`")
    for name in names:
        if world.variable(name) != (own or shims.dispatcher):
            launch.variables[name] = own or shims.dispatcher


def _answer_key() -> str:
    """Terragrunt asks for the engine's version once for all units in which these files agree."""
    names = [name for tool in ENGINES for name in tool.pin_files]
    names += [*pins.PIN_FILES_OF_ALL_TOOLS, config.FILE_NAME, *units.UNIT_FILES, *_USUAL_INCLUDES]
    unique = list(dict.fromkeys(names))
    return ",".join("../" * level + name for level in range(_ANSWER_KEY_LEVELS) for name in unique)


def _refuse_early(planner: Planner, directory: str, *, has_own_path: bool) -> None:
    """Where one unit is run, say plainly what the dispatcher would say through Terragrunt."""
    world = planner.world
    start = 0
    if world.position_of("run") == 0:
        start = (world.position_of("--") or 0) + 1
    if world.argument_is_option(start) or not units.unit_file(world, directory):
        return
    if not any(world.position_of(word) == start for word in ENGINE_COMMANDS):
        return
    if (
        any(world.position_of(flag) is not None for flag in _MANY_UNITS)
        or world.arguments_with("--filter")
        or any(map(world.is_set, _MANY_UNITS_VARIABLES))
    ):
        return
    command = arguments.Command(world, start)
    guards.check_ci_only(world, directory, command)
    if has_own_path or units.own_tf_path(world) or command.is_harmless or command.word == "graph":
        return
    if not engine.unit_binary(world, directory, strict=True):
        engine.decide(planner.context, directory)
