"""`tenv.toml`. For each key the nearest file wins, but every file's `[allow]` counts."""

from __future__ import annotations

import os

from tenv import __version__, limits
from tenv.errors import require_libraries
from tenv.formats.text import FileError, Origin, check_format, decode, line_of, parse_toml
from tenv.project import tree
from tenv.tools import (
    COMMAND_ALIASES,
    COMMAND_GROUPS,
    COMPANIONS,
    ENGINE_COMMANDS,
    Tool,
    find_engine,
    find_tool,
)
from tenv.version import Constraint, Version
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenv.project.requirements import Requirement

FILE_NAME = "tenv.toml"
FORMAT = 1

KEYS = (
    "format", "engine", "ci_only", "state_guard", "allow", "min_release_age", "exclude",
    "companions", "requires_tenv", "plan",
)  # fmt: skip

_MOST_NOTICES = 10
_SECONDS = {"h": 3600, "d": 86400, "w": 604800}


class Config:
    """One file, or several merged."""

    def __init__(self) -> None:
        self.engine: tuple[Tool, Origin] | None = None
        self.ci_only: tuple[list[str], Origin] | None = None
        self.state_guard: tuple[bool, Origin] | None = None
        self.allow: list[tuple[Tool, Requirement]] = []
        self.min_release_age: tuple[int, Origin] | None = None  # in seconds
        self.companions: tuple[list[Tool], Origin] | None = None
        self.exclude: tuple[list[str], Origin] | None = None
        self.requires_tenv: tuple[str, Origin] | None = None
        self.plan: tuple[object, Origin] | None = None  # as it is written: only --plan reads it
        self.unknown_keys: list[tuple[str, Origin]] = []
        self.notices: list[str] = []

    def policy(self, tool: Tool) -> tuple[Requirement, ...]:
        return tuple(rule for its_tool, rule in self.allow if its_tool is tool)


def config_in(world: World, directory: str) -> Config:
    path = os.path.join(directory, FILE_NAME)
    config = Config()
    data = world.read(path, limits.PIN_FILE_BYTES)
    if data is None:
        return config
    text = decode(data)
    table = parse_toml(text, path)
    if "format" in table:
        check_format(table["format"], FORMAT, Origin(path, line_of(text, "format")))
    for key, value in table.items():
        if key == "allow":
            config.allow = _allow(value, path, text)
        elif key in KEYS:
            _set(config, key, value, Origin(path, line_of(text, key)))
    unknown = [key for key in table if key not in KEYS]
    for key in unknown[:_MOST_NOTICES]:
        origin = Origin(path, line_of(text, key))
        config.unknown_keys.append((key, origin))
        config.notices.append(f"{origin}: the key '{key}' is ignored; tenv knows {', '.join(KEYS)}")
    if more := len(unknown[_MOST_NOTICES:]):
        config.notices.append(f"{path}: {more} more keys are ignored")
    return config


def _set(config: Config, key: str, value: object, origin: Origin) -> None:
    if key == "engine":
        engine = find_engine(str(value))
        if engine is None:
            raise FileError(origin, f"'{value}' is no engine", 'write "tofu" or "terraform"')
        config.engine = (engine, origin)
    elif key == "ci_only":
        listed = _strings(value, origin, "ci_only is not a list of commands", '["apply"]')
        names = [" ".join(command.lower().split()) for command in listed]
        config.ci_only = ([COMMAND_ALIASES.get(name, name) for name in names], origin)
        for name in filter(_is_unknown_command, names):
            config.notices.append(
                f"{origin}: ci_only's '{name}' is no subcommand, so it guards nothing"
            )
    elif key == "state_guard":
        if not isinstance(value, bool):
            raise FileError(origin, "state_guard is not true or false", "write one, with no quotes")
        config.state_guard = (value, origin)
    elif key == "min_release_age":
        from tenv import ages

        age = ages.parse(str(value), "".join(_SECONDS))
        if age is None:
            example = 'write hours, days or weeks, as in "36h", "7d" or "2w"'
            raise FileError(origin, "min_release_age is not an age", example)
        config.min_release_age = (age[0] * _SECONDS[age[1]], origin)
    elif key == "companions":
        by_name = {tool.name: tool for tool in COMPANIONS}
        names = _strings(value, origin, "companions is not a list of tools", '["tflint"]')
        for name in names:
            if name not in by_name:
                raise FileError(origin, f"'{name}' is no companion", f"use {', '.join(by_name)}")
        config.companions = ([tool for tool in COMPANIONS if tool.name in names], origin)
    elif key == "exclude":
        globs = _strings(value, origin, "exclude is not a list of paths", '["examples/*"]')
        config.exclude = (globs, origin)
    elif key == "requires_tenv":
        config.requires_tenv = (str(value), origin)
    elif key == "plan":
        config.plan = (value, origin)


