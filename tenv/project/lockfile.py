"""`tenv.lock`: the version for each root and tool, and each version's hashes."""

from __future__ import annotations

import os

from tenv.caching import lazy
from tenv.formats import plain_toml
from tenv.formats.text import FileError, Origin, check_format, decode, parse_toml
from tenv.project import tree
from tenv.tools import COMPANIONS, ENGINES, Tool
from tenv.version import Version
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FILE_NAME = tree.LOCK_FILE
FORMAT = 1

CONFLICT_START = "<<<<<<<"

# A root's mark is a set of these words. It says what `lock` could only guess of its engine's entry.
ENGINE, VERSION = "engine", "version"
DISPUTED = "disputed"  # no runner can settle it, but only its state or a choice
Mark = frozenset[str]
NO_MARK: Mark = frozenset()
MARKS_HEADER = "\n[unconfirmed]\n"

_MOST_SEARCHES = 8
_LARGE = 20_000  # characters of entries, from which each is read only when it is asked for
_COMPANION_NAMES = frozenset(tool.name for tool in COMPANIONS)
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
        self.hashes: dict[tuple[str, Version], dict[str, str]] = {}  # then by asset name
        self.line_end = "\n"
        self.is_enforced = False  # whether each root has a generated constraint
        self.text = text
        self._roots: dict[str, dict[str, Version]] | None = {}  # None until they are read
        self._marks: dict[str, Mark] | None = {}  # likewise
        self._positions: dict[str, int] = {}
        self._lines: dict[str, int] = {}

    @lazy
    def _whole(self) -> Lock:
        return _parse_text(self.directory, self.text)

    @property
    def roots(self) -> dict[str, dict[str, Version]]:
        """By relative path, then tool name."""
        if self._roots is None:
            self._roots = self._whole.roots
        return self._roots

    @roots.setter
    def roots(self, roots: dict[str, dict[str, Version]]) -> None:
        self._roots = roots

    @property
    def marks(self) -> dict[str, Mark]:
        """By relative path. A root whose engine is undecided has a mark, and no entry."""
        if self._marks is None:
            self._marks = self._whole.marks
        return self._marks

    @marks.setter
    def marks(self, marks: dict[str, Mark]) -> None:
        self._marks = marks

    def mark_of(self, root: str) -> Mark:
        if self._marks is None and (entry := self._position(root)):
            text, name = self.text, escaped(root)
            if position := text.find(f'\n"{name}"', entry) + 1:
                if table := plain_toml.read(text[position : text.find("\n", position)]):
                    return _mark(self, table[root])
            elif text.find(f"\n# {name}\n\n", entry) > 0:  # just as tenv wrote it
                return NO_MARK
        return self.marks.get(root, NO_MARK)

    def set_mark(self, root: str, mark: Mark) -> None:
        if mark:
            self.marks[root] = mark
        else:
            self.marks.pop(root, None)

    def _position(self, root: str) -> int | None:
        """Of the root's only line. A shim asks for a few roots, and for it a search is quickest."""
        if root not in self._positions and len(self._positions) < _MOST_SEARCHES:
            start = f'\n"{escaped(root)}" = {{'
            position = self.text.find(start) + 1
            self._positions[root] = position if self.text.find(start, position) < 0 else 0
        return self._positions.get(root) or None

    def origin(self, root: str) -> Entry:
        if position := self._position(root):
            return Entry(self.path, self.text.count("\n", 0, position) + 1, root)
        if not self._lines:
            for number, line in enumerate(self.text.split("\n"), 1):
                self._lines.setdefault(line.rpartition(" = {")[0], number)
        return Entry(self.path, self._lines.get(f'"{escaped(root)}"', 1), root)

    def _entry(self, root: str) -> dict[str, Version]:
        if self._roots is None and (position := self._position(root)):
            line = self.text[position : self.text.find("\n", position)]
            if table := plain_toml.read(line):
                return _versions(self, root, table[root])
        return self.roots.get(root, {})

    def directory_of(self, root: str) -> str:
        return os.path.normpath(os.path.join(self.directory, root))

    def is_root(self, root: str) -> bool:
        """Whether it has an entry, and for more than the companions of the roots below it."""
        return not _COMPANION_NAMES.issuperset(self._entry(root))

    def has_engine(self, root: str) -> bool:
        return any(engine.name in self._entry(root) for engine in ENGINES)

    def version_of(self, root: str, tool: Tool) -> Version | None:
        return self._entry(self.holder(root, tool)).get(tool.name)

    def holder(self, root: str, tool: Tool) -> str:
        """The root whose entry counts. A companion's entry serves all that lies below it."""
        while tool.is_companion and root != "." and tool.name not in self._entry(root):
            root = root.rpartition("/")[0] or "."
        return root

    def copy(self) -> Lock:
        lock = Lock(self.directory, self.text)
        lock.roots = {root: dict(tools) for root, tools in self.roots.items()}
        lock.marks = dict(self.marks)
        lock.hashes, lock.line_end = dict(self.hashes), self.line_end
        lock.is_enforced = self.is_enforced
        return lock

    def entries(self, world: World, tool: Tool, directory: str) -> dict[Version, Entry]:
        """The locked version. Above several roots there may be more than one."""
        root = tree.relative(directory, self.directory)
        roots = [root]
        if tool.is_companion:
            roots = [self.holder(root, tool)]
        elif not tool.is_engine and tool.name not in self._entry(root):
            roots = self._roots_served_from(root, tool)
        elif not self._entry(root):  # a unit that Terragrunt generated has its stack's entry
            above = (d for d in tree.upwards(directory)[1:] if tree.is_within(d, self.directory))
            stacks = [each for each in above if world.is_file(os.path.join(each, tree.STACK_FILE))]
            roots = [tree.relative(each, self.directory) for each in stacks]
            roots = [each for each in roots if each in self.roots][:1]
        return self.entries_of(tool, roots)

    def entries_of(self, tool: Tool, roots: list[str]) -> dict[Version, Entry]:
        first = {self._entry(each).get(tool.name): each for each in reversed(roots)}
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
    return None if data is None else parse(directory, data, lazily=world.personal)


