"""`tenv.lock`: the version for each root and tool, and each version's hashes."""

from __future__ import annotations

import os

from tenv.project import tree
from tenv.project.text import FileError, Origin, check_format, decode, parse_toml
from tenv.tools import Tool
from tenv.version import Version
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FILE_NAME = tree.LOCK_FILE
FORMAT = 1
STACK_FILE = "terragrunt.stack.hcl"

_MEND = "restore it from version control, or delete it and run `tenv lock`"


class Lock:
    def __init__(self, directory: str) -> None:
        self.directory = directory
        self.path = os.path.join(directory, FILE_NAME)
        self.roots: dict[str, dict[str, Version]] = {}  # by relative path, then tool name
        self.hashes: dict[tuple[str, Version], dict[str, str]] = {}  # then by asset name
        self.line_end = "\n"
        self._lines: dict[str, int] = {}

    def origin(self, root: str) -> Origin:
        return Origin(self.path, self._lines.get(_quoted(root), 1))

    def entries(self, world: World, tool: Tool, directory: str) -> dict[Version, Origin]:
        """The locked version. Above several roots there may be more than one."""
        directory = world.real_path(directory)
        root = tree.relative(directory, self.directory)
        roots = [root]
        if not tool.is_engine and tool.name not in self.roots.get(root, ()):
            roots = self._roots_served_from(root, tool)
        elif root not in self.roots:  # a unit that Terragrunt generated has its stack's entry
            above = (d for d in tree.upwards(directory)[1:] if tree.is_within(d, self.directory))
            stacks = [each for each in above if world.is_file(os.path.join(each, STACK_FILE))]
            roots = [tree.relative(each, self.directory) for each in stacks]
            roots = [each for each in roots if each in self.roots][:1]
        locked = ((each, self.roots.get(each, {}).get(tool.name)) for each in reversed(roots))
        return {version: self.origin(each) for each, version in locked if version}

    def _roots_served_from(self, root: str, tool: Tool) -> list[str]:
        """Terragrunt, Terramate and Atmos are started above their roots, or inside one."""
        having = [each for each, tools in self.roots.items() if tool.name in tools]
        below = [each for each in having if root == "." or each.startswith(f"{root}/")]
        above = [each for each in having if each == "." or root.startswith(f"{each}/")]
        return below or sorted(above, key=lambda each: (each != ".", len(each)))[-1:]

    def text(self) -> str:
        lines = ["# Written by `tenv lock`. Commit it; change it with `tenv upgrade`."]
        lines += [f"format = {FORMAT}", "", "[roots]"]
        for root, tools in sorted(self.roots.items()):
            versions = ", ".join(f'{name} = "{tools[name]}"' for name in sorted(tools))
            lines.append(f"{_quoted(root)} = {{ {versions} }}")
        for (name, version), assets in sorted(self.hashes.items()):
            lines += ["", f'[sha256.{name}."{version}"]']
            lines += [f'{_quoted(asset)} = "{assets[asset]}"' for asset in sorted(assets)]
        return self.line_end.join([*lines, ""])


def _quoted(text: str) -> str:
    if not text.isprintable() or '"' in text or "\\" in text:
        text = "".join(
            c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in text
        )
    return f'"{text}"'


def lock_for(world: World, directory: str) -> Lock | None:
    """The nearest lock in the project."""
    for each in tree.project_directories(world, world.real_path(directory)):
        if lock := world.once(lock_in, each):
            return lock
    return None


def entries_for(world: World, tool: Tool, directory: str) -> dict[Version, Origin]:
    lock = lock_for(world, directory)
    return lock.entries(world, tool, directory) if lock else {}


def lock_in(world: World, directory: str) -> Lock | None:
    data = world.read(os.path.join(directory, FILE_NAME))
    return None if data is None else parse(directory, data)


def parse(directory: str, data: bytes) -> Lock:
    lock = Lock(directory)
    lock.line_end = "\r\n" if b"\r" in data else "\n"
    text = decode(data)
    table = parse_toml(text, lock.path, _MEND)
    check_format(table.get("format"), FORMAT, Origin(lock.path, 1))
    for number, line in enumerate(text.split("\n"), 1):
        lock._lines.setdefault(line.rpartition(" = {")[0], number)
    for root, tools in _table(table.get("roots", {}), Origin(lock.path, 1)).items():
        origin = lock.origin(root)
        lock.roots[root] = {name: _version(v, origin) for name, v in _table(tools, origin).items()}
    origin = Origin(lock.path, 1)
    for name, versions in _table(table.get("sha256", {}), origin).items():
        for version, assets in _table(versions, origin).items():
            hashes = {asset: str(digest) for asset, digest in _table(assets, origin).items()}
            lock.hashes[name, _version(version, origin)] = hashes
    return lock


def _table(value: object, origin: Origin) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise FileError(origin, "the lock is damaged", _MEND)
    return value


def _version(value: object, origin: Origin) -> Version:
    version = Version.release(value) if isinstance(value, str) else None
    if version is None:
        raise FileError(origin, f"'{value}' is not an exact version", _MEND)
    return version
