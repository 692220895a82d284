"""Where Terragrunt runs the engine for a unit: in its cache, or in the unit itself."""

from __future__ import annotations

import os

from tenv.hcl.scanner import UnknownValueError
from tenv.project.state import backend
from tenv.project.terragrunt import sources
from tenv.project.terragrunt.unit import Unit
from tenv.resolve.inputs import arguments, units
from tenv.version import Version
from tenv.world import MISSING, World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_ALWAYS_IN_CACHE = Version(1)  # before, a unit with no source ran where it is


def working_directory(world: World, unit: Unit) -> str:
    """The last to be used, since each source that the unit has had has a directory of its own."""
    if world.is_file(os.path.join(unit.directory, backend.STATE_FILE)):
        return unit.directory  # Terragrunt copies it over the cache's
    used = {}
    for directory in (unit.directory, *_in_cache(world, unit)):
        names = (backend.STATE_FILE, f"{backend.STATE_FILE}.d")
        signs = [os.path.join(directory, name) for name in names]
        for path in (*signs, backend.record_path(world, directory)):
            if world.kind(path) != MISSING:
                used[path] = directory
    if len(set(used.values())) > 1:
        return used[max(used, key=lambda path: world.stamp(path).st_mtime_ns)]
    return next(iter(used.values()), unit.directory)


def _in_cache(world: World, unit: Unit) -> list[str]:
    """Each is `<download dir>/<digest of the unit>/<digest of its source>/<what follows //>`."""
    top = _download_directory(world, unit)
    digests = world.names(top)
    if not digests:
        return []
    from tenv.resolve.inputs.unit_search import digest_of

    own = {digest_of(path) for path in (unit.directory, world.real_path(unit.directory))}
    _, inner = sources.split(_text(unit.source))
    return [
        os.path.normpath(os.path.join(top, digest, name, inner))
        for digest in sorted(own.intersection(digests))
        for name in world.names(os.path.join(top, digest))
    ]


def coming_directory(world: World, unit: Unit, terragrunt: Version | None) -> str:
    """Where that version is likely to run the engine. It need not exist yet."""
    from tenv.resolve.inputs.unit_search import digest_of

    source = unit.source()
    if not source and terragrunt and terragrunt < _ALWAYS_IN_CACHE:
        return os.path.realpath(unit.directory)
    address, inner = sources.split(source[0] if source else ".")
    digests = map(digest_of, (unit.directory, sources.as_url(address, unit.directory)))
    return os.path.realpath(os.path.join(_download_directory(world, unit), *digests, inner))


def _download_directory(world: World, unit: Unit) -> str:
    named = arguments.terragrunt_setting(world, "download-dir", "terragrunt-download")
    named = named or _text(lambda: unit.setting("download_dir"))
    return os.path.join(unit.directory, named or units.CACHE)


def _text(setting: Callable[[], tuple[str, object] | None]) -> str:
    try:
        found = setting()
    except UnknownValueError:
        return ""
    return found[0] if found else ""
