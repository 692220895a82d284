"""Telling which Terragrunt unit a call belongs to."""

from __future__ import annotations

import os

from tenv.project import lockfile, tree
from tenv.project.pins import pin_files
from tenv.resolve.inputs import arguments
from tenv.tools import TERRAGRUNT
from tenv.version import Version
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenv.project.terragrunt.sources import OtherSource
    from tenv.project.terragrunt.unit import Unit

ROOT_FILE = "root.hcl"
AUTOINCLUDE_FILE = "terragrunt.autoinclude.hcl"
AUTOINCLUDE_RELEASE = Version(1, 1)
CACHE = ".terragrunt-cache"
GENERATED_UNITS = ".terragrunt-stack"
WORKING_DATA = (".git", ".terraform", CACHE)  # directories that tools fill for themselves

# Our Terragrunt shim tells the shims below it what it saw on its command line.
LAUNCH_VARIABLE = "_TENV_TERRAGRUNT_DIR"
START_VARIABLE = "_TENV_TERRAGRUNT_START"  # its own working directory
CONFIG_VARIABLE = "_TENV_TERRAGRUNT_CONFIG"
OWN_PATH_VARIABLE = "_TENV_TERRAGRUNT_TF_PATH"
AUTOINCLUDE_VARIABLE = "_TENV_TERRAGRUNT_AUTOINCLUDE"  # "1" or "0": whether that version reads it
SOURCE_VARIABLE = "_TENV_TERRAGRUNT_SOURCE"
SOURCE_MAP_VARIABLE = "_TENV_TERRAGRUNT_SOURCE_MAP"  # a line for each pair
MANY_VARIABLE = "_TENV_TERRAGRUNT_MANY"  # set with a source, for a run over many units

TF_PATH_VARIABLES = ("TG_TF_PATH", "TERRAGRUNT_TFPATH")

_ALL_UNITS = ("run-all", "-a", "-all", "--all")
_SELECTED_UNITS = ("stack", "-graph", "--graph")
_SELECTING_VARIABLES = ("TG_GRAPH", "TG_FILTER", "TG_FILTER_AFFECTED")
_DIGEST_LENGTH = 27  # SHA-1 in base64, unpadded


def launch_directory(world: World) -> str | None:
    """Where our Terragrunt shim, above this call, was told to work."""
    spelled = world.variable(LAUNCH_VARIABLE)
    return tree.place(world, spelled) if spelled else None


def is_under_terragrunt(world: World) -> bool:
    return bool(world.variable(LAUNCH_VARIABLE) or cache_digest(world.working_directory()))


def runs_many_units(world: World) -> bool:
    """Of a call of Terragrunt itself."""
    is_all = any(world.position_of(word) is not None for word in _ALL_UNITS)
    return is_all or world.is_set("TG_ALL") or selects_units(world)


def selects_units(world: World) -> bool:
    """Whether the units of the run may be others than those below its directory."""
    return (
        any(world.position_of(word) is not None for word in _SELECTED_UNITS)
        or bool(world.arguments_with("--filter"))
        or any(map(world.is_set, _SELECTING_VARIABLES))
    )


def named_config(world: World) -> str:
    """What `--config` or its variable says, to this call or to the Terragrunt above it."""
    if world.variable(LAUNCH_VARIABLE):
        return world.variable(CONFIG_VARIABLE)
    return arguments.terragrunt_setting(world, "config", "terragrunt-config")


def stated_sources(world: World) -> dict[str, str]:
    """What a call of Terragrunt puts in place of the units' sources, by the variables above."""
    source = arguments.terragrunt_setting(world, "source", "terragrunt-source")
    pairs = arguments.terragrunt_list(world, "source-map", "terragrunt-source-map")
    if source or pairs:
        world.repeatable = False  # a URL may hold a token
    many = "1" if source and runs_many_units(world) else ""
    return {SOURCE_VARIABLE: source, SOURCE_MAP_VARIABLE: "\n".join(pairs), MANY_VARIABLE: many}


