"""A module of OpenTofu or Terraform, loaded as the engine loads it."""

from __future__ import annotations

import os

from tenv import limits
from tenv.errors import TenvError
from tenv.hcl import documents
from tenv.hcl.scanner import Attribute, Body, UnknownValueError
from tenv.project.requirements import Requirement, Requirements, constant
from tenv.project.tree import ENFORCING_FILES
from tenv.tools import OPENTOFU, TERRAFORM, Tool
from tenv.version import Version
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenv.hcl.expressions import Scope

Generated = dict[str, Body | None]  # by file name; None for one that states no constraint

SUFFIXES = (".tf", ".tf.json", ".tofu", ".tofu.json")
CONSTRAINT_WORDS = (b"required_version", b"language")

_TOFU_SUFFIXES = (".tofu", ".tofu.json")
LOCAL_SOURCES = ("./", "../", ".\\", "..\\")
_WORDS = (*CONSTRAINT_WORDS, b"./", b".\\", b'"local"', documents.COMPUTED_SOURCE)

_LANGUAGE_RELEASE = Version(1, 12)
_PRERELEASE_CONSTRAINTS_REFUSED = {OPENTOFU: Version(0), TERRAFORM: Version(1, 3)}


def is_configuration(name: str) -> bool:
    return name.endswith(SUFFIXES) and not name.startswith(".") and name not in ENFORCING_FILES


def file_names(world: World, directory: str) -> list[str]:
    return list(filter(is_configuration, world.names(directory, SUFFIXES)))


def tf_twin(name: str) -> str | None:
    """The `.tf` file that a `.tofu` file hides."""
    return ".tf".join(name.rsplit(".tofu", 1)) if name.endswith(_TOFU_SUFFIXES) else None


def without_twins(world: World, directory: str) -> list[str]:
    """The `.tofu` files that have no `.tf` twin."""
    names = world.once(file_names, directory)
    return [name for name in names if (twin := tf_twin(name)) and twin not in names]


def is_override(name: str) -> bool:
    stem = name.removesuffix(".json").rpartition(".")[0]
    return stem == "override" or stem.endswith("_override")


def files_with(
    world: World,
    engine: Tool,
    places: tuple[str, ...],
    generated: Generated,
    words: tuple[bytes, ...],
) -> list[tuple[str, Body]]:
    """Those that may hold one of the words, by name, in the engine's order."""
    paths = {}
    for place in filter(None, places):
        prefix = os.path.join(place, "")
        paths.update({name: prefix + name for name in world.once(file_names, place)})
    paths |= dict.fromkeys(generated, "")
    for name in [name for name in paths if name.endswith(_TOFU_SUFFIXES)]:
        paths.pop(str(tf_twin(name)) if engine is OPENTOFU else name, None)

    found = []
    overrides = [name for name in sorted(paths) if "override" in name and is_override(name)]
    for name in sorted(paths.keys() - overrides) + overrides:
        # An override is read whole, since it may turn a local source into a remote one.
        wanted = () if name in overrides else words
        if body := documents.read(world, paths[name], wanted) if paths[name] else generated[name]:
            found.append((name, body))
    return found


def early_scope(
    world: World, engine: Tool, places: tuple[str, ...], generated: Generated | None = None
) -> Scope:
    """For what an engine evaluates before it plans. Locals are read only once one is used."""
    from tenv.project.early_scope import EarlyScope

    words = (b"locals",)
    return EarlyScope(
        lambda: (body for _, body in files_with(world, engine, places, generated or {}, words))
    )


def early_text(world: World, engine: Tool, directory: str, attribute: Attribute) -> str:
    """Of a `module` block's source or version. Raises UnknownValueError."""
    literal = attribute.literal()
    return literal or world.once(early_scope, engine, (directory,)).text(attribute) or ""


def calls(world: World, engine: Tool, directory: str) -> dict[str, dict[str, Attribute]]:
    """The attributes of each `module` block, by its label."""
    found: dict[str, dict[str, Attribute]] = {}
    for _, body in files_with(world, engine, (directory,), {}, (b"module",)):
        for block in body.blocks("module", labelled=True):
            found.setdefault(block.label, {}).update({a.name: a for a in block.attributes()})
    return found


