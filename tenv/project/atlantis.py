"""The projects of `atlantis.yaml`. Needs the full program."""

from __future__ import annotations

import os
from dataclasses import dataclass

from tenv.formats import yaml_nodes as yaml
from tenv.formats.text import Origin, decode
from tenv.world import World

FILE_NAMES = ("atlantis.yaml", "atlantis.yml")


@dataclass(frozen=True)
class AtlantisProject:
    origin: Origin
    directory: str  # absolute; it may be a pattern
    settings: dict[str, yaml.Node]
    workflow: str  # its text, where the same file defines it


def projects_in(world: World, directory: str) -> list[AtlantisProject]:
    found = []
    for path in (os.path.join(directory, name) for name in FILE_NAMES):
        text = decode(world.read(path) or b"")
        document = yaml.parse(text, path)
        workflows = {
            name: text[node.start_mark.index : node.end_mark.index]
            for name, node in yaml.members(yaml.at(document, "workflows")).items()
        }
        for node in yaml.items(yaml.at(document, "projects")):
            settings = yaml.members(node)
            place = os.path.normpath(os.path.join(directory, yaml.text_of(settings.get("dir"))))
            workflow = workflows.get(yaml.text_of(settings.get("workflow")) or "default", "")
            found.append(AtlantisProject(yaml.origin_of(node, path), place, settings, workflow))
    return found
