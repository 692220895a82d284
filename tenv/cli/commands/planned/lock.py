"""`tenv lock`."""

from __future__ import annotations

import dataclasses
from functools import partial
from typing import TYPE_CHECKING

import click

from tenv import messages
from tenv.cli import options
from tenv.cli.commands.planned import lock_report, lock_targets, planning
from tenv.cli.commands.repository import mention_separate_locks, path_argument, typed_directory
from tenv.cli.ui import menus, output, prompts
from tenv.project import tree

if TYPE_CHECKING:
    from tenv.fleet.planning.goals.lock import LockOptions, Outcome
    from tenv.fleet.planning.locking.baseline import Scope


@click.command(params=list(options.ANY_TOOL))
@path_argument
@click.option(
    "--to",
    "targets",
    multiple=True,
    metavar="TOOL@REQUEST",
    help="Lock this version in every root that allows it. Roots with no known engine get this "
    "engine, and with --only it overrules a provider lock. An engine alone, as in --to tofu, "
    "moves no version.",
)
@click.option(
    "--only",
    multiple=True,
    metavar="PATH",
    type=click.Path(file_okay=False),
    help="Change only the roots at and below PATH, and count PATH as a root. Repeat it for more.",
)
@click.option(
    "--remote",
    is_flag=True,
    help="Also read which version wrote each remote state, and correct the guesses.",
)
@click.option("--confirm", is_flag=True, help="Accept the entries that are guesses, as they stand.")
@click.option(
    "--enforce/--no-enforce",
    default=None,
    help="From now on, keep a file in each root with which the engine itself refuses any other "
    "version. --no-enforce removes the files.",
)
@options.dry_run
@options.as_json
def lock(
    path: str,
    targets: tuple[str, ...],
    only: tuple[str, ...],
    *,
    remote: bool,
    confirm: bool,
    enforce: bool | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Lock each root to an exact version.

    It writes tenv.lock for the whole repository around PATH, with the downloads' hashes. A new
    root gets the version that it runs today, as far as its state, CI and neighbours show. A guess
    is marked, and is not allowed to change a state. Run it also to resolve a merge conflict in
    tenv.lock.
    """
    from tenv.cli.ui import progress
    from tenv.fleet.planning.goals.lock import LockOptions
    from tenv.fleet.planning.locking.baseline import Scope

    if only and enforce is not None:
        raise click.UsageError("enforcement is for the whole project, so leave out --only")
    output.fold_messages()
    wanted, engine = lock_targets.parse(targets)
    counting = partial(progress.counting, "reading remote state")
    chosen = LockOptions(wanted, engine, remote, counting, confirm=confirm, enforce=enforce)
    scope = Scope(frozenset(map(typed_directory, only)))
    run = partial(_lock, typed_directory(path), scope, dry_run=dry_run, as_json=as_json)
    outcome, is_read_wanted = run(chosen)
    if is_read_wanted:
        outcome, _ = run(LockOptions(remote=True, counting=counting))
    click.get_current_context().exit(int(bool(outcome.failures or outcome.undecided)))


def _lock(
    directory: str, scope: Scope, chosen: LockOptions, *, dry_run: bool, as_json: bool
) -> tuple[Outcome, bool]:
    """Also whether the user wants the backends read now. The lock is written before they are."""
    from tenv.fleet.planning.goals.lock import LockRoots
    from tenv.fleet.planning.locking import baseline

    context = options.context()
    start = baseline.establish(context.project_only(), directory, scope)
    mention_separate_locks(start.project, scope.directories)
    can_ask = menus.is_possible() and not as_json
    with planning.planner_of(context, start.project) as planner:
        if can_ask:
            ask = partial(lock_targets.ask_for_engines, planner.notes)
            chosen = dataclasses.replace(chosen, ask=ask)
        outcome = LockRoots(planner, start, chosen).plan()
    generated = [each for each in start.edits.pending if not each.path.endswith(tree.LOCK_FILE)]
    if not dry_run:
        start.edits.apply()
    planning.report_files(start.project, generated, dry_run)
    lock_report.report(start, outcome, planner, dry_run=dry_run, as_json=as_json)
    can_offer = can_ask and outcome.unread and not dry_run and messages.shows(messages.WARN)
    return outcome, bool(can_offer) and prompts.confirmed("Read them now, with your credentials?")
