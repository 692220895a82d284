"""The releases of a tool that are known to exist, without asking a remote."""

from __future__ import annotations

import os

from tenv import limits
from tenv.errors import TenvError, require_libraries
from tenv.project import lockfile
from tenv.version import Version
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tenv.resolve.context import Context
    from tenv.tools import Tool


def known_releases(context: Context, tool: Tool, directory: str) -> Iterator[Version]:
    """Those that are installed, in the directory's lock, or in a list that tenv has fetched."""
    yield from context.store.versions(tool)
    if lock := lockfile.lock_for(context.world, directory):
        yield from filter(None, (tools.get(tool.name) for tools in lock.roots.values()))
    yield from context.world.once(_listed, tool)


def _listed(world: World, tool: Tool) -> list[Version]:
    require_libraries()
    import json

    from tenv.store import cache

    folder = cache.folder_of_lists(world)
    found: list[Version | None] = []
    try:
        for name in world.names(folder, (".json",)) if folder else ():
            if name.startswith(f"{tool.name}-"):
                data = world.read_existing(os.path.join(folder, name), limits.LIST_BYTES)
                found += map(Version.release, json.loads(data)["versions"])
    except (TenvError, ValueError, KeyError, TypeError, AttributeError):
        pass  # losing the cache must never stop a call
    return list(filter(None, found))
