"""The files of a directory that name a version: each tool's own, mise's and `.tool-versions`."""

from __future__ import annotations

import os

from tenv import limits
from tenv.errors import TenvError
from tenv.formats.text import FileError, Origin, decode, line_of, parse_toml
from tenv.project import tree
from tenv.project.pins.pin import Pin, parse_plain, toml_string
from tenv.tools import ATMOS, TERRAFORM, TOOLS, Tool, find_engine
from tenv.world import MISSING, World

_TOOL_VERSIONS = ".tool-versions"

# Where there is none of these, and no environment, nothing of mise's need be imported.
_MISE_FOLDERS = (".config", ".mise", "mise")
_MISE_FILES = (
    "mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml", ".rtx.toml",
    ".rtx.local.toml", ".miserc.toml",
)  # fmt: skip
_MISE_ENVIRONMENT_VARIABLES = ("MISE_ENV", "MISE_PROFILE", "MISE_ENVIRONMENT")

# The usual ones, relative to the directory. `directory_of` knows them all.
PIN_FILES_OF_ALL_TOOLS = (
    _TOOL_VERSIONS, "mise.toml", ".mise.toml", "mise.local.toml", "mise.lock", "mise/config.toml",
    ".mise/config.toml", ".config/mise.toml", ".config/mise/config.toml",
)  # fmt: skip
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
        from tenv.project.pins import atmos

        return atmos.directory_of(path)
    if name.endswith((".toml", ".lock")):
        from tenv.project.pins import mise_files

        return mise_files.directory_of(folder, name)
    return None


def files_of_mise(world: World, directory: str) -> list[str]:
    """Those of the project that mise reads there, strongest first."""
    from tenv.project.pins import mise_files

    return mise_files.paths_above(world, directory, world.once(_environments, directory))


def is_of_mise(pin: Pin) -> bool:
    name = os.path.basename(pin.origin.name)
    return name.endswith((".toml", ".lock")) and name not in _PLAIN_NAMES


def override_of(world: World, tool: Tool, pin: Pin) -> Pin | None:
    """What `asdf shell` or `mise shell` has put in place of a pin in that manager's file."""
    is_shared = os.path.basename(pin.origin.name) == _TOOL_VERSIONS
    names = [f"ASDF_{tool.title}", f"ASDF_{tool.name}"] if is_shared else []
    names += [f"MISE_{tool.title}"] if is_shared or is_of_mise(pin) else []
    for name in (f"{each}_VERSION".upper().replace("-", "_") for each in names):
        if versions := world.variable(name).split():
            from tenv.project.pins import asdf

            override = Pin(asdf.request_text(versions[0]), Origin(name))
            try:
                override.request()
            except TenvError as fault:  # such as `path:` or `ref:`
                return Pin.failed(fault, name, is_malformed=True)
            return override
    return None


def read_plain_pin(world: World, path: str) -> Pin | None:
    """A file that holds one request and nothing else, as the user's defaults do."""
    text = _read(world, path)
    return None if text is None else parse_plain(path, text)


def parse_pin(tool: Tool, path: str, text: str) -> Pin | None:
    """What one file says by itself."""
    name = os.path.basename(path)
    if name == _TOOL_VERSIONS:
        from tenv.project.pins import asdf

        return asdf.parse(tool, path, text)
    if name.endswith((".yaml", ".yml")):
        from tenv.project.pins import atmos

        return atmos.parse_pin(path, text)
    if not name.endswith(".toml"):
        return parse_plain(path, text)
    if name in tool.pin_files:
        return _parse_switch_toml(tool, path, text)
    from tenv.project.pins import mise

    return mise.parse(tool, mise.File(path, text))


def _read(world: World, path: str) -> str | None:
    data = world.read(path, limits.PIN_FILE_BYTES)
    return None if data is None else decode(data)


def _gather(world: World, tool: Tool, directory: str, start: str) -> list[Pin]:
    prefix = os.path.join(directory, "")
    own = [pin for name in tool.pin_files for pin in _in_file(world, tool, prefix + name)]
    of_asdf = _in_file(world, tool, prefix + _TOOL_VERSIONS)
    of_mise = []
    environments = world.once(_environments, start)
    ranges = [pin for pin in of_asdf if pin.is_range]
    if environments or ranges or world.once(_has_sign_of_mise, directory):
        from tenv.project.pins import mise_files

        of_mise = mise_files.pins(world, tool, directory, start, environments)
        for pin in ranges:
            pin.depends_on_start = True
            of_mise += mise_files.locked(world, tool, pin, start, environments)
    found = own + of_mise + of_asdf
    if tool is ATMOS:
        from tenv.project.pins import atmos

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


def _in_file(world: World, tool: Tool, path: str) -> list[Pin]:
    try:
        text = world.once(_read, path)
        pin = None if text is None else parse_pin(tool, path, text)
    except TenvError as fault:
        pin = Pin.failed(fault, path)
    return [pin] if pin else []


def _has_sign_of_mise(world: World, directory: str) -> bool:
    prefix = os.path.join(directory, "")
    if any(world.kind(prefix + name) != MISSING for name in _MISE_FOLDERS):
        return True
    try:
        return any(_read(world, prefix + name) is not None for name in _MISE_FILES)
    except TenvError:  # a broken link, for one, which is to be reported
        return True


def _environments(world: World, directory: str) -> tuple[str, ...]:
    """mise's `env`: from a variable, or else from the nearest file that sets it."""
    for variable in _MISE_ENVIRONMENT_VARIABLES:
        if world.personal and (value := world.variable(variable)):
            return tuple(filter(None, value.split(",")))
    return world.once(_environments_by_file, directory)


def _environments_by_file(world: World, directory: str) -> tuple[str, ...]:
    homes = world.once(tree.home_directories)
    if directory in (homes[1:] if world.personal else homes):
        return ()
    prefix = os.path.join(directory, "")
    for path in (f"{prefix}.miserc.toml", f"{prefix}.config{os.sep}miserc.toml"):
        if world.is_file(path):
            from tenv.project.pins import mise

            try:
                if (names := mise.environments(world, path)) is not None:
                    return tuple(names)
            except TenvError:  # mise goes on without it too; mise_files.py reports it
                pass
    parent = os.path.dirname(directory)
    return () if parent == directory else world.once(_environments_by_file, parent)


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
