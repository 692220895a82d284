"""A copy of a repository with edits made to it, in which tools may run and write.

It lies at the repository's own path below a scratch directory. What is beside or above the
repository is a link to the original. So a relative path leads to the same content from the copy
as from the original.
"""

from __future__ import annotations

import os
import shutil
from contextlib import suppress

from tenv import files, limits, messages
from tenv.fleet import git
from tenv.fleet.edits.transaction import Edit
from tenv.fleet.project import Project
from tenv.fleet.roots.finding import Tree
from tenv.project import tree
from tenv.resolve.inputs import units

_LEFT_OUT = (".terraform", units.CACHE, ".terragrunt-stack")  # the tools make these anew
_BLOCK = 4096  # what the smallest file takes on a disk


class Scratch:
    def __init__(self, project: Project, edits: list[Edit], directory: str) -> None:
        world = project.context.world
        self._directory = directory
        self._top = world.real_path(tree.repository_root(world, project.top) or project.top)
        listed = project.tree if self._top == project.top else Tree(world, self._top)
        directories = [*listed.files, *(os.path.dirname(edit.path) for edit in edits)]
        self._copied = {each for directory in directories for each in tree.upwards(directory)}
        self._small: set[str] = set()
        for original in sorted(self._copied):
            if os.path.isdir(original) and os.path.realpath(original) == original:
                os.makedirs(self.path_of(original), exist_ok=True)
                self._fill(original)
        for edit in edits:
            files.remove(self.path_of(edit.path))
            if edit.new is not None:
                files.create(self.path_of(edit.path), edit.new, durable=False)

    def path_of(self, original: str) -> str:
        return os.path.join(self._directory, os.path.splitdrive(original)[1].lstrip(os.sep))

    def holds(self, original: str) -> bool:
        """Whether it was copied, and is not only linked to."""
        return tree.is_within(os.path.realpath(self.path_of(original)), self._directory)

    def _fill(self, directory: str) -> None:
        is_inside = tree.is_within(directory, self._top)
        try:
            entries = list(os.scandir(directory))
        except PermissionError:
            return
        for entry in entries:
            copy = self.path_of(entry.path)
            target = os.path.realpath(entry.path) if entry.is_symlink() else None
            if entry.name in _LEFT_OUT or (entry.path in self._copied and not target):
                continue
            if is_inside and entry.name == ".git" and entry.is_file():
                _stand_in_for_git(directory, copy)
            elif target and tree.is_within(target, self._top):
                _link(self.path_of(target), copy)
            elif is_inside and not target and entry.is_dir() and self._must_copy(entry):
                self._copy_ignored(entry.path)
            elif is_inside and entry.is_file() and os.access(entry.path, os.R_OK):
                shutil.copy(entry.path, copy)
            else:
                _link(entry.path, copy)

    def _must_copy(self, entry: os.DirEntry[str]) -> bool:
        """Of a directory that git ignores. A plan may build there, or find its state there."""
        if entry.name == ".git" or tree.is_within(self._directory, entry.path):
            return False
        if entry.path in self._small or _is_small(entry.path):
            return True
        messages.warn(f"{entry.path} is too large to copy, so a plan can write in the real one")
        return False

    def _copy_ignored(self, directory: str) -> None:
        os.mkdir(self.path_of(directory))
        with suppress(PermissionError):
            self._small.update(each.path for each in os.scandir(directory))
        self._fill(directory)


def _stand_in_for_git(original: str, path: str) -> None:
    """A submodule's own settings would lead git, and so Terragrunt, back to the real directory.

    In a further working tree, git passes over that setting.
    """
    asking = ("rev-parse", "--absolute-git-dir", "--git-common-dir")
    if found := os.fsdecode(git.answer(original, *asking)).splitlines():
        os.mkdir(path)
        files.create(os.path.join(path, "commondir"), os.fsencode(os.path.join(original, found[1])))
        for name in ("HEAD", "index"):
            with suppress(FileNotFoundError):
                shutil.copy(os.path.join(found[0], name), path)


def _is_small(directory: str) -> bool:
    size = 0
    for parent, inner, names in os.walk(directory):
        inner[:] = [name for name in inner if name not in _LEFT_OUT]
        for name in names:
            with suppress(OSError):
                size += max(os.lstat(os.path.join(parent, name)).st_size, _BLOCK)
        if size > limits.COPIED_DIRECTORY_BYTES:
            return False
    return True


def _link(target: str, path: str) -> None:
    with suppress(OSError):  # Windows lets few users make one; a plan that needs it then fails
        os.symlink(target, path, target_is_directory=os.path.isdir(target))
