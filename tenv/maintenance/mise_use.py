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
    if not (world.names(installs) or system.all_on_path(world, "mise")):
        return ""
    of_project, of_user = pin_files.files_of_mise(world, tree.current(world)), _of_user(world)
    files = [world.once(mise.load, path) for path in (*of_project, *of_user) if world.is_file(path)]
    asked = [name for file in files for name in file.table("tools", tool.name)]
    enabled, _ = _setting(world, files, "enable_tools")
    disabled, place = _setting(world, files, _DISABLING)
    names = (name for name in (*asked, *_in_tool_versions(world)) if asdf.names_tool(name, tool))
    name = next((n for n in names if n in (enabled or [n]) and n not in disabled), None)
    if name is None:
        return ""
    step = f"add {name} to {_DISABLING} in {place}"
    if place in ("", of_user[0]):
        step = f"run `mise settings add {_DISABLING} {shell_word(name)}`"
    # tenv does not read mise's own default, so without this the newest version would run.
    defaults = (mise.parse(tool, file) for file in files if file.path in of_user)
    if default := next(filter(None, defaults), None):
        return f"run `tenv {tool.command} use {shell_word(default.text)}`, and then {step}"
    return step


def _of_user(world: World) -> list[str]:
    """Strongest first."""
    folder = _folder(world, "CONFIG", ".config")
    fragments = os.path.join(folder, "conf.d")
    return [
        world.variable("MISE_GLOBAL_CONFIG_FILE") or os.path.join(folder, "config.toml"),
        *(os.path.join(fragments, name) for name in reversed(world.names(fragments, (".toml",)))),
    ]


def _folder(world: World, kind: str, usual: str) -> str:
    base = world.variable(f"XDG_{kind}_HOME") or os.path.join(tree.home(world), *usual.split("/"))
    return world.variable(f"MISE_{kind}_DIR") or os.path.join(base, "mise")


def _in_tool_versions(world: World) -> Iterator[str]:
    for directory in tree.upwards(tree.current(world)):
        path = os.path.join(directory, ".tool-versions")
        for _, line in pin.lines(path, decode(world.read(path) or b"")):
            yield from line.split()[:1]


def _setting(world: World, files: list[mise.File], key: str) -> tuple[list[str], str]:
    """A list, with the place that gives it. The strongest replaces the others."""
    variable = f"MISE_{key.upper()}"
    if value := world.variable(variable):
        return value.split(","), variable
    for file in files:
        if isinstance(names := file.table("settings", key).get(key), list):
            return names, file.path
    return [], ""
