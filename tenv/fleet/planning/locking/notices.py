"""What `lock` has to say about a project, beside its changes."""

from __future__ import annotations

import os
from collections import defaultdict
from contextlib import suppress

from tenv.errors import TenvError
from tenv.fleet import enforcement
from tenv.fleet.notes import Notes
from tenv.fleet.planning.moves import Move
from tenv.fleet.project import Project
from tenv.fleet.survey import Use, own_program, unread_warnings
from tenv.messages import listed, shell_word
from tenv.project import config, tree
from tenv.project.lockfile import Lock
from tenv.project.pins import pin_files
from tenv.resolve.declarations import EngineChoice
from tenv.tools import COMPANIONS, TERRAGRUNT, Tool


def give(notes: Notes, project: Project, uses: list[Use], old: Lock | None) -> None:
    """What may well be meant is said once: when `old`, the lock so far, does not yet show it."""
    demands = [use.demand for use in uses if use.demand]
    for fault in (fault for demand in demands for fault in demand.caveats.skipped_pins):
        notes.warn(str(fault))
    for warning in unread_warnings(uses):
        notes.warn(warning)
    _of_private_files(notes, project, uses)
    known = {old.directory_of(r) for r in old.roots if not old.has_engine(r)} if old else set()
    _of_own_binaries(notes, project, [use for use in uses if use.directory not in known])
    _of_sight(notes, project)
    if old is None:
        _of_companions(notes, project, uses)


def of_excluded(notes: Notes, project: Project, moves: list[Move]) -> None:
    """The directory still runs, and would now borrow another root's version."""
    for move in moves:
        directory = os.path.normpath(os.path.join(project.top, move.root))
        is_dropped = move.tool.is_engine and move.new is None and os.path.isdir(directory)
        if is_dropped and project.tree.excluded_by(directory):
            pin = f"cd {shell_word(directory)} && tenv {move.tool.command} use -w {move.old}"
            notes.warn(
                f"{move.root} is excluded, so the lock no longer holds it at "
                f"{move.tool} {move.old}; if it is still applied, run `{pin}`"
            )


def of_engines_left(notes: Notes, left: dict[str, EngineChoice], named: Tool) -> None:
    """For the roots, by name, whose provider lock names another engine than `--to` does."""
    if left:
        first = left[min(left)]
        notes.info(
            f"--to leaves {listed(left)} with {first.engine}, {first.reason.brief}; "
            f"to change that, run `tenv migrate PATH --to {named.name}`"
        )


def _of_private_files(notes: Notes, project: Project, uses: list[Use]) -> None:
    repository = tree.repository_root(project.context.world, project.top) or project.top
    demands = [use.demand for use in uses if use.demand]
    origins = [demand.reason.origin for demand in demands if demand.reason.origin]
    origins += [each.origin for demand in demands for each in demand.limits.constraints]
    for path in sorted({origin.name for origin in origins}):
        directory, name = os.path.split(path)
        if name in project.tree.files.get(directory, ()):
            continue
        directory = os.path.realpath(directory)
        is_listed = name in project.tree.files.get(directory, ())
        is_ignored = tree.is_within(directory, project.top) and not is_listed
        if is_ignored or not tree.is_within(path, repository):
            notes.warn(f"{path} decides part of the lock, but is not in the repository")


def _of_own_binaries(notes: Notes, project: Project, uses: list[Use]) -> None:
    units: dict[str, list[str]] = {}
    for use in uses:
        if use.tool is TERRAGRUNT and (binary := own_program(use.root)):
            cause = f"terraform_binary at {binary[1]} runs {binary[0]}"
            units.setdefault(cause, []).append(project.name_of(use.directory))
    for cause, names in units.items():
        notes.warn(
            f"no engine is locked for {listed(names)}, since {cause}; "
            'to lock one, write "tofu" or "terraform" there, with no path'
        )


def _of_sight(notes: Notes, project: Project) -> None:
    if project.sight.hidden:
        notes.info(
            "these roots are not checked out or cannot be read, so their entries stay: "
            + listed(project.sight.hidden)
        )
    if names := [project.name_of(each) for each in project.sight.possible_modules]:
        notes.info(
            f"these look like modules of those roots, and are left out: {listed(names)}; "
            "if one is a root, add it with `tenv lock --only PATH`"
        )


def _of_companions(notes: Notes, project: Project, uses: list[Use]) -> None:
    """Without the key they stay out of the lock, and get only this mention."""
    world = project.context.world
    if any(use.tool in COMPANIONS for use in uses):
        return
    with suppress(TenvError):
        if config.config_for(world, project.top).companions:  # even an empty list is an answer
            return
    directories = project.pin_directories()
    pinned = [
        tool.name
        for tool in COMPANIONS
        if any(not pin.fault for d in directories for pin in world.once(pin_files.pins_in, tool, d))
    ]
    if pinned:
        key = ", ".join(f'"{name}"' for name in pinned)
        notes.info(f"to lock {' and '.join(pinned)} too, add `companions = [{key}]` to tenv.toml")


def of_unenforced(notes: Notes, project: Project, lock: Lock) -> None:
    by_reason = defaultdict(list)
    for root, why in enforcement.left_out(project, lock).items():
        by_reason[why].append(root)
    for root in filter(lock.has_engine, lock.marks):
        by_reason["an unconfirmed entry gets none until it is confirmed"].append(root)
    for why, roots in by_reason.items():
        notes.info(f"no constraint is written for {listed(roots)}: {why}")
    void = defaultdict(list)
    for path, why in enforcement.ineffective(project, lock).items():
        void[why].append(project.name_of(path))
    for why, paths in void.items():
        notes.warn(f"{listed(paths)} will bind no runner, since {why}")
    if project.sight.hidden:
        notes.warn(
            f"no new constraint is written, since {min(project.sight.hidden)} is out of sight; "
            "run `tenv lock` in a full checkout"
        )
