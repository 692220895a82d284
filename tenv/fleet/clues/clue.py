"""What a file says about the tools that run today, and which roots it speaks of."""

from __future__ import annotations

import fnmatch
import glob
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from tenv.fleet.clues.text.spellings import Wanted
from tenv.fleet.roots.finding import Tree
from tenv.formats.text import Origin
from tenv.project import modules, terramate, tree
from tenv.tools import ATMOS, TERRAGRUNT, Tool
from tenv.version import Version

# Where the fixed start of a path ends: at a variable, or at a wildcard.
_VARYING_NAME = re.compile(r"(?:^|/)[^/]*[$*?{\[]")
_VARYING_PART = re.compile(r"\$\?|[*?]|[${\[][^/]*")
_FAR_AHEAD = Version(1000)


class Role(IntEnum):
    """What a job does with a tool in a place. Only the first makes an observation."""

    APPLIES = 0
    MAY_APPLY = 1  # the files leave open whether it does, where, or with this value
    OTHER = 2  # it lints, plans, tests or only destroys


@dataclass(frozen=True)
class Clue:
    tool: Tool
    request: Wanted | None  # None where the file only shows that the tool is used
    origin: Origin
    places: frozenset[str]  # a root, or with a separator at its end, all below a directory
    role: Role
    shows_engine: bool = True  # False where the version may be the other engine's
    is_sure: bool = False  # whether the files show every version of the tool that its job installs
    job: object = None  # the same for the clues of one job
    superseded: frozenset[str] = frozenset()  # the job applies these with another of its versions
    is_open_ended: bool = False  # its job may also run in places that the files do not show
    is_of_project: bool = False  # a runner's own setting for the root, and no step of a job

    @property
    def floats(self) -> bool:
        """Whether it asks for whatever is newest."""
        return self.request is not None and bool(self.request.filter([_FAR_AHEAD]))


def below(directory: str) -> str:
    return os.path.join(directory, "")


class RootsByPlace:
    def __init__(self, directories: Iterable[str]) -> None:
        self._roots: dict[str, set[str]] = defaultdict(set)
        for directory in directories:
            for place in (directory, *map(below, tree.upwards(directory))):
                self._roots[place].add(directory)

    def at(self, places: Iterable[str]) -> list[str]:
        return sorted({root for place in places for root in self._roots.get(place, ())})


class Layout:
    """Turns the paths in a CI file into places."""

    def __init__(self, scanned: Tree, repository: str, roots: list[str]) -> None:
        self.repository = repository
        self.top = scanned.top
        self.everywhere = below(self.top)
        # Atmos's configuration often lies apart from the roots that it serves.
        self._roots = {
            r for r in roots if scanned.files.get(r, set()).isdisjoint(ATMOS.config_files)
        }
        # A job that serves only an excluded root, or one with another lock, is no general job.
        for directory, names in scanned.files.items():
            is_runnable = any(n in tree.UNIT_FILES or modules.is_configuration(n) for n in names)
            if is_runnable and (
                directory not in scanned.left_out or scanned.excluded_by(directory)
            ):
                self._roots.add(directory)
        self._folders = {each for root in self._roots for each in tree.upwards(root)}
        self._names = scanned.files
        self.places_of = cache(self._places_of)
        self.roots_run_from = cache(self._roots_run_from)

    def place(self, written: str, start: str = "") -> str | None:
        """None where the path says nothing about roots. Both start at the repository's top."""
        path = written if written.startswith("/") else f"{start}/{written}"
        varying = _VARYING_NAME.search(path)
        fixed = path[: varying.start()] if varying else path
        directory = os.path.normpath(os.path.join(self.repository, fixed.lstrip("/")))
        if directory in self._roots and not varying:
            return directory
        if tree.is_within(self.top, directory):
            return None
        if directory in self._folders:
            return below(directory)
        is_elsewhere = not tree.is_within(directory, self.top) and os.path.isdir(directory)
        return directory if is_elsewhere and tree.is_within(directory, self.repository) else None

    def _places_of(self, written: str) -> set[str] | None:
        """Where a command in that directory runs. None where it may be in any root."""
        path = os.path.normpath(os.path.join(self.repository, written.lstrip("/")))
        start, *rest = _VARYING_PART.split(path[len(self.repository) :].replace(os.sep, "/"))
        if rest and tree.is_within(path, self.repository):
            if "".join([start.rpartition("/")[2], *rest]).strip("/"):  # as in envs/*/network
                return self._matching([start, *rest])
            path = os.path.normpath(self.repository + start)
        if place := self.place(written):
            return {place}
        return None if tree.is_within(self.top, path) else set()

    def _roots_run_from(self, written: str, orchestrator: Tool | None) -> set[str]:
        """The roots that a command in that directory is sure to reach."""
        if _VARYING_NAME.search(written):
            return set()
        directory = os.path.normpath(os.path.join(self.repository, written.lstrip("/")))
        if orchestrator is None and directory in self._roots:
            return {directory}
        within = {root for root in self._roots if tree.is_within(root, directory)}
        if orchestrator is None:  # it finds its way to some root
            return within if len(within) == 1 else set()
        own = tree.UNIT_FILES if orchestrator is TERRAGRUNT else terramate.SUFFIXES
        return {root for root in within if any(n.endswith(own) for n in self._names.get(root, ()))}

    def _matching(self, parts: list[str]) -> set[str]:
        pattern = glob.escape(self.repository) + "*".join(parts)
        matching = fnmatch.filter(self._folders, pattern)
        return {each if each in self._roots else below(each) for each in matching}

    def nearest(self, directory: str) -> str:
        """The place of a file that serves the roots around it."""
        found = (each for each in tree.upwards(directory) if each in self._folders)
        return below(max(next(found, self.top), self.top, key=len))

    def around(self, directory: str) -> frozenset[str]:
        """The place of a file that serves its own directory, or else the whole project."""
        return frozenset([below(directory) if directory in self._folders else self.everywhere])


@dataclass(eq=False)
class Tier:
    """Clues of equal weight."""

    place: str
    role: Role
    clues: list[Clue]

    @property
    def applies(self) -> bool:
        return self.role is Role.APPLIES


class Ranking:
    """A job that may apply beats one that lints, and then the one closest to a root wins."""

    def __init__(self, clues: Iterable[Clue], top: str) -> None:
        self._top = top
        groups: dict[tuple[str, Role], dict[object, Clue]] = defaultdict(dict)
        for clue in clues:
            key = (clue.tool, str(clue.request), clue.origin, clue.shows_engine, clue.is_sure)
            for place in clue.places:
                groups[place, clue.role].setdefault(key, clue)
        self.tiers = {key: Tier(*key, list(group.values())) for key, group in groups.items()}

    def over(self, root: str) -> Iterator[Tier]:
        """Best first."""
        if not self.tiers:
            return
        places = [root, *(below(d) for d in tree.upwards(root) if len(d) >= len(self._top))]
        for roles in ((Role.APPLIES, Role.MAY_APPLY), (Role.OTHER,)):
            for key in itertools.product(places, roles):
                if tier := self.tiers.get(key):
                    yield tier
