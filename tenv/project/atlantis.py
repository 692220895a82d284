"""The projects of `atlantis.yaml`. Needs the full program."""

from __future__ import annotations

import os
from dataclasses import dataclass

from tenv.formats import yaml_nodes as yaml
from tenv.formats.text import Origin, decode
from tenv.project import globs, tree
from tenv.world import World

FILE_NAMES = ("atlantis.yaml", "atlantis.yml")


@dataclass(frozen=True)
class AtlantisProject:
    origin: Origin
    settings: dict[str, yaml.Node]
    workflow: str  # its text, where the same file defines it

    def roots_among(self, roots: list[str]) -> list[str]:
        return roots_of(self.origin.name, yaml.text_of(self.settings.get("dir")), roots)


def roots_of(path: str, written: str, roots: list[str]) -> list[str]:
    """The directory that a `dir` in that file names, or the roots that it matches."""
    top = os.path.dirname(path)
    directory = os.path.normpath(os.path.join(top, written))
    if set(written).isdisjoint("*?["):  # how Atlantis tells a pattern from a name
        return [directory] if os.path.isdir(directory) else []
    pattern = tree.relative(directory, top)
    return [root for root in roots if globs.matches_extended(pattern, tree.relative(root, top))]


def projects_in(world: World, directory: str) -> list[AtlantisProject]:
    found = []
    for path in (os.path.join(directory, name) for name in FILE_NAMES):
        text = decode(world.read(path) or b"")
        document = yaml.parse(text, path)
        workflows = {
            name: text[node.start : node.end]
            for name, node in yaml.members(yaml.at(document, "workflows")).items()
        }
        for node in yaml.items(yaml.at(document, "projects")):
            settings = yaml.members(node)
            workflow = workflows.get(yaml.text_of(settings.get("workflow")) or "default", "")
            found.append(AtlantisProject(yaml.origin_of(node, path), settings, workflow))
    return found
