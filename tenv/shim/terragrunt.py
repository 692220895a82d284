"""The variables that point Terragrunt at a dispatcher, which decides for each unit."""

from __future__ import annotations

from tenv.errors import TenvError
from tenv.project import config, tree
from tenv.project.pins import pin_files
from tenv.resolve.context import Context
from tenv.resolve.inputs import units
from tenv.resolve.terragrunt import own_call
from tenv.tools import ENGINES
from tenv.version import Version
from tenv.world import PROGRAM, World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_RENAMED_VARIABLES = Version(0, 73)
_AUTOINCLUDE_EXPERIMENT_RELEASE = Version(1, 0, 8)
_ANSWER_KEY_VARIABLE = "TG_VERSION_MANAGER_FILE_NAME"
_HEEDS_ANSWER_KEY = Version(0, 82, 3)
_ANSWER_KEY_LEVELS = 6
_USUAL_INCLUDES = ("root.hcl", "env.hcl", "account.hcl", "region.hcl", "common.hcl", "versions.hcl")


def variables(context: Context, version: Version | None) -> dict[str, str]:
    world = context.world
    flag = own_call.tf_path_flag(world)
    found = {units.LAUNCH_VARIABLE: own_call.spelled_directory(world)}
    told = {
        units.START_VARIABLE: tree.spelled(world),
        units.OWN_PATH_VARIABLE: flag,
        units.CONFIG_VARIABLE: own_call.config_file(world),
        units.AUTOINCLUDE_VARIABLE: str(int(_reads_autoinclude(world, version))) if version else "",
        **world.once(units.stated_sources),
    }
    for name, value in told.items():
        if value or world.variable(name):  # one that a hook inherits is emptied
            found[name] = value
    if not flag:
        found |= _engine_path(context, version)
    if not world.variable(_ANSWER_KEY_VARIABLE):
        found[_ANSWER_KEY_VARIABLE] = _answer_key(by_unit=not _is_one_engine(context, found))
    return found


def version_query_in_each_unit(environ: Mapping[str, str], version: Version | None) -> str:
    """The flag with which Terragrunt will ask each unit's engine for its version, if it will."""
    if version and version < _HEEDS_ANSWER_KEY:
        return "--version" if version < _RENAMED_VARIABLES else "-version"
    return "-version" if tree.VALUES_FILE in environ.get(_ANSWER_KEY_VARIABLE, "") else ""


def _is_one_engine(context: Context, told: dict[str, str]) -> bool:
    """To find that out here is far cheaper than to start the engine once more for each unit."""
    world = context.world
    if not units.runs_many_units(world) or units.selects_units(world):
        return False
    from tenv.resolve.terragrunt.dispatch import is_one_engine

    world.repeatable = False
    below = Context(World({**world.environ, **told}), context.store.root, context.shims)
    return is_one_engine(below, told[units.LAUNCH_VARIABLE])


def _reads_autoinclude(world: World, version: Version) -> bool:
    if not _AUTOINCLUDE_EXPERIMENT_RELEASE <= version.core < units.AUTOINCLUDE_RELEASE:
        return version.core >= units.AUTOINCLUDE_RELEASE
    return units.has_experiment(world, "stack-dependencies")


def _engine_path(context: Context, version: Version | None) -> dict[str, str]:
    world, dispatcher = context.world, context.shims.dispatcher
    current, old = units.TF_PATH_VARIABLES
    names = [current, old]
    if version:
        names = [old] if version < _RENAMED_VARIABLES else [current]
    values = [world.variable(name) for name in (*names, current, old)]
    own = next((value for value in values if value and not units.is_dispatcher(value)), None)
    if not own and world.kind(dispatcher) != PROGRAM:
        raise TenvError(f"{dispatcher} is missing", "run `tenv setup`")
    return dict.fromkeys(names, own or dispatcher)


def _answer_key(*, by_unit: bool) -> str:
    """Terragrunt asks for the engine's version once for all units in which these files agree."""
    names = [name for tool in ENGINES for name in tool.pin_files]
    names += [*pin_files.PIN_FILES_OF_ALL_TOOLS, config.FILE_NAME, *_USUAL_INCLUDES]
    names += tree.UNIT_FILES if by_unit else ()
    unique = list(dict.fromkeys(names))
    paths = ["../" * level + name for level in range(_ANSWER_KEY_LEVELS) for name in unique]
    paths += (units.AUTOINCLUDE_FILE, tree.VALUES_FILE) if by_unit else ()
    return ",".join(paths)
