"""A unit's `remote_state` and `generate` blocks, each part evaluated when it is asked for."""

from __future__ import annotations

from tenv.formats.text import Origin
from tenv.hcl import documents
from tenv.hcl.scanner import Attribute, Body, UnknownValueError
from tenv.hcl.values import HOLE, Incomplete, Table, as_bool, as_plain, as_table, as_text
from tenv.project.terragrunt.scope import TerragruntScope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    T = TypeVar("T")


def _explained(what: str, origin: Origin, evaluate: Callable[[], T]) -> T:
    try:
        return evaluate()
    except UnknownValueError as unknown:
        raise UnknownValueError(unknown.about(Attribute(what, origin, None))) from None
    except RecursionError:
        raise UnknownValueError(f"{what} at {origin} is nested too deeply") from None


class RemoteState:
    """What cannot be evaluated raises UnknownValueError, with a whole sentence."""

    def __init__(self, scope: TerragruntScope, settings: Table, origin: Origin) -> None:
        self.origin = origin
        self._budget = scope.budget
        self._settings = settings
        self.backend = self._evaluated((), lambda: as_text(settings.optional("backend")))

    def _evaluated(self, names: tuple[str, ...], evaluate: Callable[[], T]) -> T:
        return _explained(".".join(("remote_state", *names)), self.origin, evaluate)

    def _member(self, names: tuple[str, ...]) -> object:
        value = self._settings.optional("config")
        for name in names:
            if value is None or not as_table(value).has(name):
                return None
            value = as_table(value).get(name)
        return value

    def has(self, name: str) -> bool:
        """Whether the block itself has an attribute, such as `encryption`."""
        return name in self._settings.members

    def names(self, *names: str) -> list[str]:
        """The members of `config`, or of an object within it."""
        return self._evaluated(names, lambda: as_table(self._member(names) or Table({})).names())

    def value(self, *names: str) -> object:
        """A member of `config` as plain Python; None where it is absent."""
        return self._evaluated(names, lambda: as_plain(self._budget, self._member(names)))

    def text(self, *names: str) -> str | None:
        def evaluate() -> str | None:
            value = self._member(names)
            return None if value is None else as_text(value)

        return self._evaluated(names, evaluate)

    def may_have(self, name: str, text: str) -> bool:
        """False only where that member of `config` is known to be another text."""
        try:
            value = self._member((name,))
            pieces = value.text.split(HOLE) if isinstance(value, Incomplete) else None
            if pieces is None:
                return value is None or as_text(value) == text
        except UnknownValueError:
            return True
        has_ends = text.startswith(pieces[0]) and text.endswith(pieces[-1])
        return has_ends and all(piece in text for piece in pieces)


def remote_state_in(scope: TerragruntScope) -> RemoteState | None:
    if attribute := scope.in_place_of_block("remote_state"):
        table = _explained(
            attribute.name, attribute.origin, lambda: as_table(scope.value(attribute))
        )
        return RemoteState(scope, table, attribute.origin)
    for block, table in scope.settings("remote_state"):
        return RemoteState(scope, table, block.origin)
    return None


class GeneratedFile:
    """Each method may raise UnknownValueError, with a whole sentence."""

    def __init__(self, label: str, settings: Table, origin: Origin, source: object = None) -> None:
        """`source` is that of `contents`, where the block is written out."""
        self.origin = origin
        self.doubt = ""  # why Terragrunt may not write it after all
        self._what = f'generate "{label}"'
        self._settings = settings
        self._source = source if isinstance(source, bytes) else b""

    def _setting(self, name: str, convert: Callable[[object], T], default: object = None) -> T:
        def evaluate() -> T:
            value = self._settings.optional(name)
            return convert(default if value is None else value)

        return _explained(f"the {name} of {self._what}", self.origin, evaluate)

    def path(self) -> str:
        return self._setting("path", as_text)

    def is_disabled(self) -> bool:
        return self._setting("disable", as_bool, False)

    def yields_to_a_file(self) -> bool:
        return self._setting("if_exists", as_text, "") == "skip"

    @property
    def first_line(self) -> int:
        """That of the contents, in the file that holds the block."""
        return self.origin.line + 1 if self._source.startswith(b"<<") else self.origin.line

    def text(self) -> str:
        if self.doubt:
            raise UnknownValueError(self.doubt)
        return self._setting("contents", as_text)

    def body(self, words: tuple[bytes, ...] = ()) -> Body | None:
        """As `documents.read`. What is unknown within a line hides only that line's attribute."""
        if words and self._is_without(words):
            return None  # so that a provider's settings need no YAML, variable or command
        data = self._setting("contents", _outline).encode()
        is_json = self.path().endswith(".json")
        body = documents.parse(
            self.origin.name, data, words, is_json=is_json, first_line=self.first_line
        )
        if body and self.doubt:
            raise UnknownValueError(self.doubt)
        return body

    def _is_without(self, words: tuple[bytes, ...]) -> bool:
        source = self._source
        if not source.startswith(b"<<") or any(word in source for word in words):
            return False
        return not _starts_a_line("${", source.decode("utf-8", "replace"))


def _outline(contents: object) -> str:
    if isinstance(contents, Incomplete) and not _starts_a_line(HOLE, contents.text):
        return contents.text
    return as_text(contents)


def _starts_a_line(start: str, text: str) -> bool:
    """What is interpolated there may be whole attributes and blocks."""
    return any(line.lstrip().startswith(start) for line in text.split("\n"))


def generated_files_in(scope: TerragruntScope) -> dict[str, GeneratedFile]:
    """By the label of the block."""
    if attribute := scope.in_place_of_block("generate"):

        def evaluate() -> dict[str, GeneratedFile]:
            table, origin = as_table(scope.value(attribute)), attribute.origin
            return {n: GeneratedFile(n, as_table(table.get(n)), origin) for n in table.names()}

        return _explained(attribute.name, attribute.origin, evaluate)
    found = {}
    for block, table in scope.settings("generate"):
        if contents := block.attribute("contents"):
            found[block.label] = GeneratedFile(block.label, table, contents.origin, contents.source)
    return found
