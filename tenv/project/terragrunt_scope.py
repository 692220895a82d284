"""The locals and functions that tenv evaluates in Terragrunt's files."""

from __future__ import annotations

import os
from functools import partial

from tenv import limits
from tenv.project import documents, tree
from tenv.project.expressions import Scope, Table, Thunk, as_text, bounded
from tenv.project.hcl import Body
from tenv.project.requirements import UnknownValueError
from tenv.world import MISSING, World


class TerragruntScope(Scope):
    """One file as a unit sees it: in an included file, the functions still speak of the unit."""

    def __init__(
        self, world: World, unit: str, body: Body, depth: int = 0, reader: str = ""
    ) -> None:
        """`reader` is the unit on whose behalf another file is read as a unit of its own."""
        self.body = body
        self.includes: dict[str, TerragruntScope] = {}
        self._world = world
        self._unit = unit
        self._original = reader or unit
        self._depth = depth
        self._locals = Table(
            {
                attribute.name: partial(self.value, attribute)
                for block in body.blocks("locals")
                for attribute in block.attributes()
            }
        )

    def open(self, path: str, *, as_own_unit: bool = False) -> TerragruntScope:
        """The scope of a file that this one includes or reads."""
        path = os.path.normpath(os.path.join(self._unit, path))
        if self._depth >= limits.INCLUDE_DEPTH:
            raise UnknownValueError(f"files include each other over {limits.INCLUDE_DEPTH} deep")
        unit = os.path.dirname(path) if as_own_unit else self._unit
        scope = self._world.once(_open, unit, path, self._depth + 1, self._original)
        if scope is None:
            raise UnknownValueError(f"there is no file {path}")
        return scope

    def _exposed(self) -> Table:
        return Table({"locals": lambda: self._locals})

    def name(self, name: str) -> object:
        if name == "local":
            return self._locals
        if name == "include" and "" in self.includes:
            return self.includes[""]._exposed()
        if name == "include":
            return Table({label: scope._exposed for label, scope in self.includes.items()})
        return super().name(name)

    def call(self, function: str, arguments: list[Thunk]) -> object:
        texts = (as_text(argument()) for argument in arguments)
        match function, len(arguments):
            case "find_in_parent_folders", 0 | 1 | 2:
                return self._find_above(next(texts, "terragrunt.hcl"), next(texts, None))
            case "get_env", 1 | 2:
                return self._variable(next(texts), next(texts, None))
            case "get_terragrunt_dir", 0:
                return self._unit
            case "get_original_terragrunt_dir", 0:
                return self._original
            case "get_repo_root", 0:
                return self._repository()
            case "get_path_to_repo_root", 0:
                return tree.relative(self._repository(), self._unit)
            case "get_path_from_repo_root", 0:
                return tree.relative(self._unit, self._repository())
            case "get_parent_terragrunt_dir", 0 | 1:
                return self._parent(next(texts, None))
            case "path_relative_to_include", 0 | 1:
                return tree.relative(self._unit, self._parent(next(texts, None)))
            case "path_relative_from_include", 0 | 1:
                return tree.relative(self._parent(next(texts, None)), self._unit)
            case "read_terragrunt_config", 1 | 2:
                return self.open(next(texts), as_own_unit=True)._exposed()
            case "dirname", 1:
                return os.path.normpath(os.path.dirname(next(texts)))
            case "basename", 1:
                return os.path.basename(os.path.normpath(next(texts)))
            case "trimspace", 1:
                return next(texts).strip()
            case "lower", 1:
                return next(texts).lower()
            case "abspath", 1:
                return os.path.normpath(os.path.join(self._unit, next(texts)))
            case "try", count if count:  # we cannot tell an error from what is beyond us
                return arguments[0]()
            case "join", 2 if isinstance(items := arguments[1](), list):
                return bounded(next(texts).join(map(as_text, items)))
            case "format", count if count and _has_only_strings(form := next(texts), count - 1):
                return bounded(form % tuple(texts))
        return super().call(function, arguments)

    def _find_above(self, name: str, fallback: str | None) -> str:
        for directory in tree.upwards(self._unit)[1:]:
            if self._world.kind(path := os.path.join(directory, name)) != MISSING:
                return path
        if fallback is None:
            raise UnknownValueError(f"no parent folder holds {name}")
        return fallback

    def _variable(self, name: str, default: str | None) -> str:
        value = self._world.private_variable(name) or default
        if value is None:
            raise UnknownValueError(f"{name} is not set")
        return value

    def _repository(self) -> str:
        root = tree.repository_root(self._world, self._unit)
        if root is None:
            raise UnknownValueError("the unit is not in a git repository")
        return root

    def _parent(self, label: str | None) -> str:
        included = [s for name, s in self.includes.items() if label in (None, name)] or [self]
        if len(included) > 1:
            raise UnknownValueError("it does not say which include it means")
        return os.path.dirname(included[0].body.origin.name)


def _has_only_strings(form: str, count: int) -> bool:
    return form.count("%") == form.count("%s") == count


def _open(world: World, unit: str, path: str, depth: int, reader: str) -> TerragruntScope | None:
    body = world.once(documents.read, path) if world.is_file(path) else None
    return TerragruntScope(world, unit, body, depth, reader) if body else None
