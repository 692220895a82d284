"""Finding the roots of a repository: the directories in which a tool is run."""

from __future__ import annotations

import os
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from tenv import messages
from tenv.errors import TenvError
from tenv.fleet import git
from tenv.fleet.roots.false_roots import LOOKS_LIKE_A_MODULE, Judge
from tenv.fleet.roots.references import References
from tenv.formats.text import Origin
from tenv.project import config, globs, lockfile, modules, terramate, tree
from tenv.project.pins import atmos, pin_files
from tenv.resolve.inputs import system, units
from tenv.resolve.inputs.configured import runs_terragrunt
from tenv.tools import ATMOS, TOOLS
from tenv.world import World

DECLARING_FILES = frozenset(
    {
        config.FILE_NAME,
        *pin_files.PIN_FILES_OF_ALL_TOOLS,
        *(n for tool in TOOLS for n in tool.pin_files),
    }
)

_SKIPPED = frozenset({*units.WORKING_DATA, units.GENERATED_UNITS})


def project_top(world: World, directory: str) -> str:
    """Where the lock is or would be: at the nearest lock, else git's root, else here."""
    for each in tree.project_directories(world, directory):
        if world.is_file(os.path.join(each, lockfile.FILE_NAME)):
            return each
    root = tree.repository_root(world, directory)
    return root if root in tree.project_directories(world, directory) and root else directory


def outermost(directories: Iterable[str]) -> set[str]:
    found = set(directories)
    return {each for each in found if found.isdisjoint(tree.upwards(each)[1:])}


