"""A Terragrunt unit: its constraints, its engine and its source, through its includes."""

from __future__ import annotations

import os

from tenv.project import documents, modules
from tenv.project.hcl import Attribute, Body
from tenv.project.requirements import Requirement, Requirements, UnknownValueError
from tenv.project.terragrunt_scope import TerragruntScope
from tenv.project.text import Origin
from tenv.tools import Tool
from tenv.world import DIRECTORY, World


class Unit:
    def __init__(self, world: World, path: str) -> None:
        self.path = path
        self.directory = os.path.dirname(path)
        self.unread_includes: list[str] = []
        self._world = world
        self._scopes: list[TerragruntScope] = []  # strongest first
        self._unmerged: list[TerragruntScope] = []
        if body := world.once(documents.read, path):
            self._scopes.append(TerragruntScope(world, self.directory, body))
            for scope in self._scopes:  # grows as includes are found
                self._include_into(scope)

    def _include_into(self, scope: TerragruntScope) -> None:
        merged: list[TerragruntScope] = []
        for block in _includes(scope.body):
            attribute = block.attribute("path")
            assert attribute
            strategy = block.attribute("merge_strategy")
            try:
                included = scope.includes[block.label] = scope.open(scope.text(attribute) or "")
                is_merged = not strategy or scope.text(strategy) != "no_merge"
            except UnknownValueError as unknown:
                self.unread_includes.append(f"the include's {unknown.about(attribute)}")
                continue
            if included.body.origin.name not in (self.path, *self.included_files):
                (merged if is_merged else self._unmerged).insert(0, included)  # the last one wins
        self._scopes += merged

    @property
    def included_files(self) -> list[str]:
        return [scope.body.origin.name for scope in self._scopes[1:] + self._unmerged]

    def _setting(self, name: str, block: str = "") -> tuple[str, Origin] | None:
        """The strongest value of an attribute. Raises UnknownValueError with a whole sentence."""
        for scope in self._scopes:
            for body in scope.body.blocks(block) if block else [scope.body]:
                if (attribute := body.attribute(name)) and (text := _text(scope, attribute)):
                    return text, attribute.origin
        return None

    def terraform_binary(self) -> tuple[str, Origin] | None:
        found = self._setting("terraform_binary")
        if self.unread_includes and not (found and found[1].name == self.path):
            raise UnknownValueError(f"{self.unread_includes[0]}, and it may set terraform_binary")
        return found

    def module_directories(self, problems: list[str] | None = None) -> tuple[str, str]:
        """The module that runs, and the directory whose files are copied over it, if any."""
        try:
            source, _ = self._setting("source", "terraform") or ("", None)
        except UnknownValueError as unknown:
            source = ""
            if problems is not None:
                problems.append(str(unknown))
        if source and "::" not in source and "://" not in source:
            path = os.path.normpath(os.path.join(self.directory, source.partition("?")[0]))
            if self._world.kind(path) == DIRECTORY and path != self.directory:
                return self._world.real_path(path), self.directory
        return self.directory, ""

    def requirements(self, tool: Tool) -> Requirements:
        found = Requirements()
        found.unknown += self.unread_includes
        name = "terraform_version_constraint" if tool.is_engine else "terragrunt_version_constraint"
        try:
            if setting := self._setting(name):
                found.known.append(Requirement(name, *setting, by_core=True))
        except UnknownValueError as unknown:
            found.unknown.append(str(unknown))
        if tool.is_engine:
            directories = self.module_directories(found.unfollowed)
            found.add(modules.requirements(self._world, tool, *directories))
        return found

    def dependencies(self) -> list[str]:
        """The directories of the units that this one names, as far as they can be evaluated."""
        found: list[object] = []
        for scope in self._scopes:
            blocks = scope.body.blocks("dependency", labelled=True)
            for block in blocks + scope.body.blocks("dependencies"):
                for attribute in block.attributes("config_path") + block.attributes("paths"):
                    try:
                        value = scope.value(attribute)
                    except UnknownValueError:
                        continue
                    found += value if isinstance(value, list) else [value]
        paths = (path for path in found if isinstance(path, str))
        return [os.path.normpath(os.path.join(self.directory, path)) for path in paths]


def _includes(body: Body) -> list[Body]:
    """In JSON a bare include and a labelled one differ only in depth."""
    bare = [block for block in body.blocks("include") if block.attribute("path")]
    return bare or [b for b in body.blocks("include", labelled=True) if b.attribute("path")]


def _text(scope: TerragruntScope, attribute: Attribute) -> str | None:
    try:
        return scope.text(attribute)
    except UnknownValueError as unknown:
        raise UnknownValueError(unknown.about(attribute)) from None
