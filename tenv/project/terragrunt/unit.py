"""A Terragrunt unit: its constraints, its engine and its source, through its includes."""

from __future__ import annotations

import os

from tenv.errors import TenvError
from tenv.formats.text import FileError, Origin, decode
from tenv.hcl import documents
from tenv.hcl.scanner import UnknownValueError
from tenv.hcl.values import as_bool, as_list, as_text
from tenv.project import modules
from tenv.project.pins import pin_files
from tenv.project.pins.pin import Pin
from tenv.project.requirements import Requirement, Requirements
from tenv.project.terragrunt.scope import Evaluation, TerragruntScope
from tenv.tools import Tool
from tenv.world import DIRECTORY, World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from tenv.project.terragrunt.blocks import GeneratedFile, RemoteState
    from tenv.project.terragrunt.sources import OtherSource

_COMMAND_LINE = Origin("Terragrunt's --source or --source-map")


class Unit:
    def __init__(
        self,
        world: World,
        path: str,
        autoinclude: str = "",
        start: str = "",
        other_source: OtherSource | None = None,
    ) -> None:
        """`autoinclude` is a file that is merged over the unit. `start` is as in Evaluation."""
        self.path = path
        self.directory = os.path.dirname(path)
        self.unread_includes: list[str] = []
        self._world = world
        self._autoinclude = autoinclude
        self._other_source = other_source
        self._evaluation = Evaluation(world, self.directory, start)
        self._scopes: list[TerragruntScope] = []  # strongest first
        self._seen: set[str] = set()
        self._certain = 0  # how many of the scopes are stronger than every unread include
        if body := world.once(documents.read, path):
            own = TerragruntScope(self._evaluation, body, self.directory)
            own.load()
            if autoinclude:
                self._merge(own.open(autoinclude, self.directory))
            self._merge(own)

    def _merge(self, scope: TerragruntScope) -> None:
        self._seen.add(scope.path)
        self._scopes.append(scope)
        if not self.unread_includes:
            self._certain += 1
        self.unread_includes += scope.unread_includes
        if scope.body.is_unreadable:
            self.unread_includes.append(f"{scope.body.origin} is not valid JSON")
        for include in reversed(scope.includes):  # the last one wins
            if include.is_merged and include.scope.path not in self._seen:
                self._merge(include.scope)
            self._seen.add(include.scope.path)

    @property
    def included_files(self) -> list[str]:
        return sorted(self._seen - {self.path})

    def shown(self, value: str) -> str:
        """One of its values for a message, unless that may hold a secret."""
        return self._evaluation.shown(value)

    def setting(self, name: str, block: str = "") -> tuple[str, Origin] | None:
        """The strongest value of an attribute. Raises UnknownValueError with a whole sentence."""
        for scope in self._scopes:
            for body in scope.body.blocks(block) if block else [scope.body]:
                for attribute in body.attributes(name):
                    try:
                        text = scope.text(attribute)
                    except UnknownValueError as unknown:
                        raise UnknownValueError(unknown.about(attribute)) from None
                    if text:
                        return text, attribute.origin
        return None

    def _check_includes(self, name: str, origin: Origin | None) -> None:
        """Raise where an include that could not be read may have the last word."""
        certain = [scope.path for scope in self._scopes[: self._certain]]
        if self.unread_includes and not (origin and origin.name in certain):
            raise UnknownValueError(f"{self.unread_includes[0]}, and it may set {name}")

    def terraform_binary(self) -> tuple[str, Origin] | None:
        found = self.setting("terraform_binary")
        self._check_includes("terraform_binary", found and found[1])
        return found

    def remote_state(self) -> RemoteState | None:
        """Raises UnknownValueError with a whole sentence."""
        from tenv.project.terragrunt.blocks import remote_state_in

        found = next(filter(None, map(remote_state_in, self._scopes)), None)
        self._check_includes("remote_state", found.origin if found else None)
        return found

    def module_directories(self, problems: list[str] | None = None) -> tuple[str, str]:
        """The module that runs, and the directory whose files are copied over it, if any."""
        try:
            local = self._local_source()
        except UnknownValueError as unknown:
            local = None
            if problems is not None:
                problems.append(str(unknown))
        if local and local != self.directory:
            return self._world.real_path(local), self.directory
        return self.directory, ""

    def source(self) -> tuple[str, Origin] | None:
        """Raises UnknownValueError with a whole sentence."""
        other = self._other_source
        if other and other.source and other.is_whole:
            return other.source, _COMMAND_LINE
        own = self.setting("source", "terraform")
        replaced = other and own and other.in_place_of(own[0])
        return (replaced, _COMMAND_LINE) if replaced else own

    @property
    def has_other_source(self) -> bool:
        """Whether this one call replaces it."""
        try:
            source = self._other_source and self.source()
        except UnknownValueError:
            return False
        return bool(source and source[1] is _COMMAND_LINE)

    def with_own_source(self) -> Unit:
        return self._world.once(Unit, self.path, self._autoinclude, self._evaluation.start)

    def remote_source(self) -> Origin | None:
        """Where a source is named that is not on this machine."""
        try:
            source = self.source()
            is_remote = source and not source[0].startswith((".", "/")) and not self._local_source()
            return source[1] if source and is_remote else None
        except UnknownValueError:
            return None

    def engine_block(self) -> Origin | None:
        return next((b.origin for each in self._scopes for b in each.body.blocks("engine")), None)

    def _local_source(self) -> str | None:
        """The unit itself where it has no source, and None where that is remote."""
        source, _ = self.source() or (".", None)
        if "::" in source or "://" in source:
            return None
        path = os.path.normpath(os.path.join(self.directory, source.partition("?")[0]))
        return path if self._world.kind(path) == DIRECTORY else None

    def _generate_blocks(self, problems: list[str]) -> list[tuple[str, GeneratedFile]]:
        """Each with its path. One replaces a weaker one of the same label."""
        scopes = [scope for scope in self._scopes if "generate" in scope.body.names()]
        if not scopes:
            return []
        from tenv.project.terragrunt.blocks import generated_files_in

        by_label: dict[str, GeneratedFile] = {}
        for scope in reversed(scopes):
            try:
                by_label |= generated_files_in(scope)
            except UnknownValueError as unknown:
                problems.append(str(unknown))
        found = []
        for file in by_label.values():
            try:
                found.append((os.path.normpath(file.path()), file))
            except UnknownValueError as unknown:
                problems.append(str(unknown))
        return found

    def _is_written(self, path: str, file: GeneratedFile) -> bool:
        """Where tenv cannot tell, the file has a doubt, which counts only if its contents do."""
        try:
            if file.is_disabled():
                return False
            if not file.yields_to_a_file():
                return True
            source = self._local_source()
            places = (source or self.directory, self.directory)
            if any(self._world.is_file(os.path.join(place, path)) for place in places):
                return False
            if source is None:
                file.doubt = (
                    f"the file generated at {file.origin} is not written if the source has one"
                )
        except UnknownValueError as unknown:
            file.doubt = str(unknown)
        return True

    def generated_files(self, problems: list[str] | None = None) -> dict[str, GeneratedFile]:
        """What the `generate` blocks write, by the path from where the engine runs."""
        blocks = self._generate_blocks([] if problems is None else problems)
        return {path: file for path, file in blocks if self._is_written(path, file)}

    def generated_pins(self, tool: Tool, problems: list[str] | None = None) -> list[Pin]:
        """The tool's pins among the generated files, strongest first."""
        problems = [] if problems is None else problems
        blocks = dict(self._generate_blocks([]))
        found = []
        for name in (*tool.pin_files, *pin_files.PIN_FILES_OF_ALL_TOOLS):
            if (file := blocks.get(name)) and self._is_written(name, file):
                try:
                    found += _generated_pin(tool, name, file)
                except UnknownValueError as unknown:
                    problems.append(str(unknown))
        return found

    def requirements(self, tool: Tool) -> Requirements:
        found = Requirements()
        found.unknown += self.unread_includes
        name = "terraform_version_constraint" if tool.is_engine else "terragrunt_version_constraint"
        try:
            if setting := self.setting(name):
                found.known.append(Requirement(name, *setting, by_core=True))
        except UnknownValueError as unknown:
            found.unknown.append(str(unknown))
        if tool.is_engine and not self.has_other_source:
            found.add(self.requirements_of_module(tool))
        return found

    def requirements_of_module(self, engine: Tool) -> Requirements:
        found = Requirements()
        generated = {}
        for path, file in self.generated_files(found.unfollowed).items():
            if modules.is_configuration(path) and not os.path.dirname(path):
                try:
                    generated[path] = file.body(modules.CONSTRAINT_WORDS)
                except UnknownValueError as unknown:
                    found.unfollowed.append(str(unknown))
        directory, overlay = self.module_directories(found.unfollowed)
        found.add(modules.requirements(self._world, engine, directory, overlay, generated))
        return found

    def files_read(self) -> set[str]:
        """Those that Terragrunt counts as read. Raises UnknownValueError."""
        for scope in self._scopes:
            scope.evaluate_locals()
        opened = {path for path, *_ in self._evaluation.scopes}
        return opened | self._evaluation.marked_as_read

    def is_excluded(self, commands: Collection[str]) -> bool:
        """Whether its `exclude` block is known to keep it out of a run over many units."""
        try:
            for scope in self._scopes:
                for _, block in scope.settings("exclude"):
                    actions = {as_text(each) for each in as_list(block.get("actions"))}
                    every = {"all"} if "output" in commands else {"all", "all_except_output"}
                    return not actions.isdisjoint({*every, *commands}) and as_bool(block.get("if"))
        except UnknownValueError:
            pass
        return False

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


def _generated_pin(tool: Tool, name: str, file: GeneratedFile) -> list[Pin]:
    """With the block as its origin. A faulty text is not shown, since it may hold a secret."""
    try:
        pin = pin_files.parse_pin(tool, name, decode(file.text().encode()))
        if pin:
            pin.request()
    except TenvError:
        problem = f"the {name} that is generated here names no version of {tool}"
        return [Pin("", file.origin, FileError(file.origin, problem, "correct its contents"))]
    return [Pin(pin.text, file.origin)] if pin else []
