"""Which files mise reads in a directory, and in what order. mise.py reads what is in them."""

from __future__ import annotations

import os

from tenv import limits
from tenv.errors import TenvError
from tenv.project import tree
from tenv.project.pins import mise
from tenv.project.pins.pin import Pin
from tenv.tools import Tool
from tenv.world import DIRECTORY, World

# Each as its folder and the start of its name, strongest first.
_FILES = (
    ("", ".mise"), ("", "mise"), ("", ".rtx"), ("mise", "config"), (".mise", "config"),
    (".mise/conf.d", "*"), (".config", "mise"), (".config/mise", "mise"),
    (".config/mise", "config"), (".config/mise/conf.d", "*"),
)  # fmt: skip
_FILES_OF_AN_ENVIRONMENT = (
    ("", ".mise"), (".mise", "config"), ("", "mise"), ("mise", "config"), (".config", "mise"),
    (".config/mise", "config"),
)  # fmt: skip
_FOLDERS = (".config", ".config/mise", ".config/mise/conf.d", ".mise", ".mise/conf.d", "mise")


def pins(
    world: World, tool: Tool, directory: str, start: str, environments: tuple[str, ...]
) -> list[Pin]:
    """Strongest first, for a command run in `start`."""
    found = []
    for path in world.once(_paths, directory, environments):
        try:
            pin = mise.parse(tool, world.once(mise.load, path))
            if pin and mise.is_template(pin):
                pin = mise.evaluated(world, pin, paths_above(world, start, environments))
            found += [*mise.locked(world, tool, pin, path), pin] if pin else []
        except TenvError as fault:
            found.append(Pin.failed(fault, path))
    return _damaged_settings(world, tool, directory) + found


def locked(
    world: World, tool: Tool, pin: Pin, start: str, environments: tuple[str, ...]
) -> list[Pin]:
    """The version that mise has locked a range in `.tool-versions` to."""
    paths = paths_above(world, start, environments)
    return mise.locked_anywhere(world, tool, pin, paths, environments)


def directory_of(folder: str, name: str) -> str | None:
    """The directory that a `.toml` or `.lock` file configures, if it is one of mise's."""
    stems = ["*", name[0] + name[1:].partition(".")[0]]
    if name.startswith("mise.") and name.endswith(".lock"):
        stems.append("config")  # it stands beside config.toml too
    for inner, stem in (*reversed(_FILES), ("", ".miserc"), (".config", "miserc")):
        ending = f"/{inner}".rstrip("/").replace("/", os.sep)
        if stem in stems and folder.endswith(ending):
            return folder.removesuffix(ending) or os.sep
    return None


def _damaged_settings(world: World, tool: Tool, directory: str) -> list[Pin]:
    """A `.miserc.toml` that cannot be read matters where it could choose a pin of the tool."""
    path = os.path.join(directory, ".miserc.toml")
    try:
        if world.is_file(path):
            mise.environments(world, path)
    except TenvError as fault:
        names = [name for name in world.names(directory, (".toml",)) if "mise." in name]
        files = (world.once(mise.load, os.path.join(directory, name)) for name in names)
        if any(tool.name in file.text for file in files):
            return [Pin.failed(fault, path, is_malformed=True)]
    return []


def paths_above(world: World, start: str, environments: tuple[str, ...]) -> list[str]:
    above = tree.project_directories(world, start) or tree.upwards(start)
    return [path for each in above for path in world.once(_paths, each, environments)]


def _paths(world: World, directory: str, environments: tuple[str, ...]) -> list[str]:
    found = []
    for name in _names(world, _folders(world, directory), environments):
        path = os.path.join(directory, name)
        if name.endswith("*.toml"):
            folder = os.path.dirname(path)
            names = reversed(world.names(folder, (".toml",)))
            found += [os.path.join(folder, each) for each in names if _is_fragment(world, each)]
        elif _exists(world, path):
            found.append(path)
    return found


def _folders(world: World, directory: str) -> list[str]:
    """Those of mise's that exist."""
    found = [""]
    for folder in _FOLDERS:
        path = os.path.join(directory, *folder.split("/"))
        if folder.rpartition("/")[0] in found and world.kind(path) == DIRECTORY:
            found.append(folder)
    if ".config/mise" in found and directory in world.once(tree.home_directories):
        # There it holds mise's own defaults, which are not tenv's.
        return [folder for folder in found if not folder.startswith(".config/")]
    return found


def _names(world: World, folders: list[str], environments: tuple[str, ...]) -> list[str]:
    """The files to look for where there are those folders, strongest first."""
    groups = [(f".{name}", _FILES_OF_AN_ENVIRONMENT) for name in reversed(environments)]
    return [
        os.path.join(*folder.split("/"), f"{stem}{variant}{local}.toml")
        for variant, files in [*groups, ("", _FILES)]
        for local in ((".local", "") if world.personal else ("",))
        for folder, stem in files
        if folder in folders and not (local and stem == "*")
    ]


def _is_fragment(world: World, name: str) -> bool:
    return not name.startswith(".") and (world.personal or not name.endswith(".local.toml"))


def _exists(world: World, path: str) -> bool:
    """Anything of that name, so that a broken link is reported and not passed over."""
    try:
        return world.read(path, limits.PIN_FILE_BYTES) is not None
    except TenvError:
        return True
