"""Finding a root's state as the engine would."""

from __future__ import annotations

import os

from tenv.errors import TenvError
from tenv.frozen import Frozen
from tenv.project import backend as backends
from tenv.project import documents, modules, state_file
from tenv.project.backend import Backend
from tenv.project.writers import Reading, Writer
from tenv.world import World


class Location(Frozen):
    backend: Backend
    directory: str  # where the engine runs, which relative paths start from
    workspace: str


def locate(world: World, directory: str) -> Location:
    backend = backends.recorded(world, directory) or _configured(world, directory)
    return Location(backend, directory, backends.workspace(world, directory))


def _configured(world: World, directory: str) -> Backend:
    paths = [os.path.join(directory, name) for name in world.once(modules.file_names, directory)]
    bodies = (documents.read(world, path, backends.WORDS) for path in paths)
    return backends.configured(filter(None, bodies)) or backends.default(directory)


def read_local(world: World, location: Location) -> Reading:
    path = backends.local_path(location.backend, location.directory, location.workspace)
    return state_file.read(world, path)


def local_writer(world: World, directory: str) -> Writer | None:
    try:
        location = locate(world, directory)
        return (
            read_local(world, location).writer if location.backend.kind == backends.LOCAL else None
        )
    except TenvError:
        return None
