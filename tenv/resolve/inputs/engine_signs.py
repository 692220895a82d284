"""What a root's own files show of its engine. Each sign is an engine, a place and a phrase."""

from __future__ import annotations

import os

from tenv.formats.text import Origin
from tenv.hcl import documents
from tenv.project import modules, tree
from tenv.project.state.writers import REGISTRIES
from tenv.tools import OPENTOFU, Tool
from tenv.world import World

Sign = tuple[Tool, Origin, str]


def of_opentofu(world: World, places: tuple[str, str]) -> list[Sign]:
    """What Terraform cannot run."""
    found = []
    for module in modules.load_tree(world, OPENTOFU, *places).values():
        if block := module.language:
            found.append((OPENTOFU, block.origin, f"the language block at {block.origin}"))
    for place in filter(None, places):
        for name in modules.without_twins(world, place):
            path = os.path.join(place, name)
            found.append((OPENTOFU, Origin(path, 1), f"{path}, with no .tf twin"))
    return found


def of_providers(world: World, directory: str) -> list[Sign]:
    """These show only who last ran `init`."""
    path = os.path.join(directory, tree.PROVIDER_LOCK)
    lock = documents.read(world, path) if world.is_file(path) else None
    return [
        (engine, block.origin, f"the registry at {block.origin}")
        for block in (lock.blocks("provider", labelled=True) if lock else ())
        if (engine := REGISTRIES.get(block.label.partition("/")[0]))
    ]
