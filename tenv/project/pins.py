"""The files of a directory that name a version: each tool's own, mise's and `.tool-versions`."""

from __future__ import annotations

import os

from tenv import limits
from tenv.errors import TenvError
from tenv.project import tree
from tenv.project.pin import Pin, parse_plain, toml_string
from tenv.project.text import FileError, Origin, decode, line_of, parse_toml
from tenv.tools import ATMOS, TERRAFORM, TOOLS, Tool, find_engine
from tenv.world import DIRECTORY, World

__all__ = [
    "PIN_FILES_OF_ALL_TOOLS",
    "Pin",
    "directory_of",
    "parse_pin",
    "pins_in",
    "pins_seen_from",
    "read_plain_pin",
]

_TOOL_VERSIONS = ".tool-versions"

# mise's files, each as its folder and the start of its name, strongest first.
_MISE_FILES = (
    ("", ".mise"), ("", "mise"), ("", ".rtx"), ("mise", "config"), (".mise", "config"),
    (".mise/conf.d", "*"), (".config", "mise"), (".config/mise", "mise"),
    (".config/mise", "config"), (".config/mise/conf.d", "*"),
)  # fmt: skip
_MISE_FILES_OF_AN_ENVIRONMENT = (
    ("", ".mise"), (".mise", "config"), ("", "mise"), ("mise", "config"), (".config", "mise"),
    (".config/mise", "config"),
)  # fmt: skip
_MISE_FOLDERS = (".config", ".config/mise", ".config/mise/conf.d", ".mise", ".mise/conf.d", "mise")
_MISE_ENVIRONMENT_VARIABLES = ("MISE_ENV", "MISE_PROFILE", "MISE_ENVIRONMENT")

# Those whose names are fixed, relative to the directory.
PIN_FILES_OF_ALL_TOOLS = (
    _TOOL_VERSIONS,
    "mise.local.toml",
    "mise.lock",
    *(f"{folder}/{stem}.toml".lstrip("/") for folder, stem in _MISE_FILES if stem != "*"),
)
_PLAIN_NAMES = frozenset([_TOOL_VERSIONS, *(name for tool in TOOLS for name in tool.pin_files)])


def pins_in(world: World, tool: Tool, directory: str) -> list[Pin]:
    """The tool's pins in one directory, strongest first.

    mise's local files and MISE_ENV count only in a personal world.
    """
    return _gather(world, tool, directory, directory)


def pins_seen_from(world: World, tool: Tool, directory: str, start: str) -> list[Pin]:
    """The same for a command run in `start`, below, where mise may have other `vars` or `env`."""
    found = world.once(pins_in, tool, directory)
    is_alike = world.once(_environments, start) == world.once(_environments, directory)
    if is_alike and not any(pin.depends_on_start for pin in found):
        return found
    return world.once(_gather, tool, directory, start)


def directory_of(path: str) -> str | None:
    """The directory for which a file may hold a pin, going by its absolute path alone."""
    folder, _, name = path.rpartition(os.sep)
    if name in _PLAIN_NAMES:
        return folder or os.sep
    if name.endswith((".yaml", ".yml")):
        from tenv.project import atmos

        return atmos.directory_of(path)
    if not name.endswith((".toml", ".lock")):
        return None
    stems = ["*", name[0] + name[1:].partition(".")[0]]
    if name.startswith("mise.") and name.endswith(".lock"):
        stems.append("config")  # it stands beside config.toml too
    for inner, stem in (*reversed(_MISE_FILES), ("", ".miserc"), (".config", "miserc")):
        ending = f"/{inner}".rstrip("/").replace("/", os.sep)
        if stem in stems and folder.endswith(ending):
            return folder.removesuffix(ending) or os.sep
    return None


def read_plain_pin(world: World, path: str) -> Pin | None:
    """A file that holds one request and nothing else, as the user's defaults do."""
    text = _read(world, path)
    return None if text is None else parse_plain(path, text)


def parse_pin(tool: Tool, path: str, text: str) -> Pin | None:
    """What one file says by itself."""
    name = os.path.basename(path)
    if name == _TOOL_VERSIONS:
        from tenv.project import asdf

        return asdf.parse(tool, path, text)
    if name.endswith((".yaml", ".yml")):
        from tenv.project import atmos

        return atmos.parse_pin(path, text)
    if not name.endswith(".toml"):
        return parse_plain(path, text)
    if name in tool.pin_files:
        return _parse_switch_toml(tool, path, text)
    from tenv.project import mise

    return mise.parse(tool, mise.File(path, text))


def _read(world: World, path: str) -> str | None:
    data = world.read(path, limits.PIN_FILE_BYTES)
    return None if data is None else decode(data)


def _gather(world: World, tool: Tool, directory: str, start: str) -> list[Pin]:
    own = [pin for name in tool.pin_files for pin in _in_file(world, tool, directory, name)]
    paths = world.once(_mise_paths, directory, world.once(_environments, start))
    of_mise = [pin for path in paths for pin in _in_mise_file(world, tool, path, start)]
    of_asdf = _in_file(world, tool, directory, _TOOL_VERSIONS)
    of_mise += [each for pin in of_asdf for each in _locked_anywhere(world, tool, pin, start)]
    found = own + of_mise + of_asdf
    if tool is ATMOS:
        from tenv.project import atmos

        found += atmos.pins_at(world, directory)
    return _exact_first(found, of_mise) if found[1:] else found


