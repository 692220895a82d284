"""The engine of each component in Atmos's stacks, and the version that Atmos installs for it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property

from tenv.errors import TenvError
from tenv.fleet.clues.files import Files, Value, value_of
from tenv.fleet.clues.runners.atmos_manifests import Manifests, Values
from tenv.fleet.clues.runners.projects import Run
from tenv.formats import yaml_nodes as yaml
from tenv.formats.text import Origin
from tenv.project.pins import atmos
from tenv.tools import ENGINES, TERRAFORM

_COMMAND = ("components", "terraform", "command")
_SETS_THE_COMMAND = re.compile(r"ATMOS_COMPONENTS_TERRAFORM_COMMAND|--terraform-command")
_MAY_SET_IT = r".*\.(\w*sh|ps1|mk|nix|env|envrc|json|toml|ya?ml)|.*\wfile(\..*)?"


def read(files: Files, roots: list[str]) -> Iterator[Run]:
    paths, known = files.named(r"\.?atmos\.yaml"), set(roots)
    for path in paths:
        # An image's own configuration lies apart from the stacks, which start at the top.
        is_apart = len(paths) == 1 or os.path.dirname(path).endswith(os.path.join("etc", "atmos"))
        with files.counting_steps(path):
            try:
                runs = list(_Project(files, path, is_apart=is_apart).runs())
            except TenvError as error:
                raise TenvError(f"in the stacks of {path}, {error.problem}") from None
            yield from (run for run in runs if run.root in known)


class _Project:
    def __init__(self, files: Files, path: str, *, is_apart: bool) -> None:
        self._files = files
        self._path = path
        directory = os.path.dirname(path)
        paths = atmos.files_of(files.world, directory)
        self._settings = [files.document(each, also_with=".") for each in paths]
        base, stacks = self._text("", "base_path"), self._text("stacks", "stacks", "base_path")
        start = os.path.join(directory, base)
        if is_apart and not os.path.isdir(os.path.join(start, stacks)):
            start = os.path.join(files.repository, base)
        components = self._text("components/terraform", "components", "terraform", "base_path")
        self._components = os.path.join(start, components)
        self._manifests = Manifests(files, os.path.normpath(os.path.join(start, stacks)))

    def _setting(self, *keys: str) -> yaml.Node | None:
        return next(filter(None, (yaml.at(each, *keys) for each in self._settings)), None)

    def _text(self, default: str, *keys: str) -> str:
        return yaml.text_of(self._setting(*keys)) or default

    def _listed(self, key: str, default: str) -> set[str]:
        node = self._setting("stacks", key)
        patterns = map(yaml.text_of, yaml.items(node)) if node else [default]
        return {path for pattern in patterns for path in self._manifests.matching(pattern)}

    def runs(self) -> Iterator[Run]:
        excluded = self._listed("excluded_paths", "**/_defaults.yaml")
        for path in sorted(self._listed("included_paths", "orgs/**/*") - excluded):
            for name, values in self._manifests.stack(path).instances():
                yield self._run(name, values)

    def _run(self, name: str, values: Values) -> Run:
        folder = values.get("component") or values.get("base")
        root = os.path.normpath(os.path.join(self._components, folder.text if folder else name))
        command = values.get("override") or values.get("command") or self._default_command
        for engine in ENGINES:
            if command and command.text == engine.name:
                return Run(root, engine, command.origin, values.get(engine.name))
            if (
                command
                and command.text.startswith("/")
                and command.text.endswith(f"/{engine.name}")
            ):
                return Run(root, engine, command.origin)  # which is not the one that Atmos installs
        return Run(root, None, Origin(self._path))

    @cached_property
    def _default_command(self) -> Value | None:
        """None where a variable, a flag, a profile or another configuration may name another."""
        node = self._setting(*_COMMAND)
        command = value_of(node) if node else Value(TERRAFORM.name, Origin(self._path, 1))
        is_included = any(yaml.text_of(self._setting(*_COMMAND[:length])) for length in (1, 2))
        if not node and (is_included or self._setting("import")):
            return None
        files = self._files
        for path in files.named(_MAY_SET_IT):
            text = files.text(path)
            is_setting = "command" in text and re.search(r"atmos|profiles", files.name_of(path))
            document = (
                files.document(path) if is_setting and path.endswith((".yaml", ".yml")) else None
            )
            other = yaml.text_of(yaml.at(document, *_COMMAND))
            if _SETS_THE_COMMAND.search(text) or other not in ("", command.text):
                return None
        return command