class Tree:
    """The files below a directory, less what git ignores."""

    def __init__(self, world: World, top: str, paths: list[str] | None = None) -> None:
        """`paths` are those of another time, where the world is too."""
        if not os.path.isdir(top):
            raise TenvError(f"{top} is not a directory", "check the path")
        self.top = top
        self.files: dict[str, set[str]] = defaultdict(set)  # names by directory
        self.left_out: dict[str, str] = {}  # why each is no root, once `roots` has run
        self.callers: dict[str, str] = {}  # likewise: one user of each module or source
        self._world = world
        for path in self._from_git() or self._walked() if paths is None else paths:
            directory, _, name = path.rpartition(os.sep)
            self.files[directory or os.sep].add(name)
        for directory in list(self.files):
            if not _SKIPPED.isdisjoint(directory[len(top) :].split(os.sep)):
                del self.files[directory]
            elif not os.access(directory, os.R_OK | os.X_OK) and os.path.isdir(directory):
                messages.warn(f"{directory} cannot be read, so it is left out")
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

    def roots(self, keep: Collection[str] = ()) -> list[str]:
        """A directory in `keep` is one whatever it looks like, unless it is excluded."""
        found, references = self._real_roots(keep)
        self.callers = references.modules | references.sources | references.templates
        found.update(self._linked_roots(found, references.loaded))
        for directory in list(found):
            if origin := self.excluded_by(directory):
                found.remove(directory)
                place = f"{tree.relative(origin.name, self.top)}:{origin.line}"
                self.left_out[directory] = f"{place} excludes it"
        for directory, reason in sorted(self.left_out.items()):
            messages.debug(f"{tree.relative(directory, self.top)} is no root: {reason}")
        return sorted(found, key=lambda directory: directory.split(os.sep))

    def with_locks(self) -> list[str]:
        """The directories below the top that have a lock."""
        return sorted(
            each
            for each, names in self.files.items()
            if each != self.top and (lockfile.FILE_NAME in names or self._is_clone_in_folder(names))
            if os.path.exists(os.path.join(each, lockfile.FILE_NAME))
        )

    def _is_clone_in_folder(self, names: set[str]) -> bool:
        """Git lists a clone as `name/`. A repository with roots of its own is no folder of them."""
        return names == {""} and not self._has_configuration

    @cached_property
    def _has_configuration(self) -> bool:
        return bool(self.configured() or any(self._units_and_stacks()))

    def roots_with_clones(self) -> list[str]:
        """Each locked clone below the top has the roots that it has when it is scanned alone."""
        tops = {tree.repository_root(self._world, each) or self.top for each in self.with_locks()}
        clones = outermost(each for each in tops if not tree.is_within(self.top, each))
        found = [root for root in self.roots() if clones.isdisjoint(tree.upwards(root))]
        for clone in clones:
            found += Tree(self._world, clone).roots_with_clones()
        return sorted(found, key=lambda directory: directory.split(os.sep))

    def excluded_by(self, directory: str) -> Origin | None:
        """The `exclude` that matches the directory, or one above it."""
        setting = _exclusions(self._world, directory)
        if setting is None:
            return None
        patterns, origin = setting
        path = tree.relative(directory, os.path.dirname(origin.name))
        for pattern in patterns:
            is_top = posixpath.normpath(pattern) == "."  # which does not stand for all below it
            if globs.matches(pattern if is_top else f"{pattern}/**", path):
                return origin
        return None

    def _real_roots(self, keep: Collection[str] = ()) -> tuple[set[str], References]:
        reasons, references = self._judged(keep, with_fixtures=True)
        if all(reasons.values()):  # in a library of modules, those are where the tools are run
            reasons = self._judged(keep, with_fixtures=False)[0]
        found = {directory for directory, reason in reasons.items() if not reason}
        found = found or {each for each, reason in reasons.items() if reason == LOOKS_LIKE_A_MODULE}
        self.left_out = {each: reason for each, reason in reasons.items() if each not in found}
        return found, references

    def _judged(
        self, keep: Collection[str], *, with_fixtures: bool
    ) -> tuple[dict[str, str], References]:
        """Why each directory is no root, given what uses it; empty where it is one."""
        world = self._world
        references = References(world, self.top)
        judge = Judge(world, project_top(world, self.top), self.files, references)
        unit_directories, stacks = self._units_and_stacks()
        configured = self.configured()
        for directory in unit_directories:
            if with_fixtures or not judge.is_for_tests(directory):
                references.add_unit(directory)
        for directory in stacks:
            references.add_stack(directory)
        for directory in configured:
            if with_fixtures or not judge.is_for_tests(directory):
                references.add_configuration(directory)
        for link in self._links:
            if modules.is_configuration(os.path.basename(link)):
                references.add_link(link)

        reasons = {
            each: judge.of_parent(each) for each in unit_directories if each in references.parents
        }
        run_by_terragrunt = {*stacks, *(each for each in unit_directories if each not in reasons)}
        for directory in {*configured, *run_by_terragrunt}:
            if directory == self.top or directory in keep:
                reasons[directory] = ""
            elif directory in run_by_terragrunt:
                reasons[directory] = judge.of_terragrunt(directory)
            else:
                reasons[directory] = judge.of_configuration(directory)
        reasons.update(dict.fromkeys(self._orchestrated(), ""))
        return reasons, references

    def _units_and_stacks(self) -> tuple[list[str], list[str]]:
        world, found, stacks = self._world, [], []
        for directory, names in self.files.items():
            if not names.isdisjoint(tree.UNIT_FILES) and units.unit_file(world, directory):
                found.append(directory)
            if tree.STACK_FILE in names and world.is_file(os.path.join(directory, tree.STACK_FILE)):
                stacks.append(directory)
        return found, stacks

    def _orchestrated(self) -> Iterator[str]:
        """Terramate's stacks, and the directories of Atmos's configuration."""
        world = self._world
        for directory, names in self.files.items():
            has_terramate = any(name.endswith(terramate.SUFFIXES) for name in names)
            if has_terramate and terramate.is_stack(world, directory):
                yield directory
            if not names.isdisjoint(ATMOS.config_files) and atmos.config_file(world, directory):
                yield directory

    @cached_property
    def _links(self) -> list[str]:
        paths = (
            os.path.join(directory, name)
            for directory, names in self.files.items()
            for name in sorted(names - _SKIPPED)
        )
        return [path for path in paths if os.path.islink(path)]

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
            if runs_terragrunt(world, root) or world.once(_has_own_say, link, target)
        ]

    def _links_by_target(self) -> dict[str, list[str]]:
        """The links to other directories of the project."""
        world, found = self._world, defaultdict(list)
        for path in self._links:
            if os.path.isdir(path) and tree.place(world, path) == path:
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


def _exclusions(world: World, directory: str) -> tuple[list[str], Origin] | None:
    """Those of the nearest `tenv.toml` that has any."""
    for each in tree.project_directories(world, directory):
        with suppress(TenvError):  # resolving a root below it says what is wrong
            if setting := world.once(config.config_in, each).exclude:
                return setting
    return None