def _exact_first(found: list[Pin], of_mise: list[Pin]) -> list[Pin]:
    """A range yields to an exact pin that fits it. But one file of mise's overrides another."""
    first = next((pin for pin in found if not pin.is_malformed), None)
    if first is None:
        return found
    at = found.index(first)
    rivals = [pin for pin in found[at + 1 :] if first not in of_mise or pin not in of_mise]
    exact = [pin for pin in rivals if pin.narrows(first)]
    return found[:at] + exact + [pin for pin in found[at:] if pin not in exact]


def _in_file(world: World, tool: Tool, directory: str, name: str) -> list[Pin]:
    path = os.path.join(directory, name)
    try:
        text = world.once(_read, path)
        pin = None if text is None else parse_pin(tool, path, text)
    except TenvError as fault:
        pin = Pin.failed(fault, path)
    return [pin] if pin else []


def _locked_anywhere(world: World, tool: Tool, pin: Pin, start: str) -> list[Pin]:
    if not pin.is_range:
        return []
    from tenv.project import mise

    pin.depends_on_start = True
    paths, environments = _mise_paths_above(world, start), world.once(_environments, start)
    return mise.locked_anywhere(world, tool, pin, paths, environments)


def _in_mise_file(world: World, tool: Tool, path: str, start: str) -> list[Pin]:
    from tenv.project import mise

    try:
        pin = mise.parse(tool, world.once(mise.load, path))
        if pin and mise.is_template(pin):
            pin = mise.evaluated(world, pin, _mise_paths_above(world, start))
        return [*mise.locked(world, tool, pin, path), pin] if pin else []
    except TenvError as fault:
        return [Pin.failed(fault, path)]


def _mise_paths_above(world: World, start: str) -> list[str]:
    environments = world.once(_environments, start)
    above = tree.project_directories(world, start) or tree.upwards(start)
    return [path for each in above for path in world.once(_mise_paths, each, environments)]


def _folders(world: World, directory: str) -> tuple[str, ...]:
    """Those of mise's that exist. Most directories have none, and cost three looks."""
    found = [""]
    for folder in _MISE_FOLDERS:
        if folder.rpartition("/")[0] not in found:
            continue
        if world.kind(os.path.join(directory, *folder.split("/"))) == DIRECTORY:
            found.append(folder)
    if ".config/mise" in found and directory in world.once(tree.home_directories):
        # There it holds mise's own defaults, which are not tenv's.
        found = [folder for folder in found if not folder.startswith(".config/")]
    return tuple(found)


def _mise_names(world: World, folders: tuple[str, ...], environments: tuple[str, ...]) -> list[str]:
    """The files to look for where there are those folders, strongest first."""
    groups = [(f".{name}", _MISE_FILES_OF_AN_ENVIRONMENT) for name in reversed(environments)]
    return [
        os.path.join(*folder.split("/"), f"{stem}{variant}{local}.toml")
        for variant, files in [*groups, ("", _MISE_FILES)]
        for local in ((".local", "") if world.personal else ("",))
        for folder, stem in files
        if folder in folders and not (local and stem == "*")
    ]


def _mise_paths(world: World, directory: str, environments: tuple[str, ...]) -> list[str]:
    found = []
    prefix = os.path.join(directory, "")
    for name in world.once(_mise_names, world.once(_folders, directory), environments):
        if name.endswith("*.toml"):
            folder = prefix + os.path.dirname(name)
            names = reversed(world.names(folder, (".toml",)))
            found += [os.path.join(folder, each) for each in names if _is_fragment(world, each)]
        elif _exists(world, prefix + name):
            found.append(prefix + name)
    return found


def _is_fragment(world: World, name: str) -> bool:
    return not name.startswith(".") and (world.personal or not name.endswith(".local.toml"))


def _exists(world: World, path: str) -> bool:
    """Anything of that name, so that a broken link is reported and not passed over."""
    try:
        return world.read(path, limits.PIN_FILE_BYTES) is not None
    except TenvError:
        return True


def _environments(world: World, directory: str) -> tuple[str, ...]:
    """mise's `env`: from a variable, or else from the nearest file that sets it."""
    for variable in _MISE_ENVIRONMENT_VARIABLES:
        if world.personal and (value := world.variable(variable)):
            return tuple(filter(None, value.split(",")))
    homes = world.once(tree.home_directories)
    if directory in (homes[1:] if world.personal else homes):
        return ()
    for name in (".miserc.toml", os.path.join(".config", "miserc.toml")):
        if world.is_file(path := os.path.join(directory, name)):
            from tenv.project import mise

            if (names := mise.environments(world, path)) is not None:
                return tuple(names)
    parent = os.path.dirname(directory)
    return () if parent == directory else world.once(_environments, parent)


def _parse_switch_toml(tool: Tool, path: str, text: str) -> Pin | None:
    table = parse_toml(text, path)
    if "version" not in table:
        return None
    if tool.is_engine:
        product = find_engine(str(table.get("product", TERRAFORM.name)))
        if product is None:
            origin = Origin(path, line_of(text, "product"))
            raise FileError(origin, "the product is unknown", 'write "terraform" or "opentofu"')
        if product is not tool:
            return None
    origin = Origin(path, line_of(text, "version"))
    return Pin(toml_string(table["version"], origin), origin)
