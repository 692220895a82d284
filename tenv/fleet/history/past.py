"""A repository as it was at a commit, read from git with no checkout."""

from __future__ import annotations

import os
from collections import defaultdict
from contextlib import suppress
from functools import cache, cached_property

from tenv import limits
from tenv.fleet import git
from tenv.fleet.roots.finding import Tree
from tenv.formats.text import FileError
from tenv.project import lockfile, tree
from tenv.project.lockfile import Lock
from tenv.resolve.context import Context
from tenv.resolve.inputs import units
from tenv.world import DIRECTORY, MISSING, PLAIN_FILE, REAL_PATH, World

_LINK, _SUBMODULE = "120000", "160000"
_MOST_LINKS = 40


class Past:
    """`top` is the repository's. With `offline`, a partial clone fetches nothing."""

    def __init__(self, now: Context, top: str, commit: str, *, offline: bool = False) -> None:
        self._top = top
        self._commit = commit
        self._offline = offline
        self.now = now

    @cached_property
    def context(self) -> Context:
        """It sees only the project."""
        alike = self.now.project_only()
        links = {path for path, is_link in self._files.items() if is_link}
        world = _PastWorld(alike.world, self._top, self._differing(), links, self._offline)
        return Context(world, alike.store.root)

    def lock_in(self, directory: str) -> Lock | None:
        """None also where it was damaged."""
        with suppress(FileError):
            return self.context.world.once(lockfile.lock_in, directory)
        return None

    def roots_below(self, directory: str) -> list[str]:
        inside = [path for path in self._files if tree.is_within(path, directory)]
        return Tree(self.context.world, directory, inside).roots()

    @cached_property
    def _files(self) -> dict[str, bool]:
        """Whether each path was a link."""
        listing = git.run(self._top, "ls-tree", "-r", "-z", self._commit, offline=self._offline)
        rows = (row.partition("\t") for row in os.fsdecode(listing).split("\0") if row)
        start = os.path.join(self._top, "")
        return {start + name.replace("/", os.sep): it.startswith(_LINK) for it, _, name in rows}

    def _differing(self) -> dict[str, tuple[str, str] | None]:
        """By path: git's mode and id at the commit, or None where there was no file."""
        top, offline = self._top, self._offline
        found: dict[str, tuple[str, str] | None] = dict.fromkeys(untracked(top))
        asking = ("diff", "--raw", "--no-abbrev", "--no-renames", "--no-ext-diff", "-z")
        fields = os.fsdecode(git.run(top, *asking, self._commit, "--", offline=offline)).split("\0")
        for summary, name in zip(fields[::2], fields[1::2], strict=False):
            mode, new_mode, file_id, *_ = summary.removeprefix(":").split()
            if _SUBMODULE not in (mode, new_mode):
                path = os.path.join(top, name.replace("/", os.sep))
                found[path] = (mode, file_id) if mode.strip("0") else None
        return found


class MissingHistoryError(Exception):
    """No TenvError, since a reader would take that for a fault of one root."""


def untracked(top: str) -> list[str]:
    found = git.paths(top, "ls-files", "-z", "--others", "--exclude-standard")
    made_by_tools = [f"{os.sep}{name}{os.sep}" for name in units.WORKING_DATA]
    return [path for path in found if not any(part in path for part in made_by_tools)]


class _PastWorld(World):
    """The working tree, but for the files that differ. So every path means what it does now."""

    def __init__(
        self,
        now: World,
        top: str,
        differing: dict[str, tuple[str, str] | None],
        links: set[str],
        offline: bool,
    ) -> None:
        super().__init__(now.environ)
        self.personal = False
        self._top = top
        self._offline = offline
        self._differing = differing
        self._links = links
        self._real_directory = cache(os.path.realpath)
        self._contents: dict[str, bytes] = {}
        self._had: dict[str, set[str]] = defaultdict(set)  # names, by directory
        for path in (path for path, entry in differing.items() if entry):
            for each in tree.upwards(path)[:-1]:
                self._had[os.path.dirname(each)].add(os.path.basename(each))

    def _note(self, what: str, subject: str, value: str) -> str:
        """Nobody reads its record."""
        return super()._note(what, subject, value) if what == REAL_PATH else value

    def _place(self, path: str) -> str:
        """Where the path led then."""
        for _ in range(_MOST_LINKS):
            directory, _, name = path.rpartition(os.sep)
            path = self._real_directory(directory + os.sep).rstrip(os.sep) + os.sep + name
            if path in self._differing:
                entry = self._differing[path]
                if entry is None or entry[0] != _LINK:
                    break
                target = os.fsdecode(self._blob(entry[1]))
            elif path in self._links and os.path.islink(path):
                target = os.readlink(path)
            else:
                break
            path = os.path.join(os.path.dirname(path), target)
        return path

    def _blob(self, file_id: str) -> bytes:
        if file_id not in self._contents:
            # One call for all that may be read, since a change can touch thousands of roots.
            entries = ((path, entry) for path, entry in self._differing.items() if entry)
            likely = [] if self._contents else [e[1] for p, e in entries if _is_likely_read(p)]
            self._contents |= git.contents(self._top, {file_id, *likely}, offline=self._offline)
        if file_id not in self._contents:
            raise MissingHistoryError
        return self._contents[file_id]

    def kind(self, path: str) -> str:
        place = self._place(path)
        if place in self._had:
            return DIRECTORY
        if place in self._differing:
            return PLAIN_FILE if self._differing[place] else MISSING
        return super().kind(place)

    def names(self, directory: str, suffixes: tuple[str, ...] = ("",)) -> list[str]:
        real = self._real_directory(directory)
        there = (*super().names(directory, suffixes), *self._had.get(real, ()))
        had = (name for name in there if self._differing.get(os.path.join(real, name), True))
        return sorted({name for name in had if name.endswith(suffixes)})

    def read(self, path: str, limit: int = limits.PROJECT_FILE_BYTES) -> bytes | None:
        place = self._place(path)
        if place not in self._differing:
            return super().read(place, limit)
        entry = self._differing[place]
        return self._blob(entry[1]) if entry else None

    def read_existing(self, path: str, limit: int = limits.PROJECT_FILE_BYTES) -> bytes:
        place = self._place(path)
        if place not in self._differing:
            return super().read_existing(place, limit)
        if (data := self.read(place, limit)) is None:
            raise self._not_a_file(path)
        return data


def _is_likely_read(path: str) -> bool:
    return path.endswith((".tf", ".tofu", ".hcl", ".toml", ".lock", "-version", "-versions"))
