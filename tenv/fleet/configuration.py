"""All the files that an engine would load for a root, as far as they are on this machine."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from tenv.errors import TenvError
from tenv.hcl.scanner import Body, UnknownValueError
from tenv.project import fetched_modules, modules
from tenv.project.state import backend
from tenv.resolve.inputs import unit_cache
from tenv.resolve.root import Root
from tenv.tools import Tool
from tenv.world import World


def files_of(root: Root, engine: Tool, words: tuple[bytes, ...]) -> Iterator[Body]:
    """Those that hold one of the words: its own, what Terragrunt generates, and its modules'."""
    world, unit = root.world, root.unit
    directory, overlay = root.module_directories
    prepared = unit_cache.working_directory(world, unit) if unit else directory
    if not overlay and prepared != directory and not modules.file_names(world, directory):
        directory = prepared  # where Terragrunt has put a remote source
    generated = _generated(root, words)
    yield from (
        body
        for _, body in modules.files_with(world, engine, (directory, overlay), generated, words)
    )
    others = []
    with suppress(TenvError):  # the engine says what is wrong with them
        others += list(modules.load_tree(world, engine, directory, overlay))[1:]
        manifest = os.path.join(backend.data_directory(world, prepared), "modules", "modules.json")
        others += fetched_modules.directories(world, engine, prepared, manifest) or ()
    for other in dict.fromkeys(others):
        yield from world.once(_files_in, engine, other, words)


def _files_in(world: World, engine: Tool, directory: str, words: tuple[bytes, ...]) -> list[Body]:
    return [body for _, body in modules.files_with(world, engine, (directory,), {}, words)]


def _generated(root: Root, words: tuple[bytes, ...]) -> modules.Generated:
    found = {}
    for path, file in (root.unit.generated_files() if root.unit else {}).items():
        with suppress(UnknownValueError):
            if modules.is_configuration(path):
                found[path] = file.body(words)
    return found