def _allow(table: object, path: str, text: str) -> list[tuple[Tool, Requirement]]:
    from tenv.project.requirements import Requirement

    example = 'write `[allow]`, and below it a line such as terraform = ">= 1.5.7"'
    if not isinstance(table, dict):
        raise FileError(Origin(path, line_of(text, "allow")), "allow is not a table", example)
    found = []
    for name, value in table.items():
        origin, tool = Origin(path, line_of(text, "allow", name)), find_tool(name)
        if tool is None:
            next_step = "move it above [allow]" if name in KEYS else example
            raise FileError(origin, f"'{name}' in [allow] is no tool", next_step)
        if not isinstance(value, str):
            raise FileError(origin, f"{name} in [allow] is not a constraint in quotes", example)
        rule = Requirement("[allow]", value, origin)
        rule.any_prerelease = True
        found.append((tool, rule))
    return found


def _strings(value: object, origin: Origin, problem: str, example: str) -> list[str]:
    if not isinstance(value, list) or not all(type(each) is str and each.strip() for each in value):
        raise FileError(origin, problem, f"write {example}")
    return value


def _is_unknown_command(name: str) -> bool:
    first, _, second = name.partition(" ")
    return second not in COMMAND_GROUPS.get(first, ()) if second else first not in ENGINE_COMMANDS


def config_for(world: World, directory: str) -> Config:
    """The settings in force in a directory. Fails where they need another version of tenv."""
    merged = Config()
    for each in tree.project_directories(world, directory):
        config = world.once(config_in, each)
        merged.engine = merged.engine or config.engine
        merged.ci_only = merged.ci_only or config.ci_only
        merged.state_guard = merged.state_guard or config.state_guard
        merged.allow += config.allow
        merged.min_release_age = merged.min_release_age or config.min_release_age
        merged.companions = merged.companions or config.companions
        merged.requires_tenv = merged.requires_tenv or config.requires_tenv
        merged.plan = merged.plan or config.plan
        merged.notices += config.notices
    if merged.requires_tenv:
        _check_tenv_version(*merged.requires_tenv)
    return merged


def _check_tenv_version(specifier: str, origin: Origin) -> None:
    # A plain lower bound means the same in PEP 440, and spares the shim a library.
    simple, own = Constraint.parse(specifier), Version.release(__version__)
    is_lower_bound = simple and all(sign == ">=" and not v.pre for sign, v in simple.terms)
    if simple and own and is_lower_bound and simple.allows(own):
        return
    require_libraries()
    from packaging.specifiers import SpecifierSet

    try:
        satisfied = SpecifierSet(specifier).contains(__version__, prereleases=True)
    except ValueError:
        problem = f"requires_tenv '{specifier}' is not a PEP 440 specifier"
        raise FileError(origin, problem, 'write one such as ">= 0.1"') from None
    if not satisfied:
        problem = f"this project needs tenv {specifier}, and this is {__version__}"
        raise FileError(origin, problem, "install a version of tenv that fits")
