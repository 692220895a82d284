"""Faults in what a repository says about its versions. Offline, and alike for every user."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass

from tenv.errors import TenvError
from tenv.fleet import atlantis, locking, staleness
from tenv.fleet.roots import DECLARING_FILES
from tenv.fleet.survey import Project, Use
from tenv.project import config, lockfile, modules, pins, tree
from tenv.project.pins import Pin
from tenv.project.text import Origin
from tenv.resolve import units
from tenv.resolve.engine import UndecidedEngineError
from tenv.resolve.versions import ConflictError, conflicts
from tenv.tools import ENGINES, TOOLS
from tenv.world import World


@dataclass(frozen=True)
class Finding:
    kind: str
    file: str
    line: int
    message: str


def _finding(kind: str, origin: Origin, message: str) -> Finding:
    return Finding(kind, origin.name, origin.line or 1, message.removeprefix(f"{origin}: "))


def check(project: Project) -> list[Finding]:
    """`project` must have a context that sees only the project."""
    world = project.context.world
    try:
        lock = world.once(lockfile.lock_in, project.top)
    except TenvError as error:
        return [_of_error(error, Origin(os.path.join(project.top, lockfile.FILE_NAME)))]
    uses = locking.lockable(project)
    found = [finding for use in uses for finding in _of_use(project, use)]
    for directory, names in project.tree.files.items():
        if not (names.isdisjoint(DECLARING_FILES) or project.leaves_out(directory)):
            found += _of_pin_files(world, directory)
    if lock:
        for origin, problem in staleness.of_lock(project, lock, uses):
            found.append(_finding("stale-lock", origin, f"{problem}; run `tenv lock`"))
    try:
        found += [_finding("atlantis", *each) for each in atlantis.disagreements(project)]
    except TenvError as error:
        found.append(_of_error(error, Origin(project.top)))
    return sorted(set(found), key=lambda finding: (finding.file, finding.line, finding.message))


def _of_error(error: TenvError, fallback: Origin) -> Finding:
    kinds = {UndecidedEngineError: "undecided-engine", ConflictError: "conflict"}
    kind = next((name for each, name in kinds.items() if isinstance(error, each)), "invalid")
    return _finding(kind, getattr(error, "origin", fallback), str(error))


def _of_use(project: Project, use: Use) -> Iterator[Finding]:
    world, demand = project.context.world, use.demand
    try:
        if use.error:
            raise use.error
        if demand and demand.origin and (version := demand.request.exact):
            pinned = f"{demand.tool} {version}, pinned by {demand.origin},"
            for each in conflicts(project.context, demand, version):
                yield _finding("conflict", demand.origin, f"{pinned} conflicts with {each}")
    except TenvError as error:
        names = [*world.once(modules.file_names, use.directory), tree.STACK_FILE]
        first = units.unit_file(world, use.directory) or os.path.join(use.directory, names[0])
        yield _of_error(error, Origin(first))


def _of_pin_files(world: World, directory: str) -> Iterator[Finding]:
    for tool in TOOLS:
        readable = []
        for pin in world.once(pins.pins_in, tool, directory):
            try:
                pin.request()
                readable.append(pin)
            except TenvError as error:
                yield _of_error(error, pin.origin)
        for first, second in itertools.combinations(readable, 2):
            if not _agree(first, second):
                said = (
                    f"{tool} is pinned to {second.text} here, but to {first.text} by {first.origin}"
                )
                yield _finding("pins-disagree", second.origin, said)
    try:
        setting = world.once(config.config_in, directory).engine
    except TenvError as error:
        yield _of_error(error, Origin(os.path.join(directory, config.FILE_NAME)))
        return
    if setting and not world.once(pins.pins_in, setting[0], directory):
        other = next(engine for engine in ENGINES if engine is not setting[0])
        for pin in world.once(pins.pins_in, other, directory):
            said = f"this pins {other}, but {setting[1]} declares {setting[0]}"
            yield _finding("pins-disagree", pin.origin, said)


def _agree(first: Pin, second: Pin) -> bool:
    """They ask for the same, or one names a version that the other's range holds."""
    a, b = first.request(), second.request()
    if a.is_system or b.is_system or not (a.exact or b.exact):
        return a.text.removeprefix("v") == b.text.removeprefix("v")
    return bool(b.filter([a.exact]) if a.exact else b.exact and a.filter([b.exact]))
