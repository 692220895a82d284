"""Whose outputs Terragrunt is reading.

It writes the dependency's backend into a directory with a random name, and runs the engine there.
The owner is the unit whose `remote_state` gives those settings. They nearly always hold the unit's
path, which spares us a look at every unit.
"""

from __future__ import annotations

import os

from tenv.errors import TenvError
from tenv.hcl import documents
from tenv.hcl.scanner import UnknownValueError
from tenv.project import modules, tree
from tenv.project.state.backend import PLACES
from tenv.resolve.inputs import unit_search, units
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    Settings = dict[str, str]

_MOST_NAMES = 16  # of a path that is tried


def owner(world: World, scratch: str, launch: str) -> str | None:
    """The unit that is known to keep its state where the backend in `scratch` says."""
    other = world.once(unit_search.aside)
    settings = other.once(_backend_settings, scratch)
    guesses = _guesses(world, settings, scratch, launch)
    return next((each for each in guesses if _agreement(other, each, settings) > 0), None)


def candidates(world: World, scratch: str, launch: str) -> list[str]:
    """Where no unit is known to be the owner: those that may be, likeliest first."""
    other = world.once(unit_search.aside)
    settings = other.once(_backend_settings, scratch)
    tails = _tails(settings)

    def likelihood(unit: str) -> tuple[int, int, bool]:
        named = (len(tail) for tail in tails if unit.endswith(os.sep + tail))
        holds_scratch = tree.is_within(scratch, os.path.join(unit, units.CACHE))
        return _agreement(other, unit, settings), max(named, default=0), holds_scratch

    return sorted(world.once(unit_search.units_of_run, launch), key=likelihood, reverse=True)


def _backend_settings(world: World, scratch: str) -> Settings:
    """Those that are plain strings."""
    found = {}
    for name in modules.file_names(world, scratch):
        file = documents.read(world, os.path.join(scratch, name))
        for terraform in file.blocks("terraform") if file else ():
            for backend in terraform.blocks("backend", labelled=True):
                for attribute in backend.attributes():
                    if text := attribute.literal():
                        found[attribute.name] = text
    return found


def _tails(settings: Settings) -> list[str]:
    """Each run of names in the state's place that could be a unit's path, longest first."""
    found = []
    for place in filter(None, map(settings.get, PLACES)):
        names = place.removesuffix(".tfstate").replace("\\", "/").split("/")
        names = [name for name in names if name not in ("", ".", "..")][-_MOST_NAMES:]
        for end in (len(names), len(names) - 1):  # the last may be the file's
            found += [os.path.join(*names[start:end]) for start in range(end)]
    return sorted(dict.fromkeys(found), key=len, reverse=True)


def _guesses(world: World, settings: Settings, scratch: str, launch: str) -> Iterator[str]:
    if os.path.basename(cache := os.path.dirname(scratch)) == units.CACHE:
        yield os.path.dirname(cache)
    if tails := _tails(settings):
        yield from _existing(tails, tree.upwards(launch))
        below = (directory for directory, _ in unit_search.directories_below(launch))
        yield from _existing(tails, below)
    yield from world.once(unit_search.units_of_run, launch)


def _existing(tails: list[str], tops: Iterable[str]) -> Iterator[str]:
    for top in tops:
        yield from filter(os.path.isdir, (os.path.join(top, tail) for tail in tails))


def _agreement(world: World, directory: str, settings: Settings) -> int:
    """-1 where the unit's backend is another; 1 where it has the same place; 0 where unsure."""
    try:
        unit = units.unit_in(world, directory)
        state = unit and unit.remote_state()
    except (TenvError, UnknownValueError):
        return 0
    if not state or not all(state.may_have(name, text) for name, text in settings.items()):
        return -1
    try:
        return int(any(state.text(name) for name in PLACES if name in settings))
    except UnknownValueError:
        return 0