class Module:
    """What one directory says. Terragrunt copies `overlay` over it, then adds `generated`."""

    def __init__(
        self,
        world: World,
        engine: Tool,
        directory: str,
        overlay: str = "",
        generated: Generated | None = None,
    ) -> None:
        self.requirements = Requirements()
        self.language: Body | None = None
        self.has_local_backend = False
        self._engine = engine
        self._sources: dict[str, Attribute] = {}

        for name, body in files_with(world, engine, (directory, overlay), generated or {}, _WORDS):
            self._add(name, body)
        if self.language:
            self._apply_language()
        self.children = self._local_children(world, (directory, overlay), generated)

    def _add(self, name: str, body: Body) -> None:
        if body.is_unreadable:
            self.requirements.unknown.append(f"{body.origin} is not valid JSON, so it was not read")
        stated = [
            requirement
            for block in body.blocks("terraform")
            for attribute in block.attributes("required_version")
            if (requirement := self._requirement("required_version", attribute))
        ]
        if self._engine is OPENTOFU and not name.endswith(_TOFU_SUFFIXES):
            for requirement in stated:
                requirement.ignored_from = _LANGUAGE_RELEASE
        if stated and is_override(name):
            self._replace_required_versions()
        self.requirements.known += stated
        for block in body.blocks("terraform"):
            if any(each.label == "local" for each in block.blocks("backend", labelled=True)):
                self.has_local_backend = True
        for block in body.blocks("module", labelled=True):
            if source := block.attribute("source"):
                self._sources[block.label] = source
        for block in body.blocks("language") if self._engine is OPENTOFU else ():
            self.language = self.language or block
            for compatible in block.blocks("compatible_with"):
                for attribute in compatible.attributes("opentofu"):
                    if requirement := self._requirement("language", attribute):
                        self.requirements.known.append(requirement)

    def _replace_required_versions(self) -> None:
        """An override replaces what came before, but from OpenTofu 1.12 it only adds."""
        known = self.requirements.known
        known[:] = [each for each in known if self._engine is OPENTOFU and not each.ignored_from]
        for requirement in known:
            requirement.applies_from = _LANGUAGE_RELEASE

    def _apply_language(self) -> None:
        assert self.language
        known = self.requirements.known
        known[:] = [requirement for requirement in known if not requirement.ignored_from]
        known.append(Requirement("language block", ">= 1.12", self.language.origin, by_core=True))

    def _requirement(self, name: str, attribute: Attribute) -> Requirement | None:
        try:
            text = constant(attribute)
        except UnknownValueError as unknown:
            self.requirements.unknown.append(unknown.about(attribute))
            return None
        if text is None:
            return None
        requirement = Requirement(name, text, attribute.origin, by_core=True)
        if requirement.constraint.names_prerelease:
            requirement.refused_from = _PRERELEASE_CONSTRAINTS_REFUSED[self._engine]
        return requirement

    def _local_children(
        self, world: World, places: tuple[str, str], generated: Generated | None
    ) -> list[str]:
        sources, scope, directory = set(), None, places[0]
        for attribute in self._sources.values():
            if literal := attribute.literal():
                sources.add(literal)
                continue
            scope = scope or early_scope(world, self._engine, places, generated)
            try:
                sources.add(scope.text(attribute) or "")
            except UnknownValueError as unknown:
                self.requirements.unfollowed.append(unknown.about(attribute))
        return [
            world.real_path(os.path.normpath(os.path.join(directory, source.replace("\\", "/"))))
            for source in sorted(sources)
            if source.startswith(LOCAL_SOURCES)
        ]


def load_tree(
    world: World,
    engine: Tool,
    directory: str,
    overlay: str = "",
    generated: Generated | None = None,
) -> dict[str, Module]:
    """A module and every local module that it reaches, by directory."""
    directory = world.real_path(directory)
    if generated:
        found = {directory: Module(world, engine, directory, overlay, generated)}
    else:
        found = {directory: world.once(Module, engine, directory, overlay)}
    level = list(found.values())
    for _ in range(limits.MODULE_DEPTH + 1):
        children = dict.fromkeys(c for module in level for c in module.children if c not in found)
        if not children:
            return found
        level = [world.once(Module, engine, child, "") for child in children]
        found.update(zip(children, level, strict=True))
    raise TenvError(
        f"the modules of {directory} are nested more than {limits.MODULE_DEPTH} deep",
        "flatten them, or pin an exact version",
    )


def requirements(
    world: World,
    engine: Tool,
    directory: str,
    overlay: str = "",
    generated: Generated | None = None,
) -> Requirements:
    found = Requirements()
    for module in load_tree(world, engine, directory, overlay, generated).values():
        found.add(module.requirements)
    return found


def holds_state(world: World, directory: str) -> bool:
    """Whether the module has a `backend` or `cloud` block."""
    for name in world.once(file_names, directory):
        body = documents.read(world, os.path.join(directory, name), (b"backend", b"cloud"))
        for block in body.blocks("terraform") if body else ():
            if block.blocks("backend") or block.blocks("cloud"):
                return True
    return False
