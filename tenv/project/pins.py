"""Files that name a version: each tool's own, `.tool-versions` and mise's."""

from __future__ import annotations

import os

from tenv import limits
from tenv.errors import TenvError
from tenv.project.text import FileError, Origin, decode, line_of, parse_toml
from tenv.request import Request
from tenv.tools import TERRAFORM, Tool, find_engine
from tenv.world import World

_MISE_FILES = ("mise.toml", ".mise.toml")
PIN_FILES_OF_ALL_TOOLS = (".tool-versions", *_MISE_FILES)

_BLANK = " \t\f\v\xa0\u200b\ufeff"
_QUOTES = ('""', "''", "\u201c\u201d", "\u2018\u2019")


class Pin:
    """A request as written. A faulty one fails only when it is the one that counts."""

    __slots__ = ("fault", "is_malformed", "origin", "text")

    def __init__(
        self,
        text: str,
        origin: Origin,
        fault: TenvError | None = None,
        *,
        is_malformed: bool = False,
    ) -> None:
        self.text = text
        self.origin = origin
        self.fault = fault
        self.is_malformed = is_malformed  # a line that asdf and mise take for no pin of this tool

    @property
    def is_local(self) -> bool:
        """Whether it is in one of the files that mise's users keep out of version control."""
        return self.origin.name.endswith((".local.toml", ".local.lock"))

    def request(self) -> Request:
        if self.fault:
            raise self.fault
        try:
            return Request(self.text)
        except TenvError as error:
            raise FileError(self.origin, error.problem, error.next_step) from None


def pins_in(world: World, tool: Tool, directory: str) -> list[Pin]:
    """The tool's pins in one directory, strongest first."""
    found = []
    for name in tool.pin_files + PIN_FILES_OF_ALL_TOOLS:
        path = os.path.join(directory, name)
        try:
            text = world.once(_read, path)
            found += [] if text is None else parse_pins(tool, path, text)
        except TenvError as fault:
            origin = fault.origin if isinstance(fault, FileError) else Origin(path, 1)
            found.append(Pin("", origin, fault))
    return found


def read_plain_pin(world: World, path: str) -> Pin | None:
    """A file that holds one request and nothing else, as the user's defaults do."""
    text = _read(world, path)
    return None if text is None else _plain(path, text)


def parse_pins(tool: Tool, path: str, text: str) -> list[Pin]:
    pin = parse_pin(tool, path, text)
    if pin is None and os.path.basename(path) == ".tool-versions":
        return _malformed(tool, path, text)
    return [pin] if pin else []


def _malformed(tool: Tool, path: str, text: str) -> list[Pin]:
    found = []
    for origin, line in _lines(path, text):
        for separator in "@=:":
            name, _, version = line.partition(separator)
            if _names_tool(name, tool):
                problem = f"'{line}' pins nothing, since a space must follow the tool's name"
                fault = FileError(origin, problem, f"write `{name} {version.strip()}`")
                found.append(Pin(version.strip(), origin, fault, is_malformed=True))
    return found


def parse_pin(tool: Tool, path: str, text: str) -> Pin | None:
    name = os.path.basename(path)
    if name == ".tool-versions":
        return _tool_versions(tool, path, text)
    if name in _MISE_FILES:
        return _mise(tool, path, text)
    if name.endswith(".toml"):
        return _switch_toml(tool, path, text)
    return _plain(path, text)


def _read(world: World, path: str) -> str | None:
    data = world.read(path, limits.PIN_FILE_BYTES)
    return None if data is None else decode(data)


def _lines(path: str, text: str) -> list[tuple[Origin, str]]:
    """The lines that say something, without their comments."""
    stripped = (line.partition("#")[0].strip(_BLANK) for line in text.split("\n"))
    return [(Origin(path, number), line) for number, line in enumerate(stripped, 1) if line]


def _unquoted(text: str) -> str:
    return text[1:-1].strip() if len(text) > 1 and text[0] + text[-1] in _QUOTES else text


def _only(pins: list[Pin]) -> Pin:
    for pin in pins[1:]:
        if pin.text != pins[0].text:
            problem = f"a second version follows '{pins[0].text[:40]}'"
            return Pin(pin.text, pin.origin, FileError(pin.origin, problem, "keep one of them"))
    return pins[0]


def _plain(path: str, text: str) -> Pin:
    pins = [Pin(_unquoted(line), origin) for origin, line in _lines(path, text)]
    if pins:
        return _only(pins)
    origin = Origin(path, 1)
    return Pin(
        "", origin, FileError(origin, "the file names no version", "write one, or delete it")
    )


def _names_tool(name: str, tool: Tool) -> bool:
    """Whether a name of asdf's or mise's, such as `aqua:hashicorp/terraform`, is this tool."""
    bare = name.partition("[")[0].rpartition(":")[2].lower()
    return bare in (tool.name, tool.title.lower(), tool.repository)


def _asdf_pin(text: str, origin: Origin) -> Pin:
    """There, `latest:1.9` and `prefix:1.9` mean the newest 1.9.x."""
    scope, _, prefix = text.partition(":")
    is_prefix = scope in ("latest", "prefix") and prefix.replace(".", "").isdigit()
    return Pin(prefix.rstrip(".") if is_prefix else text, origin)


def _tool_versions(tool: Tool, path: str, text: str) -> Pin | None:
    pins = []
    for origin, line in _lines(path, text):
        name, *versions = line.split() or [""]
        if _names_tool(name, tool):
            if not versions:
                raise FileError(origin, f"no version follows '{name}'", "write one after it")
            pins.append(_asdf_pin(_unquoted(versions[0]), origin))
    return _only(pins) if pins else None


def _mise(tool: Tool, path: str, text: str) -> Pin | None:
    if tool.name not in text.lower():
        return None
    tools = parse_toml(text, path).get("tools")
    pins = []
    for name, value in tools.items() if isinstance(tools, dict) else ():
        if _names_tool(name, tool):
            first = value[0] if isinstance(value, list) and value else value
            version = first.get("version") if isinstance(first, dict) else first
            origin = Origin(path, line_of(text, "tools", name, str(version)))
            pins.append(_asdf_pin(_toml_string(version, origin), origin))
    return _only(pins) if pins else None


def _switch_toml(tool: Tool, path: str, text: str) -> Pin | None:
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
    return Pin(_toml_string(table["version"], origin), origin)


def _toml_string(value: object, origin: Origin) -> str:
    if not isinstance(value, str):  # as a number, 1.10 would be 1.1
        raise FileError(origin, "the version is not a string", 'write it in quotes, as "1.9.8"')
    return value
