"""Which roots read another root's state, as far as the files show."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from tenv.errors import TenvError
from tenv.fleet.planning.inventory import RootVersion
from tenv.formats.text import Origin
from tenv.hcl import documents
from tenv.project import modules
from tenv.project.state.backend import PLACES
from tenv.resolve.context import Context
from tenv.resolve.inputs import units
from tenv.resolve.root import Root
from tenv.tools import Tool
from tenv.world import World

_DATA_SOURCE = "terraform_remote_state"
_NAMING = ("bucket", "container_name", *PLACES)


def among(
    context: Context, readers: list[RootVersion], owners: list[RootVersion]
) -> Iterator[tuple[RootVersion, RootVersion, Origin]]:
    """Each reader, with the owner whose state it reads and the place that says so."""
    world = context.world
    by_directory = {each.directory: each for each in owners}
    names = {each: _names_of_state(Root(context, each.directory), each.tool) for each in owners}
    for reader in readers:
        if unit := units.unit_in(world, reader.directory):
            for directory in dict.fromkeys(unit.dependencies()):
                if directory in by_directory:
                    yield reader, by_directory[directory], Origin(unit.path)
        for origin, words in _remote_states(world, reader):
            for owner, states in names.items():
                if any(wanted and wanted <= words for wanted in states):
                    yield reader, owner, origin


def _names_of_state(owner: Root, engine: Tool) -> list[set[str]]:
    """The strings that a reader must write to name it. A local workspace's file will do too."""
    with suppress(TenvError):
        location = owner.states.locate(engine)
        if location.path:
            names = owner.states.workspaces()
            return [{os.path.normpath(owner.states.locate(engine, n).path)} for n in names]
        values = [location.backend.setting(name) for name in _NAMING]
        if isinstance(workspaces := location.backend.setting("workspaces"), dict):
            values.append(workspaces.get("name"))
        return [{value for value in values if isinstance(value, str) and value}]
    return []


def _remote_states(world: World, reader: RootVersion) -> Iterator[tuple[Origin, set[str]]]:
    """The strings in each data source's `config`, as written and as paths."""
    unit = units.unit_in(world, reader.directory)
    places = unit.module_directories() if unit else (reader.directory, "")
    for module in {*modules.load_tree(world, reader.tool, *places), reader.directory}:
        for name in world.once(modules.file_names, module):
            body = documents.read(world, os.path.join(module, name), (_DATA_SOURCE.encode(),))
            for block in body.blocks("data", labelled=True) if body else ():
                config = block.attribute("config") if block.label == _DATA_SOURCE else None
                if config and isinstance(config.source, bytes):
                    words = re.findall(r'"([^"\n]*)"', config.source.decode(errors="replace"))
                    paths = [_as_path(word, module, reader.directory) for word in words]
                    yield block.origin, {*words, *paths}


def _as_path(text: str, module: str, root: str) -> str:
    text = text.replace("${path.module}", module).replace("${path.root}", root)
    return os.path.normpath(os.path.join(root, text))