def _other_source(world: World, directory: str) -> OtherSource | None:
    names = (SOURCE_VARIABLE, SOURCE_MAP_VARIABLE, MANY_VARIABLE)
    launch = launch_directory(world)
    told = map(world.private_variable, names) if launch else world.once(stated_sources).values()
    source, pairs, many = told
    if not (source or pairs):
        return None
    from tenv.project.terragrunt.sources import OtherSource

    return OtherSource(source, pairs, is_whole=not many and launch in (None, directory))


def has_experiment(world: World, name: str) -> bool:
    """Of a call of Terragrunt itself."""
    named = ",".join(arguments.terragrunt_list(world, "experiment")).split(",")
    return name in named or arguments.terragrunt_switch(world, "experiment-mode")


def heeds_engine_blocks(world: World) -> bool:
    """Terragrunt passes over them unless it is asked not to."""
    is_on = arguments.terragrunt_switch(
        world, "experimental-engine", "terragrunt-experimental-engine"
    ) or has_experiment(world, "iac-engine")
    return is_on and not arguments.terragrunt_switch(world, "no-engine")


def unit_file(world: World, directory: str) -> str | None:
    return world.once(_unit_file, directory)


def _unit_file(world: World, directory: str) -> str | None:
    names: tuple[str, ...] = tree.UNIT_FILES
    if config := world.once(named_config):
        is_launch = directory == (launch_directory(world) or tree.current(world))
        names = (config if is_launch else os.path.basename(config), *names)
    paths = (os.path.normpath(os.path.join(directory, name)) for name in names)
    return next((path for path in paths if world.is_file(path)), None)


def unit_in(world: World, directory: str) -> Unit | None:
    return world.once(_unit_in, directory)


def _unit_in(world: World, directory: str) -> Unit | None:
    path = unit_file(world, directory)
    if path is None:
        return None
    from tenv.project.terragrunt.unit import Unit

    autoinclude = os.path.join(os.path.dirname(path), AUTOINCLUDE_FILE)
    is_read = world.is_file(autoinclude) and _reads_autoinclude(world, directory)
    start, source = world.variable(START_VARIABLE), _other_source(world, directory)
    return world.once(Unit, path, autoinclude if is_read else "", start, source)


def _reads_autoinclude(world: World, directory: str) -> bool:
    """By the Terragrunt that is running, or else by the one that the project asks for."""
    if told := world.variable(AUTOINCLUDE_VARIABLE):
        return told == "1"
    above = tree.project_directories(world, directory)
    found = (pin.text for each in above for pin in world.once(pin_files.pins_in, TERRAGRUNT, each))
    asked = [
        world.variable(TERRAGRUNT.variable) or next(found, ""),
        *map(str, lockfile.entries_for(world, TERRAGRUNT, directory)),
    ]
    versions = filter(None, map(Version.parse, asked))
    return not any(each.written > 1 and each.core < AUTOINCLUDE_RELEASE for each in versions)


def is_dispatcher(path: str) -> bool:
    parent, name = os.path.split(path)
    return name in ("tf", "tf.exe") and os.path.basename(parent) == "libexec"


def own_tf_path(world: World) -> tuple[str, str] | None:
    """The binary that the user told Terragrunt to run, and how they did."""
    if value := world.variable(OWN_PATH_VARIABLE):
        return value, "Terragrunt's --tf-path"
    for name in TF_PATH_VARIABLES:
        if (value := world.variable(name)) and not is_dispatcher(value):
            return value, name
    return None


def _looks_like_digest(name: str) -> bool:
    return (
        len(name) == _DIGEST_LENGTH
        and name[-1] in "AEIMQUYcgkosw048"
        and name.isascii()
        and name.replace("-", "").replace("_", "").isalnum()
        and not name.islower()
    )


def cache_digest(directory: str) -> str | None:
    """A cache is `<download dir>/<digest of the unit's path>/<digest of its source>/...`."""
    names = directory.split(os.sep)
    for index in range(len(names) - 1, 0, -1):
        if _looks_like_digest(names[index]) and _looks_like_digest(names[index - 1]):
            return names[index - 1]
    return None
