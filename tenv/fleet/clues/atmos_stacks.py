"""The engine of each component in Atmos's stacks, and the version that Atmos installs for it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from tenv import limits
from tenv.errors import TenvError
from tenv.fleet.clues import spellings
from tenv.fleet.clues.files import Files, Value, value_of, values_of
from tenv.fleet.clues.projects import Run
from tenv.formats import yaml_nodes as yaml
from tenv.formats.text import Origin
from tenv.project import globs, tree
from tenv.project.pins import asdf, atmos
from tenv.tools import ENGINES, TERRAFORM

_SUFFIXES = (".yaml.tmpl", ".yml.tmpl", ".yaml", ".yml", "")
_MAY_MATTER = re.compile(r"^\s*(?:command|tools|import):", re.MULTILINE)
_SETS_THE_COMMAND = re.compile(r"ATMOS_COMPONENTS_TERRAFORM_COMMAND|--terraform-command")
_MAY_SET_A_VARIABLE = r".*\.(sh|mk|env|toml|ya?ml)|.*(make|docker)file|\.envrc"


@dataclass
class _Section:
    """What a component, or a whole stack, says. Values are by key, and later ones win."""

    values: dict[str, Value] = field(default_factory=dict)
    inherits: list[str] | None = None

    def add(self, other: _Section) -> None:
        self.values |= other.values
        self.inherits = self.inherits if other.inherits is None else other.inherits


@dataclass
class _Stack:
    """A manifest, merged over its imports."""

    general: _Section = field(default_factory=_Section)
    of_terraform: _Section = field(default_factory=_Section)
    components: dict[str, _Section] = field(default_factory=dict)
    override: Value | None = None  # of the command; it also reaches what is merged after this
    is_whole: bool = True

    def add(self, other: _Stack) -> None:
        self.general.add(other.general)
        self.of_terraform.add(other.of_terraform)
        for name, section in other.components.items():
            self.components.setdefault(name, _Section()).add(section)
        self.override = other.override or self.override
        self.is_whole &= other.is_whole


def read(files: Files, roots: list[str]) -> Iterator[Run]:
    for path in files.named(r"\.?atmos\.yaml"):
        with files.counting_steps(path):
            runs = list(_Reader(files, path).runs())
            yield from (run for run in runs if run.root in roots)


def _section(node: yaml.Node | None) -> _Section:
    metadata = yaml.at(node, "metadata")
    values = {key: v for key, v in values_of(metadata).items() if key in ("component", "type")}
    own = values_of(node)
    values |= {
        new: own[old] for old, new in (("command",) * 2, ("component", "base")) if old in own
    }
    for name, version in values_of(yaml.at(node, "dependencies", "tools")).items():
        values |= {engine.name: version for engine in ENGINES if asdf.names_tool(name, engine)}
    listed = yaml.at(metadata, "inherits")
    inherits = [yaml.text_of(each) for each in yaml.items(listed)] if listed else None
    return _Section({key: value for key, value in values.items() if value.text}, inherits)


class _Reader:
    def __init__(self, files: Files, path: str) -> None:
        self._files = files
        self._path = path
        directory = os.path.dirname(path)
        paths = atmos.files_of(files.world, directory)
        self._settings = [files.document(each, also_with=".") for each in paths]
        base = self._text("", "base_path")
        starts = [os.path.join(each, base) for each in (directory, files.repository)]
        stacks = self._text("stacks", "stacks", "base_path")
        start = next((s for s in starts if os.path.isdir(os.path.join(s, stacks))), starts[0])
        components = self._text("components/terraform", "components", "terraform", "base_path")
        self._stacks = os.path.normpath(os.path.join(start, stacks))
        self._components = os.path.join(start, components)
        self._manifest = cache(self._read_manifest)
        self._matching = cache(self._match)

    def _setting(self, *keys: str) -> yaml.Node | None:
        return next(filter(None, (yaml.at(each, *keys) for each in self._settings)), None)

    def _text(self, default: str, *keys: str) -> str:
        return yaml.text_of(self._setting(*keys)) or default

    @cached_property
    def _paths(self) -> list[str]:
        paths = self._files.named(r".*\.ya?ml(\.tmpl)?")
        return [path for path in paths if tree.is_within(path, self._stacks)]

    def _match(self, pattern: str) -> list[str]:
        """The pattern is absolute, and may lack its suffix."""
        pattern = tree.relative(os.path.normpath(pattern), self._stacks)
        if not re.search(r"[*?\[{]", pattern):
            paths = (os.path.normpath(os.path.join(self._stacks, pattern + s)) for s in _SUFFIXES)
            return [path for path in paths if self._files.world.is_file(path)][:1]
        return [
            path
            for path in self._paths
            for name in [tree.relative(path, self._stacks)]
            if any(globs.matches_extended(pattern + each, name) for each in _SUFFIXES[2:])
        ]

    def _listed(self, key: str, default: str) -> list[str]:
        node = self._setting("stacks", key)
        patterns = map(yaml.text_of, yaml.items(node)) if node else [default]
        return [path for p in patterns for path in self._matching(os.path.join(self._stacks, p))]

    def runs(self) -> Iterator[Run]:
        excluded = set(self._listed("excluded_paths", "**/_defaults.yaml"))
        for path in sorted({*self._listed("included_paths", "orgs/**/*")} - excluded):
            stack = self._manifest(path, 0)
            for name, own in stack.components.items():
                if "type" not in own.values or own.values["type"].text != "abstract":
                    yield self._run(stack, name)

    def _run(self, stack: _Stack, name: str) -> Run:
        general = {k: v for k, v in stack.general.values.items() if k != "command"}
        values = general | stack.of_terraform.values | self._inherited(stack, name, 0)
        folder = values.get("component") or values.get("base")
        root = os.path.normpath(os.path.join(self._components, folder.text if folder else name))
        command = values.get("override") or values.get("command") or self._default_command
        engine = command and stack.is_whole and spellings.engine_of_value(command.text)
        if not (command and engine):
            return Run(root, None, Origin(self._path))
        is_on_path = command.text == engine.name  # where Atmos puts what it installs
        return Run(root, engine, command.origin, values.get(engine.name) if is_on_path else None)

    def _inherited(self, stack: _Stack, name: str, depth: int) -> dict[str, Value]:
        own = stack.components.get(name)
        if own is None or depth > limits.INCLUDE_DEPTH:
            return {}
        bases = [each.text for each in [own.values.get("base")] if each and each.text != name]
        found: dict[str, Value] = {}
        for base in (*bases, *(own.inherits or ())):
            self._files.count()
            found |= self._inherited(stack, base, depth + 1)
        found.pop("override", None)
        return found | own.values

    @cached_property
    def _default_command(self) -> Value | None:
        """None where a variable, a flag or an imported configuration may name another."""
        texts = map(self._files.text, self._files.named(_MAY_SET_A_VARIABLE))
        if any(map(_SETS_THE_COMMAND.search, texts)):
            return None
        if node := self._setting("components", "terraform", "command"):
            return value_of(node)
        return None if self._setting("import") else Value(TERRAFORM.name, Origin(self._path, 1))

    def _read_manifest(self, path: str, depth: int) -> _Stack:
        text = self._files.text(path)
        try:
            document = yaml.parse(text, path)
        except TenvError:  # a template, most often
            return _Stack(is_whole=not _MAY_MATTER.search(text))
        scopes = (yaml.at(document, "terraform"), document)
        node = next(filter(None, (yaml.at(each, "overrides", "command") for each in scopes)), None)
        inline = value_of(node) if node else None
        components = yaml.members(yaml.at(document, "components", "terraform"))
        sections = {name: _section(each) for name, each in components.items()}
        own = _Stack(_section(document), _section(scopes[0]), sections, inline)
        stack = _Stack()
        for added in (*self._imports(document, path, depth), own):
            earlier = stack.override
            stack.add(added)
            for name, section in added.components.items():
                if command := inline or section.values.get("override") or earlier:
                    stack.components[name].values["override"] = command
        return stack

    def _imports(self, document: yaml.Node | None, path: str, depth: int) -> Iterator[_Stack]:
        for item in yaml.items(yaml.at(document, "import")):
            self._files.count()
            written = yaml.text_of(yaml.at(item, "path") or item)
            start = os.path.dirname(path) if written.startswith(".") else self._stacks
            found = self._matching(os.path.join(start, written)) if "{{" not in written else []
            if depth < limits.INCLUDE_DEPTH and (found or yaml.at(item, "skip_if_missing")):
                yield from (self._manifest(each, depth + 1) for each in found)
            else:  # such as one from another repository
                yield _Stack(is_whole=False)
