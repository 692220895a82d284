"""All the files that an engine would load for a root, as far as they are on this machine."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from tenv.errors import TenvError
from tenv.hcl.scanner import Body, UnknownValueError
from tenv.project import fetched_modules, modules, tree
from tenv.project.state import backend
from tenv.resolve.inputs import unit_cache
from tenv.resolve.root import Root
from tenv.tools import Tool
from tenv.world import World

_MANIFEST = ("modules", "modules.json")


def provider_lock_of(root: Root) -> str:
    """A unit that has none of its own gets its source's."""
    own, of_source = (
        os.path.join(each, tree.PROVIDER_LOCK)
        for each in (root.directory, root.module_directories[0])
    )
    return of_source if root.world.is_file(of_source) and not root.world.is_file(own) else own


class Configuration:
    def __init__(self, root: Root, engine: Tool) -> None:
        self._root = root
        self._engine = engine
        world, unit = root.world, root.unit
        directory, overlay = root.module_directories
        prepared = unit_cache.working_directory(world, unit) if unit else directory
        self.is_whole = True  # or else it has a remote module or source that is not fetched yet
        if not overlay and _has_source(root):
            self.is_whole = prepared != directory
            directory = prepared
        self._places = (directory, overlay)
        self._modules: list[str] = []
        with suppress(TenvError):  # the engine says what is wrong with them
            local = modules.load_tree(world, engine, directory, overlay)
            manifest = os.path.join(backend.data_directory(world, prepared), *_MANIFEST)
            fetched = fetched_modules.directories(world, engine, prepared, manifest) or []
            self._modules = list(dict.fromkeys([*list(local)[1:], *fetched]))
            self.is_whole &= sum(world.once(_remote_calls, engine, each) for each in local) <= len(
                fetched
            )

    def files(self, words: tuple[bytes, ...]) -> Iterator[Body]:
        """Those with one of the words: its own, what Terragrunt generates, and its modules'."""
        world, generated = self._root.world, _generated(self._root, words)
        for _, body in modules.files_with(world, self._engine, self._places, generated, words):
            yield body
        for directory in self._modules:
            yield from world.once(_files_in, self._engine, directory, words)


def _remote_calls(world: World, engine: Tool, directory: str) -> int:
    count = 0
    for call in modules.calls(world, engine, directory).values():
        source = ""
        with suppress(UnknownValueError, KeyError):
            source = modules.early_text(world, engine, directory, call["source"])
        count += not source.startswith(modules.LOCAL_SOURCES)
    return count


def _has_source(root: Root) -> bool:
    try:
        source = root.unit.setting("source", "terraform") if root.unit else None
    except UnknownValueError:
        return True
    return bool(source and source[0].strip("./"))


def _files_in(world: World, engine: Tool, directory: str, words: tuple[bytes, ...]) -> list[Body]:
    return [body for _, body in modules.files_with(world, engine, (directory,), {}, words)]


def _generated(root: Root, words: tuple[bytes, ...]) -> modules.Generated:
    found = {}
    for path, file in (root.unit.generated_files() if root.unit else {}).items():
        with suppress(UnknownValueError):
            if modules.is_configuration(path):
                found[path] = file.body(words)
    return found
