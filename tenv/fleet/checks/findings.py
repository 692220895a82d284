"""Faults in what a repository says about its versions. Offline, and alike for every user."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from tenv import messages
from tenv.errors import TenvError
from tenv.fleet import enforcement, git, staleness
from tenv.fleet.checks import atlantis, tenv_toml
from tenv.fleet.notes import Notes
from tenv.fleet.project import Project
from tenv.fleet.survey import Use, unread_warnings, with_advice_on_renames
from tenv.formats.text import FileError, Origin, decode
from tenv.project import config, lockfile, modules, tree
from tenv.project.lockfile import Lock
from tenv.project.pins import pin_files
from tenv.project.pins.pin import Pin
from tenv.resolve import advice
from tenv.resolve.declarations import UndecidedEngineError
from tenv.resolve.demand import Demand
from tenv.resolve.inputs import units
from tenv.resolve.limiting import ConflictError, conflicts
from tenv.resolve.root import Root
from tenv.tools import TOOLS, other_engine
from tenv.world import World


@dataclass(frozen=True)
class Finding:
    kind: str
    file: str
    line: int
    message: str


def _finding(kind: str, origin: Origin, message: str) -> Finding:
    return Finding(kind, origin.name, origin.line or 1, message)


def check(project: Project, *, needs_lock: bool = False, is_strict: bool = False) -> list[Finding]:
    """`project` must have a context that sees only the project."""
    world = project.context.world
    start_of_lock = Origin(os.path.join(project.top, lockfile.FILE_NAME))
    try:
        lock = project.lock
    except TenvError as error:
        return [_of_error(error, start_of_lock)]
    uses = [with_advice_on_renames(use) for use in project.lockable()]
    for warning in unread_warnings(uses):
        messages.warn(warning)
    _mention_engine_blocks(project)
    found = [finding for use in uses for finding in _of_use(use)]
    for use in uses:
        if use.demand and use.demand.limits.policy:
            found += _of_policy(project, lock, use.root, use.demand)
    for directory in project.pin_directories():
        found += _of_pins(world, directory)
        found += _of_settings(world, directory)
    found += _of_enforcement(project, lock or Lock(project.top))
    if lock:
        for origin, problem in staleness.of_lock(project, lock, uses):
            found.append(_finding("stale-lock", origin, f"{problem}; run `tenv lock`"))
        if is_strict:
            found += _strictly(project, lock, uses)
        else:
            staleness.mention_guesses(project, uses)
    elif needs_lock or is_strict:
        problem = "there is no lock; run `tenv lock`, and commit the file"
        found.append(_finding("missing-lock", start_of_lock, problem))
    try:
        found += [_finding("atlantis", *each) for each in atlantis.disagreements(project)]
    except TenvError as error:
        found.append(_of_error(error, Origin(project.top)))
    return sorted(set(found), key=lambda finding: (finding.file, finding.line, finding.message))


def _mention_engine_blocks(project: Project) -> None:
    origins = set()
    for directory in project.roots:
        with suppress(TenvError):  # which is a finding
            unit = units.unit_in(project.context.world, directory)
            if unit and (origin := unit.engine_block()):
                origins.add(origin)
    world = project.context.world
    if places := [str(each) for each in origins if _is_being_written(world, each.name)]:
        messages.info(
            "where Terragrunt's engines are switched on, a plugin picks the binary for the engine "
            f"block at {messages.listed(places)}; keep its version in step with tenv's"
        )


def _is_being_written(world: World, path: str) -> bool:
    """A hint on a file is for its author, so it ends with their commit. With -v, all see it."""
    if messages.shows(messages.DEBUG):
        return True
    directory, name = os.path.split(world.real_path(path))
    committed = git.answer(directory, "cat-file", "blob", f"HEAD:./{name}", offline=True)
    return decode(committed) != decode(world.read(path) or b"")


def _strictly(project: Project, lock: Lock, uses: list[Use]) -> Iterator[Finding]:
    from tenv.fleet.checks import runners
    from tenv.fleet.clues.evidence import Evidence

    hidden = filter(lock.mark_of, sorted(project.sight.hidden))
    for root in (*staleness.guesses(project, uses), *hidden):
        problem = f"the entry of {root} is a guess; `tenv lock` says how to settle that"
        yield _finding("unconfirmed", lock.origin(root), problem)
    evidence = Evidence(project, Notes())
    yield from (_finding("runner", *each) for each in runners.disagreements(evidence, lock))
    for level, text in evidence.notes.take():
        messages.write(messages.line(level, text))


def _of_enforcement(project: Project, lock: Lock) -> Iterator[Finding]:
    if not enforcement.is_asked_for(project, lock):
        return
    for each in enforcement.drifts(project, lock):
        origin, problem = Origin(each.path), "this does not say what tenv.lock does"
        if each.found is None:
            origin = lock.origin(project.name_of(os.path.dirname(each.path)))
            problem = f"{each.path} is missing, so the engine does not enforce this entry"
        elif each.wanted is None:
            caller = project.callers.get(os.path.dirname(each.path))
            problem = "tenv.lock has no confirmed entry that calls for this file"
            if caller:
                problem = f"this also binds {project.name_of(caller)}, which uses it as a module"
        yield _finding("enforcement", origin, f"{problem}; run `tenv lock`")


def _of_error(error: TenvError, fallback: Origin) -> Finding:
    kinds = {UndecidedEngineError: "undecided-engine", ConflictError: "conflict"}
    kind = next((name for each, name in kinds.items() if isinstance(error, each)), "invalid")
    if isinstance(error, FileError):
        return _finding(kind, error.origin, str(error.fault))
    return _finding(
        kind, error.origin if isinstance(error, ConflictError) else fallback, str(error)
    )


def _of_use(use: Use) -> Iterator[Finding]:
    world, demand = use.root.world, use.demand
    try:
        if use.error:
            raise use.error
        if demand and demand.reason.origin and (version := demand.request.exact):
            pinned = f"{demand.tool} {version}, pinned by {demand.reason.origin},"
            for each in conflicts(use.root, demand.tool, version):
                yield _finding("conflict", demand.reason.origin, f"{pinned} conflicts with {each}")
    except TenvError as error:
        names = [*world.once(modules.file_names, use.directory), tree.STACK_FILE]
        first = units.unit_file(world, use.directory) or os.path.join(use.directory, names[0])
        yield _of_error(error, Origin(first))


def _of_policy(
    project: Project, lock: Lock | None, root: Root, demand: Demand
) -> Iterator[Finding]:
    name, tool = project.name_of(root.directory), demand.tool
    locked = lock.version_of(name, tool) if lock else None
    if demand.needed and demand.reason.origin:
        version, origin, said = demand.needed, demand.reason.origin, "this asks for"
    elif lock and locked:
        version, origin, said = locked, lock.origin(name), f"{name} is locked to"
    else:
        return
    for rule in demand.limits.policy:
        if not rule.allows(version):
            problem = f"{said} {tool} {version}, which is ruled out by {rule}"
            fix = f"tenv upgrade {advice.fix_flags(root, demand)}"
            yield _finding("not-allowed", origin, f"{problem}; run `{fix}`")


def _of_pins(world: World, directory: str) -> Iterator[Finding]:
    for tool in TOOLS:
        readable = []
        for pin in world.once(pin_files.pins_in, tool, directory):
            try:
                pin.request()
                readable.append(pin)
            except TenvError as error:
                yield _of_error(error, pin.origin)
        for first, second in itertools.combinations(readable, 2):
            # One of mise's files is meant to override another.
            if not (_agree(first, second) or all(map(pin_files.is_of_mise, (first, second)))):
                said = (
                    f"{tool} is pinned to {second.text} here, but to {first.text} by {first.origin}"
                )
                yield _finding("pins-disagree", second.origin, said)


def _of_settings(world: World, directory: str) -> Iterator[Finding]:
    try:
        settings = world.once(config.config_in, directory)
        in_force = config.config_for(world, directory)
    except TenvError as error:
        yield _of_error(error, Origin(os.path.join(directory, config.FILE_NAME)))
        return
    for origin, problem in tenv_toml.misspelled_keys(settings):
        yield _finding("misspelled-key", origin, problem)
    hint = tenv_toml.advice(settings, in_force)
    if hint and _is_being_written(world, os.path.join(directory, config.FILE_NAME)):
        messages.info(hint)
    if settings.engine and not world.once(pin_files.pins_in, settings.engine[0], directory):
        declared, origin = settings.engine
        other = other_engine(declared)
        for pin in world.once(pin_files.pins_in, other, directory):
            said = f"this pins {other}, but {origin} declares {declared}"
            yield _finding("pins-disagree", pin.origin, said)


def _agree(first: Pin, second: Pin) -> bool:
    """They ask for the same, or one names a version that the other's range holds."""
    a, b = first.request(), second.request()
    if a.is_system or b.is_system or not (a.exact or b.exact):
        return a.text.removeprefix("v") == b.text.removeprefix("v")
    return bool(b.filter([a.exact]) if a.exact else b.exact and a.filter([b.exact]))
