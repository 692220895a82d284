"""The names and the functions that Terragrunt gives to one of its files."""

from __future__ import annotations

import os

from tenv import limits
from tenv.errors import TenvError
from tenv.frozen import Frozen
from tenv.hcl import documents
from tenv.hcl.expressions import Evaluator, FunctionScope
from tenv.hcl.scanner import Attribute, Body, UnknownValueError
from tenv.hcl.values import (
    Budget,
    EvaluationError,
    Function,
    Table,
    as_bool,
    as_is,
    as_plain,
    as_table,
    as_text,
    table_of,
)
from tenv.project import tree
from tenv.world import DIRECTORY, MISSING, PLAIN_FILE, PROGRAM, World

_EXPOSED = ("inputs", "terraform_binary", "terraform_version_constraint")
_READING_FUNCTIONS = ("read_terragrunt_config", "read_tfvars_file", "sops_decrypt", "_as_read")


class Evaluation:
    """What all the files of one unit share."""

    def __init__(self, world: World, unit: str, start: str = "") -> None:
        """`start` is where Terragrunt was started: by default, in the unit."""
        self.world = world
        self.start = start or unit
        self.unit = unit
        self.budget = Budget()
        self.scopes: dict[tuple[str, str, bool], TerragruntScope] = {}
        self.may_hold_secrets = False
        self.marked_as_read: set[str] = set()

    def shown(self, text: str) -> str:
        """A value for a message, unless a variable or a file may have gone into it."""
        return "(not shown)" if self.may_hold_secrets else text


class Include(Frozen):
    label: str
    scope: TerragruntScope
    is_merged: bool
    is_exposed: bool


