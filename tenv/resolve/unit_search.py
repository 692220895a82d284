"""Searching for Terragrunt units.

The walks are not recorded. A digest names one path however it was found, and the other callers
only ask for a version or read outputs.
"""

from __future__ import annotations

import binascii
import hashlib
import os

from tenv.errors import TenvError
from tenv.project import tree
from tenv.resolve import units
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_SKIPPED = (*units.WORKING_DATA, "node_modules")


def digest_of(path: str) -> str:
    digest = hashlib.sha1(os.fsencode(path), usedforsecurity=False).digest()
    text = binascii.b2a_base64(digest).decode().rstrip("=\n")
    return text.replace("+", "-").replace("/", "_")


def _directories_below(top: str) -> Iterator[str]:
    seen = set()
    for directory, names, _ in os.walk(top, followlinks=True):
        real = os.path.realpath(directory)
        names[:] = [] if real in seen else sorted(set(names).difference(_SKIPPED))
        seen.add(real)
        yield directory


def units_below(world: World, top: str) -> Iterator[str]:
    aside = World(world.environ)
    for directory in _directories_below(top):
        if not units.cache_digest(directory) and units.unit_file(aside, directory):
            yield directory


def dependencies_of(world: World, directories: Iterable[str]) -> Iterator[str]:
    """Those of the given units, then theirs, and so on."""
    aside = World(world.environ)
    pending = list(directories)
    seen = set()
    for directory in pending:  # grows as dependencies are found
        unit = units.unit_in(aside, directory)
        for dependency in unit.dependencies() if unit else ():
            if (real := os.path.realpath(dependency)) not in seen:
                seen.add(real)
                pending.append(dependency)
                yield dependency


def _candidates(world: World, cache: str) -> Iterator[str]:
    """Paths as Terragrunt may have spelled them, likeliest first."""
    # Under a Terragrunt that is not ours, PWD is still where the user started it.
    launch = world.environ.get(units.LAUNCH_VARIABLE) or world.environ.get("PWD", "")
    yield from tree.upwards(cache)
    if not os.path.isabs(launch):
        return
    yield from tree.upwards(launch)
    tops = [launch, tree.repository_root(World(), launch) or launch]
    for top in dict.fromkeys(tops):
        yield from _directories_below(top)
    yield from dependencies_of(world, units_below(world, launch))


def find_by_digest(world: World, digest: str, cache: str) -> str:
    for path in _candidates(world, cache):
        # A link and its target may have different pins, so the spelling that matches counts.
        for spelling in dict.fromkeys((path, os.path.realpath(path))):
            if digest in map(digest_of, {spelling, spelling.replace(os.sep, "/")}):
                return tree.place(world, spelling)
    raise unknown_unit(cache)


def unknown_unit(directory: str) -> TenvError:
    return TenvError(
        f"cannot tell which Terragrunt unit {directory} belongs to, so no version is safe",
        "run tenv's `terragrunt` shim from the unit or from a directory above it",
    )


def likeliest_owners(world: World, scratch: str, launch: str) -> list[str]:
    """The units whose outputs Terragrunt may be reading in `scratch`, likeliest first.

    Nothing names the unit there, but its backend settings nearly always end in its path.
    """
    below = list(units_below(world, launch))
    text = b""
    for name in World().names(scratch, (".tf", ".tf.json")):
        text += World().read_existing(os.path.join(scratch, name))

    def matching_depth(unit: str) -> int:
        names = unit.split(os.sep)
        tails = ("/".join(names[-depth:]) + "/" for depth in range(1, len(names)))
        return sum(os.fsencode(tail) in text for tail in tails)

    return sorted([*dependencies_of(world, below), *below], key=matching_depth, reverse=True)
