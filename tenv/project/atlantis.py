"""The projects of `atlantis.yaml`. Needs the full program."""

from __future__ import annotations

import os
from dataclasses import dataclass

from tenv.project import yaml_nodes as yaml
from tenv.project.text import decode
from tenv.world import World

FILE_NAMES = ("atlantis.yaml", "atlantis.yml")


@dataclass(frozen=True)
class AtlantisProject:
    file: str
    directory: str  # absolute; it may be a pattern
    settings: dict[str, yaml.Node]
    workflow: yaml.Node | None  # where the same file defines it


def projects_in(world: World, directory: str) -> list[AtlantisProject]:
    found = []
    for path in (os.path.join(directory, name) for name in FILE_NAMES):
        data = world.read(path)
        document = None if data is None else yaml.parse(decode(data), path)
        workflows = yaml.members(yaml.at(document, "workflows"))
        for settings in map(yaml.members, yaml.items(yaml.at(document, "projects"))):
            place = os.path.normpath(os.path.join(directory, yaml.text_of(settings.get("dir"))))
            workflow = workflows.get(yaml.text_of(settings.get("workflow")) or "default")
            found.append(AtlantisProject(path, place, settings, workflow))
    return found
