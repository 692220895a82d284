"""Searching for Terragrunt units.

The walks are not recorded. A digest names one path however it was found, and the answers of the
other callers are not saved.
"""

from __future__ import annotations

import os

from tenv.errors import TenvError
from tenv.project import tree
from tenv.resolve.inputs import units
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from hashlib import sha1
else:
    try:  # `hashlib` loads OpenSSL, which takes a third of an interpreter's start
        from _sha1 import sha1
    except ImportError:
        from hashlib import sha1

_SKIPPED = (*units.WORKING_DATA, "node_modules")
_BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"


def digest_of(path: str) -> str:
    """In URL-safe base64. `binascii` is one more library to load."""
    bits = int.from_bytes(sha1(os.fsencode(path), usedforsecurity=False).digest()) << 2
    return "".join([_BASE64[(bits >> shift) & 63] for shift in range(156, -1, -6)])


def directories_below(top: str) -> Iterator[tuple[str, str]]:
    """Each with its real path, level by level. One that several links lead to is entered once."""
    pending = [(top, os.path.realpath(top))]
    entered = set()
    yield pending[0]
    for directory, real in pending:  # grows as directories are found
        if real in entered:
            continue
        entered.add(real)
        for entry in _subdirectories(directory):
            target = os.path.join(real, entry.name)
            pending.append((entry.path, os.path.realpath(target) if entry.is_symlink() else target))
            yield pending[-1]


def _subdirectories(directory: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(directory) as entries:
            found = [e for e in entries if e.name not in _SKIPPED and os.path.isdir(e)]
    except OSError:
        return []
    return sorted(found, key=lambda entry: entry.name)


def aside(world: World) -> World:
    """A world in which to look at many units, without swelling the record."""
    return World(world.environ, world.arguments)


def units_below(world: World, top: str) -> Iterator[str]:
    other = world.once(aside)
    for directory, _ in directories_below(top):
        if not units.cache_digest(directory) and units.unit_file(other, directory):
            yield directory


def dependencies_of(world: World, directories: Iterable[str]) -> Iterator[str]:
    """Those of the given units, then theirs, and so on."""
    pending = list(directories)
    seen = set()
    for directory in pending:  # grows as dependencies are found
        try:
            unit = units.unit_in(world.once(aside), directory)
        except TenvError:
            continue
        for dependency in unit.dependencies() if unit else ():
            if (real := os.path.realpath(dependency)) not in seen:
                seen.add(real)
                pending.append(dependency)
                yield dependency


def units_of_run(world: World, top: str) -> list[str]:
    """Those below, and those that they depend on."""
    below = list(units_below(world, top))
    return list(dict.fromkeys([*dependencies_of(world, below), *below]))


def _spellings(world: World, cache: str) -> Iterator[tuple[str, str]]:
    """Paths as Terragrunt may have spelled them, and without links. The likeliest come first."""
    # Under a Terragrunt that is not ours, PWD is still where the user started it.
    launch = world.environ.get(units.LAUNCH_VARIABLE) or world.environ.get("PWD", "")
    yield from ((each, each) for each in tree.upwards(cache.partition(os.sep + units.CACHE)[0]))
    yield from _with_real_paths(tree.upwards(cache))
    if not os.path.isabs(launch):
        return
    yield from _with_real_paths(tree.upwards(launch))
    tops = [launch, tree.repository_root(World(), launch) or launch]
    for top in dict.fromkeys(tops):
        yield from directories_below(top)
    yield from _with_real_paths(dependencies_of(world, units_below(world, launch)))


def _with_real_paths(paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    return ((path, os.path.realpath(path)) for path in paths)


def find_by_digest(world: World, digest: str, cache: str) -> str:
    for spellings in _spellings(world, cache):
        # A link and its target may have different pins, so the spelling that matches counts.
        for spelling in dict.fromkeys(spellings):
            if digest in map(digest_of, {spelling, spelling.replace(os.sep, "/")}):
                return tree.place(world, spelling)
    raise unknown_unit(cache)


def unknown_unit(directory: str) -> TenvError:
    return TenvError(
        f"cannot tell which Terragrunt unit {directory} belongs to, so no version is safe",
        "run tenv's `terragrunt` shim from the unit or from a directory above it",
    )
