"""Atmos's `version.use` and `version.constraint`, from the configuration that Atmos would load."""

from __future__ import annotations

import os

from tenv.errors import TenvError, require_libraries
from tenv.formats.text import FileError, Origin, decode
from tenv.project import tree
from tenv.project.pins.pin import Pin
from tenv.tools import ATMOS
from tenv.version import Version
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenv.project.requirements import Requirements

_FRAGMENT_DIRECTORIES = ("atmos.d", ".atmos.d")
_SYSTEM_DIRECTORY = "/usr/local/etc/atmos"


def config_file(world: World, directory: str) -> str | None:
    paths = (os.path.join(directory, name) for name in ATMOS.config_files)
    return next((path for path in paths if world.is_file(path)), None)


def directory_of(path: str) -> str | None:
    """The directory that a file configures, going by its absolute path alone."""
    folder, name = os.path.split(path)
    if os.path.basename(folder) in _FRAGMENT_DIRECTORIES:
        return os.path.dirname(folder)
    return folder if name in ATMOS.config_files else None


def named_places(world: World, directory: str, named: list[str]) -> list[str]:
    """Those that outrank the project's, strongest first. `named` is from `--config-path`."""
    places = [*named, world.variable("ATMOS_CLI_CONFIG_PATH")]
    return [world.real_path(os.path.join(directory, place)) for place in places if place]


def personal_places(world: World) -> list[str]:
    homes = world.once(tree.home_directories)[:1]
    return [*(os.path.join(home, ".atmos") for home in homes), _SYSTEM_DIRECTORY]


def _places(world: World, directory: str, named: list[str], personal: bool) -> list[str]:
    """The directories that Atmos reads, strongest first."""
    places = named_places(world, directory, named)
    places += [directory, tree.repository_root(world, directory) or directory]
    places += tree.project_directories(world, directory)
    if personal:
        places += personal_places(world)
    return list(dict.fromkeys(places))


def files_of(world: World, place: str) -> list[str]:
    """Strongest first."""
    if world.is_file(place):
        return [place]
    found = [config_file(world, place) or ""]
    for folder in (os.path.join(place, name) for name in _FRAGMENT_DIRECTORIES):
        names = world.names(folder, (".yaml", ".yml"))
        found += [os.path.join(folder, name) for name in reversed(names)]
    return [path for path in found if path and world.is_file(path)]


def pins_at(world: World, place: str) -> list[Pin]:
    """The `version.use` that wins among the files of one place, if any has one."""
    for path in files_of(world, place):
        try:
            pin = parse_pin(path, decode(world.read_existing(path)))
        except TenvError as fault:
            pin = Pin.failed(fault, path)
        if pin:
            return [pin]
    return []


def parse_pin(path: str, text: str) -> Pin | None:
    if not any(f"use{after}" in text for after in ":\"' \t") or "version" not in text:
        return None
    require_libraries()
    from tenv.formats import yaml_nodes

    node = yaml_nodes.at(yaml_nodes.parse(text, path), "version", "use")
    if not (node and (value := yaml_nodes.text_of(node))):
        return None
    origin = yaml_nodes.origin_of(node, path)
    if node.tag.startswith("!"):
        problem = f"version.use could not be evaluated (it uses {node.tag})"
        raise FileError(origin, problem, "write the version itself, or set ATMOS_VERSION")
    return requested(value, origin)


def requested(text: str, origin: Origin) -> Pin:
    """What Atmos would switch to. It takes a bare number for that of a pull request."""
    if text.startswith(("pr:", "sha:", "ref:")) or text.isdigit():
        problem = f"'{text[:80]}' is an unreleased build of Atmos, which tenv cannot verify"
        next_step = "ask for a release, or run a copy of Atmos that is not tenv's"
        return Pin(text, origin, FileError(origin, problem, next_step))
    return Pin(text, origin)


def requirements(world: World, directory: str, named: list[str], personal: bool) -> Requirements:
    """`named` holds the directories given by `--config-path`."""
    from tenv.project.requirements import Requirement, Requirements

    settings: dict[str, tuple[str, Origin]] = {}
    for place in _places(world, directory, named, personal):
        for path in files_of(world, place):
            settings = world.once(_constraint_settings, path) | settings
    found = Requirements()
    if "require" in settings:
        text, origin = settings["require"]
        if text.startswith("!"):
            found.unknown.append(
                f"version.constraint.require at {origin} could not be evaluated (it uses {text})"
            )
        else:
            found.known.append(Requirement("version.constraint.require", text, origin))
            if settings.get("enforcement", ("fatal",))[0] in ("warn", "silent"):
                found.known[0].ignored_from = Version(0)
    return found


def _constraint_settings(world: World, path: str) -> dict[str, tuple[str, Origin]]:
    text = decode(world.read_existing(path))
    if "constraint" not in text:
        return {}
    require_libraries()
    from tenv.formats import yaml_nodes

    constraint = yaml_nodes.at(yaml_nodes.parse(text, path), "version", "constraint")
    if constraint and yaml_nodes.text_of(constraint):
        origin = yaml_nodes.origin_of(constraint, path)
        raise FileError(
            origin, "version.constraint is not a mapping", "write `require: CONSTRAINT` below it"
        )
    return {
        key: (node.tag if node.tag.startswith("!") else value, yaml_nodes.origin_of(node, path))
        for key, node in yaml_nodes.members(constraint).items()
        if (value := yaml_nodes.text_of(node))
    }
