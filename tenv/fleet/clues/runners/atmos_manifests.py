"""Atmos's stack manifests, merged over their imports. Only what picks a binary is kept."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from tenv import limits
from tenv.errors import TenvError
from tenv.fleet.clues.files import UNKNOWN, Files, Value, value_of, values_of
from tenv.formats import yaml_nodes as yaml
from tenv.project import globs, tree
from tenv.project.pins import asdf
from tenv.tools import ENGINES

Values = dict[str, Value]

_SUFFIXES = (".yaml.tmpl", ".yml.tmpl", ".yaml", ".yml", "")
_MAY_MATTER = re.compile(r"\b(?:command|tools|import|inherits|component)[\"']?:")
_KEPT = {
    "command": ("command",),
    "override": ("overrides", "command"),
    "base": ("component",),  # the older way to inherit
    "component": ("metadata", "component"),
    "type": ("metadata", "type"),
    "enabled": ("metadata", "enabled"),
}


@dataclass
class Section:
    """What a component, or a whole stack, says."""

    values: Values = field(default_factory=dict)  # by the keys above, and by engine
    inherits: list[str] | None = None

    def add(self, other: Section) -> None:
        self.values |= other.values
        self.inherits = self.inherits if other.inherits is None else other.inherits


@dataclass
class Stack:
    general: Section = field(default_factory=Section)
    of_terraform: Section = field(default_factory=Section)
    components: dict[str, Section] = field(default_factory=dict)
    override: Value | None = None  # of the command; it also reaches what is merged after this
    _inherited: dict[str, Values] = field(default_factory=dict)

    def add(self, other: Stack) -> None:
        self.general.add(other.general)
        self.of_terraform.add(other.of_terraform)
        for name, section in other.components.items():
            self.components.setdefault(name, Section()).add(section)
        self.override = other.override or self.override

    def instances(self) -> Iterator[tuple[str, Values]]:
        """The components that can be applied, each with all that it takes from elsewhere."""
        common = _without(self.general.values, "command") | self.of_terraform.values
        for name, own in self.components.items():
            said = {key: value.text for key, value in own.values.items()}
            if said.get("type") != "abstract" and said.get("enabled") != "false":
                yield name, _without(common, "override") | self._with_bases(name, 0)

    def _with_bases(self, name: str, depth: int) -> Values:
        own = self.components.get(name, Section())
        if name not in self._inherited and depth <= limits.INCLUDE_DEPTH:
            self._inherited[name] = {}  # which ends a circle
            bases = [own.values["base"].text] if "base" in own.values else []
            found: Values = {}
            for base in (*bases, *(own.inherits or ())):
                found |= self._with_bases(base, depth + 1)
                # Atmos's manual keeps an earlier base's command here, and its code drops it.
                if "command" in found and "command" not in self.components.get(base, own).values:
                    found["command"] = found["command"]._replace(text=UNKNOWN)
            self._inherited[name] = _without(found, "override") | own.values
        return self._inherited.get(name, {})


class Manifests:
    """Raises TenvError where something that tenv cannot read may pick a binary."""

    def __init__(self, files: Files, directory: str) -> None:
        self._files = files
        self._directory = directory
        self.stack = cache(self._read)
        self.matching = cache(self._match)

    @cached_property
    def _names(self) -> dict[str, str]:
        paths = self._files.named(r".*\.ya?ml(\.tmpl)?")
        within = (path for path in paths if tree.is_within(path, self._directory))
        return {path: tree.relative(path, self._directory) for path in within}

    def _match(self, pattern: str) -> list[str]:
        """The pattern may lack its suffix."""
        path = os.path.normpath(os.path.join(self._directory, pattern))
        if not re.search(r"[*?\[{]", pattern):
            return list(filter(self._files.world.is_file, (path + s for s in _SUFFIXES)))[:1]
        patterns = [tree.relative(path, self._directory) + suffix for suffix in _SUFFIXES[2:]]
        return [
            path
            for path, name in self._names.items()
            if any(globs.matches_extended(each, name) for each in patterns)
        ]

    def _read(self, path: str, depth: int = 0) -> Stack:
        text = self._files.text(path)
        try:
            document = yaml.parse(text, path, last=True)  # a template can start like YAML
        except TenvError:
            if _MAY_MATTER.search(text):
                raise TenvError(f"the template {self._files.name_of(path)} is not read") from None
            return Stack()
        nodes = yaml.members(self._collection(document, "components", "terraform"))
        if templated := [node for name, node in nodes.items() if "{{" in name]:
            raise self._unread(templated[0])
        general, of_terraform = (
            self._section(document),
            self._section(yaml.at(document, "terraform")),
        )
        inline = of_terraform.values.get("override") or general.values.get("override")
        own = Stack(general, of_terraform, {n: self._section(v) for n, v in nodes.items()}, inline)
        stack = Stack()
        for added in (*self._imports(document, path, depth), own):
            earlier = stack.override
            stack.add(added)
            for name, section in added.components.items():
                if command := inline or section.values.get("override") or earlier:
                    stack.components[name].values["override"] = command
        return stack

    def _imports(self, document: yaml.Node | None, path: str, depth: int) -> Iterator[Stack]:
        for item in yaml.items(self._collection(document, "import")):
            self._files.count()
            written = yaml.text_of(yaml.at(item, "path") or item)
            start = os.path.dirname(path) if written.startswith(".") else ""
            found = self.matching(os.path.join(start, written))
            is_missing = "{{" in written or not (found or yaml.at(item, "skip_if_missing"))
            if is_missing or depth == limits.INCLUDE_DEPTH:
                raise self._unread(item)
            yield from (self.stack(each, depth + 1) for each in found)

    def _section(self, node: yaml.Node | None) -> Section:
        nodes = {
            key: yaml.at(self._collection(node, *at[:-1]), at[-1]) for key, at in _KEPT.items()
        }
        values = {key: value_of(each) for key, each in nodes.items() if each and yaml.text_of(each)}
        for name, version in values_of(self._collection(node, "dependencies", "tools")).items():
            values |= {engine.name: version for engine in ENGINES if asdf.names_tool(name, engine)}
        listed = self._collection(node, "metadata", "inherits")
        naming = [nodes["component"], *yaml.items(listed)]
        for each in filter(None, (*nodes.values(), *naming)):
            if _is_placeholder(each) or (each in naming and "{{" in yaml.text_of(each)):
                raise self._unread(each)
        return Section(values, list(map(yaml.text_of, yaml.items(listed))) if listed else None)

    def _collection(self, node: yaml.Node | None, *keys: str) -> yaml.Node | None:
        """Text in the place of a mapping or a list is an `!include`, or a template."""
        if node and (yaml.text_of(node) or _is_placeholder(node)):
            raise self._unread(node)
        return self._collection(yaml.at(node, keys[0]), *keys[1:]) if node and keys else node

    def _unread(self, node: yaml.Node) -> TenvError:
        origin = value_of(node).origin
        return TenvError(f"{self._files.name_of(origin.name)}:{origin.line} cannot be followed")


def _is_placeholder(node: yaml.Node) -> bool:
    """Without quotes, `{{ .name }}` is a mapping that has no plain key."""
    return not node.tag and any(yaml.pairs(node)) and not yaml.members(node)


def _without(values: Values, key: str) -> Values:
    return {name: value for name, value in values.items() if name != key}