def parse(directory: str, data: bytes, *, lazily: bool = False) -> Lock:
    """With `lazily`, a fault in one entry of a large lock shows only when that is read."""
    text = decode(data)
    lock = (lazily and _without_entries(directory, text)) or _parse_text(directory, text)
    lock.line_end = "\r\n" if b"\r" in data else "\n"
    return lock


def _without_entries(directory: str, text: str) -> Lock | None:
    start = text.find("\n[roots]\n")
    end = text.find("\n[", start + 1)
    if text.startswith(MARKS_HEADER, end):
        end = text.find("\n[", end + 1)
    if start < 0 or end - start < _LARGE or CONFLICT_START[0] in text:
        return None
    try:
        lock = _parse_text(directory, text[:start] + text[end:])
    except FileError:  # the whole text gives the right line
        return None
    lock.text, lock._roots = text, None
    if "unconfirmed" in text[start:end]:
        lock._marks = None
    return lock


def _parse_text(directory: str, text: str) -> Lock:
    lock = Lock(directory, text)
    start = Origin(lock.path, 1)
    try:
        table = parse_toml(text, lock.path, _MEND)
    except FileError:
        before, marker, _ = f"\n{text}".partition(f"\n{CONFLICT_START}")
        if not marker:
            raise
        origin = Origin(lock.path, before.count("\n") + 1)
        raise MergeConflictError(
            origin, "the lock has a merge conflict", "run `tenv lock`"
        ) from None
    check_format(table.get("format"), FORMAT, start)
    lock.is_enforced = table.get("enforce") is True
    written = _table(table.get("roots", {}), start)
    # Entries that are written alike are one object, so there are few to read.
    samples = dict(zip(map(id, written.values()), written, strict=True))
    read = {key: _versions(lock, root, written[root]) for key, root in samples.items()}
    lock.roots = {root: read[id(tools)].copy() for root, tools in written.items()}
    marks = _table(table.get("unconfirmed", {}), start)
    lock.marks = {root: _mark(lock, words) for root, words in marks.items() if words}
    for name, versions in _table(table.get("sha256", {}), start).items():
        for version, assets in _table(versions, start).items():
            hashes = {asset: str(digest) for asset, digest in _table(assets, start).items()}
            lock.hashes[name, _version(version, start)] = hashes
    return lock


def _versions(lock: Lock, root: str, tools: object) -> dict[str, Version]:
    start = Origin(lock.path, 1)
    try:
        return {name: _version(value, start) for name, value in _table(tools, start).items()}
    except FileError as error:  # only now is its line worth finding
        raise FileError(lock.origin(root), error.fault.problem, _MEND) from None


def _mark(lock: Lock, words: object) -> Mark:
    if not (isinstance(words, list) and all(isinstance(word, str) for word in words)):
        line = lock.text.count("\n", 0, lock.text.find(MARKS_HEADER) + 1) + 1
        problem = 'each line under [unconfirmed] must be like "dns" = ["version"]'
        raise FileError(Origin(lock.path, line), problem, _MEND)
    is_clear = not words or ENGINE in words or VERSION in words
    return frozenset(words if is_clear else [ENGINE, VERSION])


def _table(value: object, origin: Origin) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise FileError(origin, "the lock is damaged", _MEND)
    return value


def _version(value: object, origin: Origin) -> Version:
    version = Version.release(value) if isinstance(value, str) else None
    if version is None:
        raise FileError(origin, f"'{value}' is not an exact version", _MEND)
    return version
