"""What mise's files say: `[tools]`, templates over `[vars]`, and `mise.lock`."""

from __future__ import annotations

import os

from tenv import limits
from tenv.errors import TenvError
from tenv.formats.text import FileError, Origin, decode, line_of, parse_toml
from tenv.project.pins import asdf
from tenv.project.pins.pin import Pin, only, toml_string
from tenv.tools import Tool
from tenv.version import Version
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TEMPLATE_MARKS = ("{{", "{%", "{#")
_ONLY_VARS = "write the version itself, or put it in [vars] and write {{ vars.NAME }}"


class File:
    """One of mise's. It is parsed only for a word that it holds, so its faults stop no more."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self._document: dict[str, Any] | None = None

    def get(self, key: str, word: str) -> object:
        if word not in self.text.lower():
            return None
        if self._document is None:
            self._document = parse_toml(self.text, self.path)
        return self._document.get(key)

    def table(self, key: str, word: str) -> dict[str, Any]:
        found = self.get(key, word)
        return found if isinstance(found, dict) else {}

    def origin(self, *phrases: str) -> Origin:
        return Origin(self.path, line_of(self.text, *phrases))


def load(world: World, path: str) -> File:
    return File(path, decode(world.read_existing(path, limits.PIN_FILE_BYTES)))


def environments(world: World, path: str) -> list[str] | None:
    """Those that a `.miserc.toml` chooses, where it does."""
    names = world.once(load, path).get("env", "env")
    return [str(name) for name in names] if isinstance(names, list) else None


def variable_in(file: File, name: str) -> object:
    value = file.table("vars", "vars").get(name)
    return value.get("value") if isinstance(value, dict) else value


def parse(tool: Tool, file: File) -> Pin | None:
    """The file's pin. A template stays as it is written."""
    found = []
    for name, value in file.table("tools", tool.name).items():
        if asdf.names_tool(name, tool):
            version = value[0] if isinstance(value, list) and value else value
            if isinstance(version, dict):
                version = version.get("version", version.get("prefix"))
            origin = file.origin("tools", name, str(version))
            found.append(Pin(asdf.request_text(toml_string(version, origin)), origin))
    return only(found) if found else None


def locked(world: World, tool: Tool, pin: Pin, path: str) -> list[Pin]:
    """The version that mise has locked a range to. `path` is the file that asks for the range."""
    if not (pin.is_range and _uses_lock(world, path)):
        return []
    return _fitting(world, tool, pin, [os.path.join(_lock_folder(path), _lock_name(path))])


def locked_anywhere(
    world: World, tool: Tool, pin: Pin, paths: list[str], environments: tuple[str, ...]
) -> list[Pin]:
    """For `.tool-versions`, mise tries the locks beside all of its files, the weakest first."""
    variants = [*(f"{name}." for name in environments), ""]
    names = [f"mise.{variant}local.lock" for variant in variants if world.personal]
    names += [f"mise.{variant}lock" for variant in variants]
    folders = [_lock_folder(path) for path in reversed(paths) if _uses_lock(world, path)]
    locks = [os.path.join(folder, name) for folder in dict.fromkeys(folders) for name in names]
    return _fitting(world, tool, pin, locks)


def _uses_lock(world: World, path: str) -> bool:
    try:
        return world.once(load, path).table("settings", "lockfile").get("lockfile") is not False
    except TenvError:  # which is reported where the file has a pin
        return True


def _lock_folder(path: str) -> str:
    return os.path.dirname(path).removesuffix(f"{os.sep}conf.d")


def _lock_name(path: str) -> str:
    """For `.mise.prod.local.toml` it is `mise.prod.local.lock`."""
    stem, _, variant = os.path.basename(path).lstrip(".").partition(".")
    if stem in ("mise", "config"):
        return f"mise.{variant.removesuffix('toml')}lock"
    return "mise.local.lock" if path.endswith(".local.toml") else "mise.lock"


