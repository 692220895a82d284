"""Finding the roots of a repository: the directories in which a tool is run."""

from __future__ import annotations

import os
from collections import defaultdict

from tenv import messages
from tenv.errors import TenvError
from tenv.fleet import git
from tenv.project import atmos, lockfile, modules, terramate, tree
from tenv.resolve import system, units
from tenv.tools import OPENTOFU, TERRAFORM
from tenv.world import World

_SKIPPED = frozenset({".git", ".terraform", units.CACHE, ".terragrunt-stack"})


def project_top(world: World, directory: str) -> str:
    """Where the lock is or would be: at the nearest lock, else git's root, else here."""
    for each in tree.project_directories(world, directory):
        if world.is_file(os.path.join(each, lockfile.FILE_NAME)):
            return each
    root = tree.repository_root(world, directory)
    return root if root in tree.project_directories(world, directory) and root else directory


class Tree:
    """The files below a directory, less what git ignores."""

    def __init__(self, world: World, top: str) -> None:
        if not os.path.isdir(top):
            raise TenvError(f"{top} is not a directory", "check the path")
        self.top = top
        self.files: dict[str, set[str]] = defaultdict(set)  # names by directory
        self._world = world
        for path in self._from_git() or self._walked():
            directory, _, name = path.rpartition(os.sep)
            self.files[directory or os.sep].add(name)
        for directory in list(self.files):
            if not _SKIPPED.isdisjoint(directory[len(top) :].split(os.sep)):
                del self.files[directory]

    def _from_git(self) -> list[str]:
        if not (tree.repository_root(self._world, self.top) and system.which("git")):
            return []
        try:
            return git.paths(
                self.top, "ls-files", "-z", "--cached", "--others", "--exclude-standard"
            )
        except TenvError as error:
            messages.info(f"{error.problem}; ignored files are scanned too")
            return []

    def _walked(self) -> list[str]:
        found = []
        for directory, subdirectories, names in os.walk(self.top):
            subdirectories[:] = [name for name in subdirectories if name not in _SKIPPED]
            found += [os.path.join(directory, name) for name in names]
        return found

    def configured(self) -> list[str]:
        """The directories with files for an engine. Git still lists those just deleted."""
        return [
            directory
            for directory, names in self.files.items()
            if any(map(modules.is_configuration, names))
            and self._world.once(modules.file_names, directory)
        ]

    def roots(self) -> list[str]:
        world = self._world
        found, called, included = set(), set(), set()
        unit_files = {}
        for directory, names in self.files.items():
            if not names.isdisjoint(units.UNIT_FILES) and (unit := _unit(world, directory)):
                unit_files[directory] = unit[0]
                included.update(unit[1])
                called.add(unit[2])
            if (
                (
                    lockfile.STACK_FILE in names
                    and world.is_file(os.path.join(directory, lockfile.STACK_FILE))
                )
                or (
                    not names.isdisjoint(atmos.CONFIG_FILES) and atmos.config_file(world, directory)
                )
                or (
                    any(n.endswith(terramate.SUFFIXES) for n in names)
                    and terramate.is_stack(world, directory)
                )
            ):
                found.add(directory)
        # A terragrunt.hcl that others include is their parent, and no unit.
        found.update(directory for directory, path in unit_files.items() if path not in included)

        configured = self.configured()
        for directory in configured:
            called.update(child for child in _children(world, directory) if child != directory)
        for directory in configured:
            if (
                directory == self.top
                or directory not in called
                or modules.holds_state(world, directory)
            ):
                found.add(directory)
        return sorted(found, key=lambda directory: directory.split(os.sep))


def _unit(world: World, directory: str) -> tuple[str, list[str], str] | None:
    """A unit's file, the files that it includes, and its module."""
    try:
        unit = units.unit_in(world, directory)
        return (unit.path, unit.included_files, unit.module_directories()[0]) if unit else None
    except TenvError:  # it is still a root, and resolving it says what is wrong
        return directory, [], directory


def _children(world: World, directory: str) -> list[str]:
    has_twins = any(map(modules.tf_twin, world.once(modules.file_names, directory)))
    try:
        return [
            child
            for engine in ((OPENTOFU, TERRAFORM) if has_twins else (OPENTOFU,))
            for child in world.once(modules.Module, engine, directory, "").children
        ]
    except TenvError:
        return []
