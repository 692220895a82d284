"""What a file says about the tools that run today, and which roots it speaks of."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tenv.fleet.roots.finding import Tree
from tenv.formats.text import Origin
from tenv.project import modules, tree
from tenv.request import Request
from tenv.tools import ATMOS, Tool
from tenv.version import Version

# Where the fixed start of a path ends: at a variable, or at a wildcard.
_VARYING_NAME = re.compile(r"(?:^|/)[^/]*[$*?{\[]")
_FAR_AHEAD = Version(1000)


@dataclass(frozen=True)
class Clue:
    tool: Tool
    request: Request | None  # None where the file only shows that the tool is used
    origin: Origin
    places: frozenset[str]  # a root, or with a separator at its end, all below a directory
    applies: bool  # as against linting or testing
    shows_engine: bool = True  # False where the version may be the other engine's

    @property
    def floats(self) -> bool:
        """Whether it asks for whatever is newest."""
        return self.request is not None and bool(self.request.filter([_FAR_AHEAD]))


def below(directory: str) -> str:
    return os.path.join(directory, "")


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

    def around(self, directory: str) -> frozenset[str]:
        """The place of a file that serves its own directory, or else the whole project."""
        return frozenset([below(directory) if directory in self._folders else self.everywhere])


@dataclass(eq=False)
class Tier:
    """Clues of equal weight."""

    place: str
    applies: bool
    clues: list[Clue]


class Ranking:
    """A job that applies beats one that lints, and then the one that names a root most closely."""

    def __init__(self, clues: Iterable[Clue], top: str) -> None:
        self._top = top
        groups: dict[tuple[str, bool], dict[object, Clue]] = defaultdict(dict)
        for clue in clues:
            key = (clue.tool, str(clue.request), str(clue.origin), clue.shows_engine)
            for place in clue.places:
                groups[place, clue.applies].setdefault(key, clue)
        self.tiers = {key: Tier(*key, list(group.values())) for key, group in groups.items()}

    def over(self, root: str) -> Iterator[Tier]:
        """Best first."""
        if not self.tiers:
            return
        places = [root, *(below(d) for d in tree.upwards(root) if len(d) >= len(self._top))]
        for applies in (True, False):
            for place in places:
                if tier := self.tiers.get((place, applies)):
                    yield tier
