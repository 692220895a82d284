"""Finding the roots of a repository: the directories in which a tool is run."""

from __future__ import annotations

import os
from collections import defaultdict

from tenv import messages
from tenv.errors import TenvError
from tenv.fleet import git
from tenv.project import atmos, config, lockfile, modules, pins, terramate, tree
from tenv.resolve import system, units, usage
from tenv.tools import OPENTOFU, TERRAFORM, TOOLS
from tenv.world import World

DECLARING_FILES = frozenset(
    {config.FILE_NAME, *pins.PIN_FILES_OF_ALL_TOOLS, *(n for tool in TOOLS for n in tool.pin_files)}
)

_SKIPPED = frozenset({*units.WORKING_DATA, ".terragrunt-stack"})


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
            found += filter(os.path.islink, (os.path.join(directory, d) for d in subdirectories))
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
        found, called = self._real_roots()
        found.update(self._linked_roots(found, called))
        return sorted(found, key=lambda directory: directory.split(os.sep))

    def _real_roots(self) -> tuple[set[str], set[str]]:
        """The roots, and the directories that are called as modules."""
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
                    tree.STACK_FILE in names
                    and world.is_file(os.path.join(directory, tree.STACK_FILE))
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
        return found, called

    def _linked_roots(self, roots: set[str], called: set[str]) -> list[str]:
        """Through a link, a root is another one where it has other includes, pins or lock."""
        world = self._world
        links = self._links_by_target()
        for target in [each for each in links if not tree.is_within(each, self.top)]:
            roots = roots | (Tree(world, target)._real_roots()[0] - called)
        return [
            link + root[len(target) :]
            for root in (roots if links else ())
            for target in tree.upwards(root)
            for link in links.get(target, ())
            if usage.runs_terragrunt(world, root) or world.once(_has_own_say, link, target)
        ]

    def _links_by_target(self) -> dict[str, list[str]]:
        """The links to other directories of the project."""
        world, found = self._world, defaultdict(list)
        for directory, names in self.files.items():
            for name in names - _SKIPPED:
                path = os.path.join(directory, name)
                if os.path.islink(path) and os.path.isdir(path) and tree.place(world, path) == path:
                    found[world.real_path(path)].append(path)
        return {
            target: [link for link in links if not tree.is_within(link, target)]
            for target, links in found.items()
        }


def _has_own_say(world: World, link: str, target: str) -> bool:
    return any(
        world.is_file(os.path.join(directory, name))
        for directory in tree.upwards(link)[1:]
        if not tree.is_within(target, directory)
        for name in (*DECLARING_FILES, lockfile.FILE_NAME)
    )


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
