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

CONFLICT_START = "<<<<<<<"

_SEARCHES_BEFORE_INDEX = 8
_MEND = "correct it, or restore it from version control"


class MergeConflictError(FileError):
    """The lock holds git's conflict markers."""


class Entry(Origin):
    """The line that locks a root."""

    __slots__ = ("root",)

    def __init__(self, name: str, line: int, root: str) -> None:
        super().__init__(name, line)
        self.root = root

    @property
    def directory(self) -> str:
        return os.path.normpath(os.path.join(os.path.dirname(self.name), self.root))


class Lock:
    def __init__(self, directory: str, text: str = "") -> None:
        self.directory = directory
        self.path = os.path.join(directory, FILE_NAME)
        self.roots: dict[str, dict[str, Version]] = {}  # by relative path, then tool name
        self.hashes: dict[tuple[str, Version], dict[str, str]] = {}  # then by asset name
        self.line_end = "\n"
        self._text = text
        self._searches = 0
        self._lines: dict[str, int] = {}

    def origin(self, root: str) -> Entry:
        return Entry(self.path, self._line_of(f'"{escaped(root)}"'), root)

    def _line_of(self, key: str) -> int:
        """A shim asks for a few lines, and searches. `check` asks for all, and needs an index."""
        self._searches += 1
        if self._searches <= _SEARCHES_BEFORE_INDEX:
            position = self._text.find(f"\n{key} = {{")
            return self._text.count("\n", 0, position + 1) + 1
        if not self._lines:
            for number, line in enumerate(self._text.split("\n"), 1):
                self._lines[line.rpartition(" = {")[0]] = number
        return self._lines.get(key, 1)

    def version_of(self, root: str, tool: Tool) -> Version | None:
        return self.roots.get(root, {}).get(tool.name)

    def entries(self, world: World, tool: Tool, directory: str) -> dict[Version, Entry]:
        """The locked version. Above several roots there may be more than one."""
        root = tree.relative(directory, self.directory)
        roots = [root]
        if not tool.is_engine and tool.name not in self.roots.get(root, ()):
            roots = self._roots_served_from(root, tool)
        elif root not in self.roots:  # a unit that Terragrunt generated has its stack's entry
            above = (d for d in tree.upwards(directory)[1:] if tree.is_within(d, self.directory))
            stacks = [each for each in above if world.is_file(os.path.join(each, tree.STACK_FILE))]
            roots = [tree.relative(each, self.directory) for each in stacks]
            roots = [each for each in roots if each in self.roots][:1]
        first = {self.roots.get(each, {}).get(tool.name): each for each in reversed(roots)}
        return {version: self.origin(each) for version, each in first.items() if version}

    def _roots_served_from(self, root: str, tool: Tool) -> list[str]:
        """Terragrunt, Terramate and Atmos are started above their roots, or inside one."""
        having = [each for each, tools in self.roots.items() if tool.name in tools]
        below = [each for each in having if root == "." or each.startswith(f"{root}/")]
        above = [each for each in having if each == "." or root.startswith(f"{each}/")]
        return below or sorted(above, key=lambda each: (each != ".", len(each)))[-1:]


def escaped(text: str) -> str:
    """As it stands between TOML's double quotes."""
    if text.isprintable() and '"' not in text and "\\" not in text:
        return text
    return "".join(c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in text)


def governing(world: World, directory: str) -> tuple[Lock | None, str]:
    """The directory's lock, and the spelling by which that knows it.

    A link that is a root of its own has its own entries. Any other takes its target's.
    """

    def nearest(start: str) -> Lock | None:
        locks = (world.once(lock_in, each) for each in tree.project_directories(world, start))
        return next(filter(None, locks), None)

    linked = tree.linked_part(world, directory)
    if linked and (lock := nearest(os.path.dirname(linked[-1]))):
        names = [tree.relative(each, lock.directory) for each in linked]
        if any(root in names or root.startswith(f"{names[0]}/") for root in lock.roots):
            return lock, directory
    real = world.real_path(directory)
    return nearest(real), real


def lock_for(world: World, directory: str) -> Lock | None:
    return governing(world, directory)[0]


def entries_for(world: World, tool: Tool, directory: str) -> dict[Version, Entry]:
    lock, spelling = governing(world, directory)
    return lock.entries(world, tool, spelling) if lock else {}


def lock_in(world: World, directory: str) -> Lock | None:
    data = world.read(os.path.join(directory, FILE_NAME))
    return None if data is None else parse(directory, data)


def parse(directory: str, data: bytes) -> Lock:
    text = decode(data)
    lock = Lock(directory, text)
    lock.line_end = "\r\n" if b"\r" in data else "\n"
    start = Origin(lock.path, 1)
    if (marker := f"\n{text}".find(f"\n{CONFLICT_START}")) >= 0:
        origin = Origin(lock.path, text.count("\n", 0, marker) + 1)
        raise MergeConflictError(origin, "the lock has a merge conflict", "run `tenv lock`")
    table = parse_toml(text, lock.path, _MEND)
    check_format(table.get("format"), FORMAT, start)
    read: dict[int, dict[str, Version]] = {}  # entries that are written alike are one object
    for root, tools in _table(table.get("roots", {}), start).items():
        if id(tools) not in read:
            read[id(tools)] = _entry(lock, root, tools)
        lock.roots[root] = read[id(tools)].copy()
    for name, versions in _table(table.get("sha256", {}), start).items():
        for version, assets in _table(versions, start).items():
            hashes = {asset: str(digest) for asset, digest in _table(assets, start).items()}
            lock.hashes[name, _version(version, start)] = hashes
    return lock


def _entry(lock: Lock, root: str, tools: object) -> dict[str, Version]:
    start = Origin(lock.path, 1)
    try:
        return {name: _version(value, start) for name, value in _table(tools, start).items()}
    except FileError as fault:  # only now is its line worth finding
        problem = fault.problem.removeprefix(f"{start}: ")
        raise FileError(lock.origin(root), problem, _MEND) from None


def _table(value: object, origin: Origin) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise FileError(origin, "the lock is damaged", _MEND)
    return value


def _version(value: object, origin: Origin) -> Version:
    version = Version.release(value) if isinstance(value, str) else None
    if version is None:
        raise FileError(origin, f"'{value}' is not an exact version", _MEND)
    return version
