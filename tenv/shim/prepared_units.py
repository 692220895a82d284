"""Before a run over many units, deciding the engine's calls in each, in this one process.

A decision holds only in the directory that it names. So a wrong guess at where Terragrunt will
run the engine costs a start of Python there, and nothing else.
"""

from __future__ import annotations

import os
import time

from tenv.hcl.scanner import UnknownValueError
from tenv.resolve.inputs import unit_cache, unit_search, unit_selection, units
from tenv.shim import prepared, saved, terragrunt
from tenv.shim.launch import Launch
from tenv.store.last_use import day_of
from tenv.tools import ENGINE_COMMANDS
from tenv.version import Version
from tenv.world import KIND, MISSING, World

_COMMANDS = ("plan", "output", "init", "apply")
_PATIENCE = 3  # how many more units may be prepared in vain than to some use


def prepare(launch: Launch) -> None:
    """The environment must be Terragrunt's by now. A failure only costs speed."""
    world, choice = launch.context.world, launch.answer.choice
    dispatcher = launch.context.shims.dispatcher
    is_dispatched = dispatcher in map(world.environ.get, units.TF_PATH_VARIABLES)
    if not (is_dispatched and any(word in ENGINE_COMMANDS for word in world.arguments)):
        return
    version, patience = choice.version if choice else None, _PATIENCE
    for directory in _selected(world, launch.variables[units.LAUNCH_VARIABLE]):
        try:
            patience += 1 if _prepare_unit(world, dispatcher, directory, version) else -1
        except (*prepared.FAILURES, UnknownValueError):
            continue
        if not patience:
            return


def _prepare_unit(world: World, dispatcher: str, directory: str, version: Version | None) -> bool:
    """Returns whether that was of any use."""
    other = world.once(unit_search.aside)
    unit = units.unit_in(other, directory)
    place = unit and unit_cache.coming_directory(other, unit, version)
    if not place or _was_prepared_today(dispatcher, place):
        return False
    below = World(world.environ, (), place)
    prepared.prepare_job(dispatcher, below, _COMMANDS)
    if query := terragrunt.version_query_in_each_unit(world.environ, version):
        in_unit = World(world.environ, (), os.path.realpath(directory))
        prepared.prepare_job(dispatcher, in_unit, [query], query)
    # With no exact pin or lock, the answer rests on files that Terragrunt has yet to copy.
    return below.record.get((KIND, place)) != MISSING


def _selected(world: World, top: str) -> list[str]:
    try:
        return world.once(unit_selection.by_flags, top)[1]
    except prepared.FAILURES:
        return []


def _was_prepared_today(dispatcher: str, place: str) -> bool:
    """Then the decision mostly holds still. A new checkout's has to be made again."""
    slot = saved.slot_of(dispatcher, place, [""])
    is_there = os.path.isdir(place) and os.path.exists(slot)
    return is_there and day_of(os.path.getmtime(slot)) == day_of(time.time())
