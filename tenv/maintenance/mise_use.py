"""Whether mise would put its own copy of a tool before the shim.

This goes by mise's files. To ask mise would run the commands in a project's templates.
"""

from __future__ import annotations

import os
from collections.abc import Iterator

from tenv.formats.text import decode
from tenv.messages import shell_word
from tenv.project import tree
from tenv.project.pins import asdf, mise, pin, pin_files
from tenv.resolve.inputs import system
from tenv.tools import Tool
from tenv.world import World

_DISABLING = "disable_tools"


def overtaken(world: World, tool: Tool) -> str:
    """The next step, or nothing where mise leaves the tool alone."""
    installs = world.variable("MISE_INSTALLS_DIR") or os.path.join(
        _folder(world, "DATA", ".local/share"), "installs"
    )
    installed = [
        name for name in world.names(installs) if world.names(os.path.join(installs, name))
    ]
    if not (installed or system.all_on_path(world, "mise")):
        return ""
    own = world.variable("MISE_GLOBAL_CONFIG_FILE") or os.path.join(
        _folder(world, "CONFIG", ".config"), "config.toml"
    )
    paths = filter(world.is_file, [*pin_files.files_of_mise(world, tree.current(world)), own])
    files = [world.once(mise.load, path) for path in paths]
    listed = [name for file in files for name in file.table("tools", tool.name)]
    asked = [name for name in (*listed, *_in_tool_versions(world)) if asdf.names_tool(name, tool)]
    names = asked or [name for name in installed if asdf.names_tool(name, tool)]
    disabled, place = _disabled(world, files)
    name = next((each for each in names if each not in disabled), None)
    if name is None:
        return ""
    if place in ("", own):
        return f"run `mise settings add {_DISABLING} {shell_word(name)}`"
    return f"add {name} to {_DISABLING} in {place}"


def _folder(world: World, kind: str, usual: str) -> str:
    base = world.variable(f"XDG_{kind}_HOME") or os.path.join(tree.home(world), *usual.split("/"))
    return world.variable(f"MISE_{kind}_DIR") or os.path.join(base, "mise")


def _in_tool_versions(world: World) -> Iterator[str]:
    for directory in tree.upwards(tree.current(world)):
        path = os.path.join(directory, ".tool-versions")
        for _, line in pin.lines(path, decode(world.read(path) or b"")):
            yield from line.split()[:1]


def _disabled(world: World, files: list[mise.File]) -> tuple[list[str], str]:
    """With the place that says so. The strongest list replaces the others."""
    if value := world.variable("MISE_DISABLE_TOOLS"):
        return value.split(","), "MISE_DISABLE_TOOLS"
    for file in files:
        if isinstance(names := file.table("settings", _DISABLING).get(_DISABLING), list):
            return names, file.path
    return [], ""
