"""The generated files with which an engine refuses any version but the locked one."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tenv.fleet import git
from tenv.fleet.project import Project
from tenv.fleet.roots.references import text_of
from tenv.formats.text import decode
from tenv.project import modules, tree
from tenv.project.lockfile import Lock
from tenv.tools import ENGINES, OPENTOFU, Tool
from tenv.version import Version

HEADER = "# Written by tenv from tenv.lock. To change the version, run `tenv upgrade`."

_READS_TOFU_FILES, _IGNORES_TF_CONSTRAINTS = Version(1, 8), Version(1, 12)


@dataclass(frozen=True)
class Drift:
    path: str
    found: str | None  # None where there is no file
    wanted: str | None


def is_asked_for(project: Project, lock: Lock) -> bool:
    """The files count too, since tenv 0.2 drops the lock's key when it rewrites that."""
    return lock.is_enforced or any(_files_on_record(project))


def drifts(project: Project, lock: Lock, *, is_on: bool = True) -> list[Drift]:
    """Each file that is missing, is not needed, or says something else."""
    wanted = _wanted(project, lock) if is_on else {}
    paths = {*wanted, *_files_on_record(project)}
    paths |= {os.path.join(root, name) for root in project.roots for name in tree.ENFORCING_FILES}
    found = {path: decode(data) for path in paths if (data := project.context.world.read(path))}
    having = set(map(os.path.dirname, found))
    if project.sight.hidden:  # one of those may call the directory as a module
        wanted = {path: text for path, text in wanted.items() if os.path.dirname(path) in having}
    pairs = (Drift(path, found.get(path), wanted.get(path)) for path in sorted({*found, *wanted}))
    return [each for each in pairs if each.found != each.wanted]


def left_out(project: Project, lock: Lock) -> dict[str, str]:
    """The roots that get no file although their entry is confirmed, each with the reason."""
    return {root: why for root, _, _, why in _entries(project, lock) if why}


def ineffective(project: Project, lock: Lock) -> dict[str, str]:
    """The files that would not have their effect, each with the reason."""
    world, paths = project.context.world, list(_wanted(project, lock))
    asked = os.fsencode("\0".join(paths))
    ignored = git.answer(project.top, "check-ignore", "-z", "--stdin", stdin=asked)
    found = dict.fromkeys(filter(None, os.fsdecode(ignored).split("\0")), "git ignores it")
    for path in paths:
        directory = os.path.dirname(path)
        for name in filter(modules.is_override, world.once(modules.file_names, directory)):
            if "required_version" in text_of(world, os.path.join(directory, name)):
                found[path] = f"the required_version in {name} replaces it"
    return found


def _wanted(project: Project, lock: Lock) -> dict[str, str]:
    found = {}
    for _, directory, (engine, version), why_not in _entries(project, lock):
        if not why_not:
            name, text = _file_for(engine, version.core)
            found[os.path.join(directory, name)] = f"{HEADER}\n{text}"
    return found


def _entries(project: Project, lock: Lock) -> Iterator[tuple[str, str, tuple[Tool, Version], str]]:
    """For each confirmed root: its name, its real directory, its entry, and any obstacle."""
    world = project.context.world
    by_directory: dict[str, dict[str, list[tuple[Tool, Version]]]] = defaultdict(dict)
    for directory in project.roots:
        root = project.name_of(directory)
        locked = [(each, v) for each in ENGINES if (v := lock.version_of(root, each))]
        by_directory[world.real_path(directory)][root] = [] if lock.mark_of(root) else locked
    for directory, roots in by_directory.items():
        why_not = ""
        if caller := project.callers.get(directory):
            why_not = f"{project.name_of(caller)} uses it as a module"
        elif len(set(map(tuple, roots.values()))) > 1 or any(its[1:] for its in roots.values()):
            why_not = "its directory has several entries"
        elif not tree.is_within(directory, project.top):
            why_not = "it is a link that leaves the project"
        elif world.is_file(os.path.join(directory, tree.STACK_FILE)):
            why_not = "it is a Terragrunt stack"
        for root, entries in roots.items():
            if entries:
                yield root, directory, entries[0], why_not


def _file_for(engine: Tool, version: Version) -> tuple[str, str]:
    """In the form that this version reads, and that the most others refuse."""
    for_both, for_opentofu = tree.ENFORCING_FILES
    if engine is OPENTOFU and version >= _IGNORES_TF_CONSTRAINTS:
        block = f'language {{\n  compatible_with {{\n    opentofu = "= {version}"\n  }}\n}}\n'
        return for_both, block
    name = for_opentofu if engine is OPENTOFU and version >= _READS_TOFU_FILES else for_both
    return name, f'terraform {{\n  required_version = "= {version}"\n}}\n'


def _files_on_record(project: Project) -> Iterator[str]:
    for directory, names in project.tree.files.items():
        for name in names.intersection(tree.ENFORCING_FILES):
            path = os.path.join(directory, name)
            if not project.leaves_out(directory) and os.path.isfile(path):
                yield path
