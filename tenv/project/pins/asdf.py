"""`.tool-versions`, and the spellings of tools and versions that mise shares with it."""

from __future__ import annotations

from tenv.formats.text import FileError, Origin
from tenv.project.pins.pin import Pin, lines, only, unquoted
from tenv.tools import Tool


def names_tool(name: str, tool: Tool) -> bool:
    """Whether a name such as `aqua:hashicorp/terraform` is this tool's."""
    bare = name.partition("[")[0].rpartition(":")[2].lower()
    return bare in (tool.name, tool.title.lower(), tool.repository)


def request_text(text: str) -> str:
    """Here `latest:1.9` and `prefix:1.9` mean the newest 1.9.x."""
    scope, _, prefix = text.partition(":")
    is_prefix = scope in ("latest", "prefix") and prefix.replace(".", "").isdigit()
    return prefix.rstrip(".") if is_prefix else text


def parse(tool: Tool, path: str, text: str) -> Pin | None:
    """The tool's pin, or else a line that was meant to be one."""
    pins, malformed = [], None
    for origin, line in lines(path, text):
        name, *versions = line.split() or [""]
        if not names_tool(name.rstrip(":"), tool):
            malformed = malformed or _malformed(tool, origin, line)
        elif not versions:
            raise FileError(origin, f"no version follows '{name}'", "write one after it")
        elif versions[0].startswith(("{{", "{%")):
            raise FileError(origin, "tenv evaluates no template in this file", "write the version")
        else:
            pins.append(Pin(request_text(unquoted(versions[0])), origin))
    return only(pins) if pins else malformed


def _malformed(tool: Tool, origin: Origin, line: str) -> Pin | None:
    """The spellings of other files and of mise's command line: `terraform@1.5.7` and its like."""
    for name, _, version in (line.partition("@"), line.partition("="), line.rpartition(":")):
        if names_tool(name, tool):
            problem = f"'{line[:80]}' pins nothing, since a space must follow the tool's name"
            fault = FileError(origin, problem, f"write `{name} {unquoted(version.strip())[:80]}`")
            return Pin.failed(fault, origin.name, is_malformed=True)
    return None
