"""Why a directory of configuration is no root. Losing a root is worse than keeping a false one."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress

from tenv.errors import TenvError
from tenv.fleet.roots.references import References, text_of
from tenv.hcl import documents
from tenv.hcl.scanner import Body
from tenv.project import lockfile, modules, tree
from tenv.resolve.inputs import units
from tenv.world import MISSING, World

# `test` is missing on purpose: it is as often an environment.
_SAMPLE_FOLDER = re.compile(
    r"[._]*((test[-_])?fixtures?|test[-_]?data|templates?|snippets|boilerplate|skeleton)_*"
)
_MODULE_FOLDER = re.compile(r"[._]*(module|tests|(?!root)(.*[-_])?modules)")
_CATALOG_FOLDERS = frozenset({"units", "stacks", "catalog"})

_READS_VALUES = re.compile(r"(=[ \t]*|\$\{)values\.\w")
_SIGNS_OF_USE = (".tfvars", ".tfvars.json", tree.PROVIDER_LOCK)

LOOKS_LIKE_A_MODULE = "it lies among modules or tests, and has no provider, backend or .tfvars"


class Judge:
    def __init__(
        self, world: World, top: str, files: Mapping[str, set[str]], references: References
    ) -> None:
        """`top` is the project's: the names of the folders above it mean nothing."""
        self._world = world
        self._top = top
        self._references = references
        self._files = files
        self._has_stacks = any(tree.STACK_FILE in names for names in files.values())

    def of_configuration(self, directory: str) -> str:
        """The reason why a directory of `.tf` files is no root; empty where it is one."""
        reason = self._use_elsewhere(directory) or self._by_place(directory)
        return "" if reason and self._stays(directory) else reason

    def of_terragrunt(self, directory: str) -> str:
        """The same for a Terragrunt unit or stack."""
        if stack := self._references.templates.get(directory):
            reason = f"it is a template that the stack {self._name(stack)} generates from"
        elif self._needs_generating(directory):
            reason = "it is a template, which works only once a stack has generated it"
        elif (reason := self._as_sample(directory)) and self._has_remote_state(directory):
            return ""
        return "" if reason and self._stays(directory) else reason

    def of_parent(self, directory: str) -> str:
        child = self._name(self._references.parents[directory])
        return f"the unit {child} includes its terragrunt.hcl"

    def is_for_tests(self, directory: str) -> bool:
        return bool(self._as_sample(directory)) or "tests" in self._folders(directory)

    def _name(self, directory: str) -> str:
        return tree.relative(directory, self._top)

    def _folders(self, directory: str) -> list[str]:
        return self._name(directory).lower().split("/")

    def _use_elsewhere(self, directory: str) -> str:
        references = self._references
        if unit := references.sources.get(directory):
            return f"it is the source of the unit {self._name(unit)}"
        if (caller := references.modules.get(directory)) and not self._backends(directory):
            return f"{self._name(caller)} calls it as a module"
        if directory in references.parents and not self._backends(directory):
            return self.of_parent(directory)
        if references.files and (user := self._borrower(directory)):
            return f"it holds files that {self._name(user)} links to or copies"
        return ""

    def _borrower(self, directory: str) -> str:
        """One root may lend a file to another, so the files that stay must create nothing."""
        lent = self._references.files
        paths = self._paths(directory)
        users = [lent[path] for path in paths if path in lent]
        if not users or self._has_file(directory, _SIGNS_OF_USE):
            return ""
        own = [path for path in paths if path not in lent]
        return "" if self._blocks(own, "resource") or self._blocks(own, "module") else users[0]

    def _by_place(self, directory: str) -> str:
        if reason := self._as_sample(directory):
            return reason
        if not any(map(_MODULE_FOLDER.fullmatch, self._folders(directory))):
            return ""
        is_run = (
            self._has_file(directory, _SIGNS_OF_USE)
            or self._backends(directory)
            or self._blocks(self._paths(directory), "provider")
        )
        return "" if is_run else LOOKS_LIKE_A_MODULE

    def _as_sample(self, directory: str) -> str:
        for folder in self._folders(directory):
            if "{{" in folder:
                return f"it is a template, as the name {folder} shows"
            if _SAMPLE_FOLDER.fullmatch(folder) and not self._may_be_initialised(directory):
                return f"it is a fixture or a template, as the name {folder} shows"
        return ""

    def _may_be_initialised(self, directory: str) -> bool:
        """An empty backend block is filled in by `init -backend-config`."""
        return self._has_file(directory, (tree.PROVIDER_LOCK,)) or bool(self._backends(directory))

    def _has_file(self, directory: str, suffixes: tuple[str, ...]) -> bool:
        """What git ignores does not count: validating a module leaves a provider lock there."""
        return any(name.endswith(suffixes) for name in self._files.get(directory, ()))

    def _needs_generating(self, directory: str) -> bool:
        """It takes two signs, since a live unit can show any one of them."""
        world = self._world
        path = units.unit_file(world, directory) or os.path.join(directory, tree.STACK_FILE)
        folders = self._folders(directory)
        reads_values = _READS_VALUES.search(world.once(text_of, path))
        if not (reads_values or (self._has_stacks and "units" in folders)):
            return False
        if world.is_file(os.path.join(directory, tree.VALUES_FILE)):
            return False
        if reads_values and not _CATALOG_FOLDERS.isdisjoint(folders):
            return True
        with suppress(TenvError):
            unit = units.unit_in(world, directory)
            return bool(unit and unit.unread_includes)
        return False

    def _has_remote_state(self, directory: str) -> bool:
        with suppress(TenvError):
            if unit := units.unit_in(self._world, directory):
                texts = [self._world.once(text_of, p) for p in (unit.path, *unit.included_files)]
                return any("remote_state" in text or "backend" in text for text in texts)
        return False

    def _stays(self, directory: str) -> bool:
        """Whatever else it looks like."""
        world = self._world
        if any(map(_is_configured, self._backends(directory))):
            return True
        lock = None
        with suppress(TenvError):
            lock = lockfile.lock_for(world, directory)
        if lock and tree.relative(directory, lock.directory) in lock.roots:
            return True
        if lock and directory in self._references.loaded and not self._backends(directory):
            return False  # locks never listed these, and a stray state must not make one stale
        return _holds_state(world, directory) or directory in world.once(_in_atlantis, self._top)

    def _paths(self, directory: str) -> list[str]:
        names = self._world.once(modules.file_names, directory)
        return [os.path.join(directory, name) for name in names]

    def _bodies(self, paths: list[str], *words: bytes) -> list[Body]:
        found = []
        for path in paths:
            with suppress(TenvError):
                found.append(documents.read(self._world, path, words))
        return [body for body in found if body]

    def _blocks(self, paths: list[str], kind: str) -> list[Body]:
        return [block for body in self._bodies(paths, kind.encode()) for block in body.blocks(kind)]

    def _backends(self, directory: str) -> list[Body]:
        found = []
        for body in self._bodies(self._paths(directory), b"backend", b"cloud"):
            for block in body.blocks("terraform"):
                found += block.blocks("backend", labelled=True)
                if block.blocks("cloud"):  # variables can configure it, so it counts even empty
                    found.append(block)
        return found


def _is_configured(backend: Body) -> bool:
    return bool(backend.attributes() or backend.blocks("workspaces") or backend.blocks("cloud"))


def _holds_state(world: World, directory: str) -> bool:
    """Or the record of a backend that `init` has set up."""
    record = os.path.join(directory, ".terraform", "terraform.tfstate")
    return bool(world.names(directory, (".tfstate", ".tfstate.d"))) or world.kind(record) != MISSING


def _in_atlantis(world: World, top: str) -> set[str]:
    if not world.names(top, ("atlantis.yaml", "atlantis.yml")):
        return set()  # and YAML's library is not loaded
    from tenv.project import atlantis

    try:
        projects = world.once(atlantis.projects_in, top)
    except TenvError:
        return set()
    return {directory for project in projects for directory in project.roots_among([])}
