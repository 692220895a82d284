"""Which directories and files of a repository are used from elsewhere in it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from tenv.errors import TenvError
from tenv.fleet import git
from tenv.formats.text import decode
from tenv.hcl import documents
from tenv.hcl.scanner import Attribute, UnknownValueError
from tenv.project import modules, tree
from tenv.project.terragrunt.scope import Evaluation, TerragruntScope
from tenv.resolve.inputs import units
from tenv.tools import OPENTOFU, TERRAFORM
from tenv.world import World

_QUOTED_RELATIVE_PATH = re.compile(r'"(\.\.?/[^"$?]*)["?]')
# The end of a string that names an engine's file, after any interpolation.
_COPIED_FILE = re.compile(r'["}]([^"{}\s]+\.(?:tf|tofu)(?:\.json)?)"')


class References:
    """Each table maps what is used to one of its users."""

    def __init__(self, world: World, top: str) -> None:
        self.modules: dict[str, str] = {}  # called by a module block
        self.sources: dict[str, str] = {}  # the source of a Terragrunt unit
        self.templates: dict[str, str] = {}  # the source in a Terragrunt stack
        self.files: dict[str, str] = {}  # linked to, or copied by Terragrunt
        self.parents: dict[str, str] = {}  # with a terragrunt.hcl that a unit includes
        self.loaded: set[str] = set()  # the modules and sources that the resolver follows too
        self._world = world
        self._repository = tree.repository_root(world, top) or top
        names = "|".join(map(re.escape, _repository_names(self._repository)))
        self._own_url = re.compile(rf"[/:](?:{names})(?:\.git)?//([\w./-]+)", re.IGNORECASE)

    def add_configuration(self, directory: str) -> None:
        world = self._world
        children = [child for child in _children(world, directory) if child != directory]
        self.loaded.update(children)
        for name in world.once(modules.file_names, directory):
            children += self._by_own_url(text_of(world, os.path.join(directory, name)))
        _note(self.modules, children, directory)

    def add_link(self, path: str) -> None:
        target = self._world.real_path(path)
        if os.path.dirname(target) != os.path.dirname(path):
            self.files.setdefault(target, os.path.dirname(path))

    def add_unit(self, directory: str) -> None:
        world = self._world
        with suppress(TenvError):  # it is still a root, and resolving it says what is wrong
            unit = units.unit_in(world, directory)
            if unit is None:
                return
            for parent in map(os.path.dirname, unit.included_files):
                if units.unit_file(world, parent) in unit.included_files:
                    self.parents.setdefault(parent, directory)
            source = unit.module_directories()[0]
            sources = [source]
            self.loaded.update(sources)
            for path in (unit.path, *unit.included_files):
                text = world.once(text_of, path)
                sources += self._by_own_url(text)
                if source == directory:  # perhaps one branch of a choice that we cannot make
                    for attribute in _source_attributes(world, path, "terraform"):
                        sources += _paths_in(attribute, directory)
                for written in world.once(_copied_files, path):
                    _note(self.files, _nearest_file(world, written, directory), directory)
            _note(self.sources, sources, directory)

    def add_stack(self, directory: str) -> None:
        world, path = self._world, os.path.join(directory, tree.STACK_FILE)
        found = self._by_own_url(text_of(world, path))
        with suppress(TenvError):
            body = world.once(documents.read, path)
            if body is None:
                return
            scope = TerragruntScope(Evaluation(world, directory), body, directory)
            scope.load()
            for attribute in _source_attributes(world, path, "unit", "stack"):
                try:
                    source = scope.text(attribute) or ""
                except UnknownValueError:
                    found += _paths_in(attribute, directory)
                else:
                    found.append(_joined(directory, source.partition("?")[0]))
                    found += self._by_own_url(source)
        _note(self.templates, found, directory)

    def _by_own_url(self, text: str) -> list[str]:
        """The directories named as in `git::https://host/team/THIS.git//modules/app?ref=v1`."""
        if "//" not in text:
            return []
        return [_joined(self._repository, path) for path in self._own_url.findall(text)]


def text_of(world: World, path: str) -> str:
    """Empty for a file that cannot be read: resolving its root reports that."""
    try:
        return decode(world.read_existing(path))
    except TenvError:
        return ""


def _note(table: dict[str, str], used: list[str], user: str) -> None:
    for each in used:
        if each != user:
            table.setdefault(each, user)


def _joined(directory: str, path: str) -> str:
    return os.path.normpath(os.path.join(directory, path))


def _repository_names(repository: str) -> set[str]:
    """What its URL may end in. The owner is left out, since a fork has another."""
    urls = [repository]
    with suppress(TenvError):
        listing = git.run(repository, "config", "--local", "--get-regexp", r"^remote\..*\.url$")
        urls += os.fsdecode(listing).splitlines()
    return {re.split(r"[/\\:]", url.rstrip("/"))[-1].removesuffix(".git") for url in urls}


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


def _source_attributes(world: World, path: str, *kinds: str) -> Iterator[Attribute]:
    body = world.once(documents.read, path)
    if body:
        for kind in kinds:
            for block in body.blocks(kind):
                yield from block.attributes("source")


def _paths_in(attribute: Attribute, directory: str) -> list[str]:
    source = attribute.source
    text = decode(source) if isinstance(source, bytes) else ""
    return [_joined(directory, path) for path in _QUOTED_RELATIVE_PATH.findall(text)]


def _copied_files(world: World, path: str) -> list[str]:
    """A bare name is a file that is generated, not one that is read."""
    return [each for each in _COPIED_FILE.findall(world.once(text_of, path)) if "/" in each]


def _nearest_file(world: World, written: str, unit: str) -> list[str]:
    """What stood before the path is nearly always the unit, or a directory above it."""
    starts = tree.project_directories(world, unit)
    for path in (_joined(start, written.lstrip("/")) for start in starts):
        if world.is_file(path):
            return [path]
    return []