def _fitting(world: World, tool: Tool, pin: Pin, locks: list[str]) -> list[Pin]:
    found = []
    for path in filter(world.is_file, locks):
        try:
            found += [each for each in _entries(tool, world.once(load, path)) if each.narrows(pin)]
        except TenvError as fault:
            return [Pin.failed(fault, path, is_malformed=True)]
    if pin.text == "latest":
        found.sort(key=lambda each: Version.release(each.text) or Version(0), reverse=True)
    return found[:1]


def _entries(tool: Tool, lock: File) -> list[Pin]:
    found = []
    for name, value in lock.table("tools", tool.name).items():
        if asdf.names_tool(name, tool):
            for entry in value if isinstance(value, list) else [value]:
                version = str(entry.get("version") if isinstance(entry, dict) else entry)
                found.append(Pin(version, lock.origin("tools", name, version)))
    return found


def is_template(pin: Pin) -> bool:
    return not pin.fault and any(mark in pin.text for mark in _TEMPLATE_MARKS)


def evaluated(world: World, template: Pin, paths: list[str]) -> Pin:
    """What the template gives with the `vars` of these files, which come strongest first."""
    try:
        value = _filled(template, world.once(_variables, tuple(paths)))
    except TenvError as fault:
        value = Pin.failed(fault, template.origin.name)
    pin = Pin(asdf.request_text(value.text), value.origin, value.fault)
    pin.depends_on_start, pin.variable = True, value.variable
    return pin


def _variables(world: World, paths: tuple[str, ...]) -> dict[str, Pin]:
    """Each may use those that are set before it. A fault counts only where it is used."""
    found: dict[str, Pin] = {}
    for path in reversed(paths):
        file = world.once(load, path)
        for name in file.table("vars", "vars"):
            if name == "_":  # loads more from a file or a script, which may replace any
                problem = "tenv does not load vars from other files or scripts"
                fault = FileError(file.origin("vars", name), problem, _ONLY_VARS)
                found = dict.fromkeys(found, Pin.failed(fault, path))
            else:
                found[name] = _variable(file, name, found)
    return found


def _variable(file: File, name: str, earlier: dict[str, Pin]) -> Pin:
    value = variable_in(file, name)
    pin = Pin(str(value), file.origin("vars", name))
    if type(value) not in (str, int):
        problem = f"vars.{name} is not a string"
        pin.fault = FileError(pin.origin, problem, 'write it in quotes, as "1.9.8"')
    pin.variable = name
    return pin if pin.fault else _filled(pin, earlier)


def _filled(template: Pin, variables: dict[str, Pin]) -> Pin:
    """With each `{{ vars.NAME }}` filled in. Where that is all, it is the variable itself."""
    text, *placeholders = template.text.split("{{")
    origin = template.origin
    for placeholder in placeholders:
        expression, closed, after = placeholder.partition("}}")
        name = _name_in(expression) if closed else ""
        if not name:
            return _not_evaluated(template)
        if name not in variables:
            problem = f"the template uses vars.{name}, which the project's files do not set"
            return Pin.failed(FileError(origin, problem, _ONLY_VARS), origin.name)
        value = variables[name]
        if value.fault or not (text or after or placeholders[1:]):
            return value
        text = (text + value.text + after)[: limits.REQUEST_CHARACTERS + 1]
    filled = Pin(text, origin) if placeholders else template
    return _not_evaluated(template) if is_template(filled) else filled


def _name_in(expression: str) -> str:
    """The NAME of `vars.NAME` or `vars["NAME"]`, and otherwise nothing."""
    expression = expression.removeprefix("-").removesuffix("-").strip()
    for before, after in (("vars.", ""), ('vars["', '"]'), ("vars['", "']")):
        name = expression.removeprefix(before).removesuffix(after)
        is_word = (name.replace("-", "_") if after else name).isidentifier()
        if is_word and expression == before + name + after:
            return name
    return ""


def _not_evaluated(template: Pin) -> Pin:
    problem = f"the template '{template.text[:80]}' does more than read vars, so it is not run"
    return Pin.failed(FileError(template.origin, problem, _ONLY_VARS), template.origin.name)