class TerragruntScope(FunctionScope):
    """One file as a unit sees it: in an included file, the functions still speak of the unit."""

    def __init__(
        self,
        evaluation: Evaluation,
        body: Body,
        unit: str,
        opener: TerragruntScope | None = None,
        *,
        is_strict: bool = False,
    ) -> None:
        super().__init__(evaluation.budget, is_strict=is_strict)
        self.body = body
        self.path = body.origin.name
        self.includes: list[Include] = []
        self.unread_includes: list[str] = []
        self._evaluation = evaluation
        self._world = evaluation.world
        self._unit = unit
        self._opener = opener
        self._depth: int = opener._depth + 1 if opener else 0
        self._settings: dict[str, list[tuple[Body, Table]]] = {}
        self._locals: Table | None = None  # an include's own attributes cannot use them

    def load(self) -> None:
        includes = []
        for block in _include_blocks(self.body):
            settings = self.table(block.attributes())
            try:
                scope = self.open(as_text(settings.get("path")), self._unit)
                is_merged = settings.optional("merge_strategy") != "no_merge"
                is_exposed = as_bool(settings.optional("expose") or False)
                includes.append(Include(block.label, scope, is_merged, is_exposed))
            except UnknownValueError as unknown:
                attribute = block.attributes("path")[0]
                self.unread_includes.append(f"the include's {unknown.about(attribute)}")
        self.includes = includes
        blocks = self.body.blocks("locals")
        self._locals = self.table([each for block in blocks for each in block.attributes()])

    def open(self, path: str, unit: str, *, is_strict: bool = False) -> TerragruntScope:
        """The scope of a file that this one includes or reads."""
        path = os.path.normpath(os.path.join(self._unit, path))
        scopes, key = self._evaluation.scopes, (path, unit, is_strict)
        if key not in scopes:
            if self._depth >= limits.INCLUDE_DEPTH:
                raise UnknownValueError(
                    f"files include each other over {limits.INCLUDE_DEPTH} deep"
                )
            body = self._world.once(documents.read, path) if self._world.is_file(path) else None
            if body is None:
                raise EvaluationError(f"there is no file {self._evaluation.shown(path)}")
            scopes[key] = TerragruntScope(self._evaluation, body, unit, self, is_strict=is_strict)
            scopes[key].load()
        return scopes[key]

    def evaluate_locals(self) -> None:
        """For the sake of the files that they read. Raises where one's path may be unknown."""
        for attribute in (a for block in self.body.blocks("locals") for a in block.attributes()):
            try:
                as_table(self._locals).get(attribute.name)
            except UnknownValueError:
                if any(name in str(attribute.source) for name in _READING_FUNCTIONS):
                    raise

    def settings(self, name: str) -> list[tuple[Body, Table]]:
        """The blocks of a name, each with its attributes."""
        if name not in self._settings:
            blocks = self.body.blocks(name, labelled=name == "generate")
            self._settings[name] = [(b, self.table(b.attributes(), has_more=True)) for b in blocks]
        return self._settings[name]

    def in_place_of_block(self, name: str) -> Attribute | None:
        """`remote_state` and `generate` may be attributes too. In JSON they are blocks."""
        attribute = self.body.attribute(name)
        return attribute if attribute and isinstance(attribute.source, bytes) else None

    def _exposed(self) -> Table:
        """The file as `include` and `read_terragrunt_config` give it."""
        assert self._locals
        exposed = {"locals": self._locals} if self._locals.members else {}
        if _include_blocks(self.body):  # the rest would be merged
            return table_of(exposed, has_more=True)
        for name in ("remote_state", "terraform"):
            for _, table in self.settings(name):
                exposed[name] = table
        if blocks := self.settings("generate"):
            exposed["generate"] = table_of({block.label: table for block, table in blocks})
        names = (*_EXPOSED, "remote_state", "generate")
        attributes = self.table([each for name in names for each in self.body.attributes(name)])
        return Table({**table_of(exposed).members, **attributes.members}, has_more=True)

    def name(self, name: str) -> object:
        if name == "local" and self._locals:
            return self._locals
        if name == "include" and self.includes and not self.unread_includes:
            exposed = {each.label: each.scope._exposed for each in self.includes if each.is_exposed}
            return exposed[""]() if "" in exposed else Table(exposed)
        if name == "values":
            return self._values()
        return super().name(name)

    def _values(self) -> Table:
        """Those that a stack gave to a unit that it generated."""
        path = os.path.join(os.path.dirname(self.path), tree.VALUES_FILE)
        if self._world.is_file(path):
            scope = self.open(path, self._unit)
            return scope.table(scope.body.attributes())
        if self._opener:
            return self._opener._values()
        raise EvaluationError(f"there is no {tree.VALUES_FILE}")

    def call(self, function: str, arguments: list[object], *, is_strict: bool) -> object:
        if found := _FUNCTIONS.get(function):
            return found.run(self, *found.converted(function, arguments))
        if found := _EVALUATING_FUNCTIONS.get(function):
            return found.run(self, is_strict, *found.converted(function, arguments))
        return super().call(function, arguments, is_strict=is_strict)

    def _find_above(self, name: str = "", fallback: str | None = None) -> str:
        for directory in tree.upwards(self._unit)[1:]:
            for each in [name] if name else tree.UNIT_FILES:
                path = os.path.normpath(f"{directory.rstrip(os.sep)}{os.sep}{each}")
                if self._kind(path) != MISSING:
                    return path
        if fallback is None:
            shown = self._evaluation.shown(name or tree.UNIT_FILES[-1])
            raise EvaluationError(f"no parent folder holds {shown}")
        return fallback

    def _kind(self, path: str) -> str:
        self.budget.spend(10 + len(path) // 16)  # the world remembers it
        return self._world.kind(path)

    def _variable(self, name: str, default: str | None = None) -> str:
        if not name or "=" in name or "\0" in name:
            raise UnknownValueError("it names no variable")
        if not self._world.is_absent(name):
            self._evaluation.may_hold_secrets = True
            return self._world.private_variable(name)
        if default is None:
            raise EvaluationError(f"{self._evaluation.shown(name)} is not set")
        return default

    def _repository(self) -> str:
        root = self._world.once(tree.repository_root, self._unit)
        if root is None:
            raise UnknownValueError("the unit is not in a git repository")
        return root

    def _parent(self, label: str | None = None) -> str:
        """The directory of the included file: this one, or the one that this includes."""
        includes = self.includes
        if len(includes) > 1:
            includes = [each for each in includes if each.label == label]
        if self.unread_includes or (self.includes and len(includes) != 1):
            raise UnknownValueError("tenv cannot tell which include it means")
        return os.path.dirname(includes[0].scope.path if includes else self.path)

    def _mark_as_read(self, path: str) -> str:
        self._evaluation.marked_as_read.add(os.path.normpath(os.path.join(self._unit, path)))
        return path

    def _absolute(self, path: str) -> str:
        absolute = os.path.normpath(os.path.join(self._evaluation.start, path))
        return absolute.replace("//", "/").replace(os.sep, "/")

    def _beside(self, path: str) -> str:
        """Terraform's functions start from the file that calls them, even an included one."""
        if path.startswith("~") or "\0" in path:
            raise UnknownValueError("it has a path that tenv does not follow")
        return os.path.normpath(os.path.join(os.path.dirname(self.path), path))

    def _file_exists(self, path: str) -> bool:
        full = self._beside(path)
        if self._kind(full) in (PLAIN_FILE, PROGRAM):
            return True
        kinds = (self._kind(each) for each in tree.upwards(full))
        if (
            self._kind(full) == MISSING
            and next((k for k in kinds if k != MISSING), DIRECTORY) == DIRECTORY
        ):
            return False
        raise EvaluationError(f"{self._evaluation.shown(path)} is not a file")

    def _file(self, path: str) -> str:
        shown = self._evaluation.shown(path)
        if not self._file_exists(path):
            raise EvaluationError(f"there is no file {shown}")
        self._evaluation.may_hold_secrets = True
        try:
            return self._world.read_existing(
                self._beside(path), 4 * limits.VALUE_CHARACTERS
            ).decode()
        except TenvError:
            raise UnknownValueError(f"{shown} is too large, or may not be read") from None
        except UnicodeError:
            raise EvaluationError(f"{shown} is not UTF-8") from None

    def _template_file(self, is_strict: bool, path: str, variables: Table) -> object:
        if is_strict:  # it fails for any variable that it lacks, even where that is not used
            raise UnknownValueError("it tries a template")
        names = {name: variables.later(name) for name in variables.names()}
        evaluator = Evaluator(FunctionScope(self.budget), names, is_strict=False)
        return evaluator.later(self._file(path))()

    def _configuration(self, is_strict: bool, path: str, *default: object) -> object:
        if None in default:
            raise EvaluationError("its default is null")
        path = os.path.normpath(os.path.join(self._unit, path))
        if self._kind(path) == DIRECTORY:
            candidates = [os.path.join(path, name) for name in tree.UNIT_FILES]
            path = next(filter(self._world.is_file, candidates), candidates[-1])
        if default and self._kind(path) == MISSING:
            return default[0]
        if path.endswith((tree.VALUES_FILE, ".stack.hcl")):
            raise UnknownValueError("it reads a stack's file")
        scope = self.open(path, os.path.dirname(path), is_strict=is_strict)
        if scope._locals is None:
            raise UnknownValueError("it refers to itself")
        exposed = scope._exposed()
        if is_strict:  # any error in the file would count
            if scope.body.is_unreadable or set(scope.body.names()) - {"locals", "inputs"}:
                raise UnknownValueError("it tries a file that has more than locals and inputs")
            for name in exposed.members:
                as_plain(self.budget, as_table(exposed.get(name)))
        return exposed


def _include_blocks(body: Body) -> list[Body]:
    """In JSON a bare include and a labelled one differ only in depth."""
    bare = [block for block in body.blocks("include") if block.attribute("path")]
    return bare or [b for b in body.blocks("include", labelled=True) if b.attribute("path")]


def _path_to_include(scope: TerragruntScope, label: str | None = None) -> str:
    return tree.relative(scope._unit, scope._parent(label))


def _path_from_include(scope: TerragruntScope, label: str | None = None) -> str:
    return tree.relative(scope._parent(label), scope._unit)


_FUNCTIONS = {
    "abspath": Function(TerragruntScope._absolute, as_text),
    "file": Function(TerragruntScope._file, as_text),
    "fileexists": Function(TerragruntScope._file_exists, as_text),
    "find_in_parent_folders": Function(TerragruntScope._find_above, as_text, as_text, optional=2),
    "get_env": Function(TerragruntScope._variable, as_text, as_text, optional=1),
    "get_original_terragrunt_dir": Function(lambda scope: scope._evaluation.unit),
    "get_parent_terragrunt_dir": Function(TerragruntScope._parent, as_text, optional=1),
    "get_path_from_repo_root": Function(lambda s: tree.relative(s._unit, s._repository())),
    "get_path_to_repo_root": Function(lambda s: tree.relative(s._repository(), s._unit)),
    "get_repo_root": Function(TerragruntScope._repository),
    "get_terragrunt_dir": Function(lambda scope: scope._unit),
    "mark_as_read": Function(TerragruntScope._mark_as_read, as_text),
    "path_relative_from_include": Function(_path_from_include, as_text, optional=1),
    "path_relative_to_include": Function(_path_to_include, as_text, optional=1),
}
_EVALUATING_FUNCTIONS = {
    "read_terragrunt_config": Function(TerragruntScope._configuration, as_text, as_is, optional=1),
    "templatefile": Function(TerragruntScope._template_file, as_text, as_table),
}
