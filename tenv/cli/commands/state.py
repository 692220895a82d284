"""`tenv state`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tenv import messages
from tenv.cli import options
from tenv.cli.commands import repository
from tenv.cli.commands.planned import planning
from tenv.cli.ui import output
from tenv.project import tree
from tenv.project.state import writers
from tenv.resolve.inputs import configured
from tenv.short_paths import shortened

if TYPE_CHECKING:
    from tenv.fleet.states import RootState
    from tenv.project.state.writers import Reading

_NO_WRITER = {
    writers.NONE: "no state",
    writers.NOT_READ: "not read",
    writers.ENCRYPTED: "encrypted",
    writers.DAMAGED: "damaged",
}
_STYLES = {"upgrade": "yellow", "downgrade": "red", "other-engine": "red", "error": "red"}


@click.command()
@repository.path_argument
@click.option("--remote", is_flag=True, help="Read remote state too, with your credentials.")
@options.as_json
def state(path: str, remote: bool, as_json: bool) -> None:
    """Show which version last wrote each root's state.

    For each workspace of each root below PATH, compare that with the version that would run now.
    State is only read, and nothing else of it is shown.
    """
    from tenv.cli.ui import progress
    from tenv.fleet import states
    from tenv.fleet.notes import Notes
    from tenv.fleet.roots.finding import Tree

    context = options.context()
    scanned = Tree(context.world, context.world.real_path(path))
    every_root = scanned.roots_with_clones()
    roots = [root for root in every_root if configured.has_configuration(context.world, root)]
    with progress.counting("reading remote state") as report:
        found = states.compare(context, roots, remote=remote, progress=report)
    if as_json:
        output.json([_fields(each, scanned.top) for each in found])
    elif found:
        _show(found, scanned.top)
    if not found:
        repository.say_no_root(scanned.top)
    notes = Notes()
    by_name = {tree.relative(each.directory, scanned.top): each.workspaces for each in found}
    states.warn_of_unlisted(notes, by_name)
    planning.show(notes)
    selected = [each.workspaces.selected for each in found]
    if unread := sum(each.condition == writers.NOT_READ for each in selected):
        messages.info(f"add --remote to read the state of {output.count(unread, 'more root')}")
    click.get_current_context().exit(int(any(each.is_failure for each in selected)))


def _fields(found: RootState, top: str) -> dict[str, object]:
    """Those beside `workspaces` are of the selected one."""
    reading = found.workspaces.selected
    answer = found.on_apply[reading.workspace]
    choice = answer.choice
    return {
        "path": tree.relative(found.directory, top),
        "backend": reading.backend or None,
        **_fields_of_workspace(found, reading),
        "runs_engine": answer.tool and answer.tool.name,
        "runs_version": choice and choice.version and str(choice.version),
        "runs_error": None if choice else answer.refusal and str(answer.refusal),
        "refusal": answer.refusal and str(answer.refusal),
        "workspaces": [_fields_of_workspace(found, each) for each in found.workspaces.readings],
    }


def _fields_of_workspace(found: RootState, reading: Reading) -> dict[str, object]:
    writer = reading.writer
    return {
        "workspace": reading.workspace or None,
        "status": reading.condition,
        "engine": writer and writer.engine and writer.engine.name,
        "version": writer and str(writer.version),
        "error": reading.error and str(reading.error),
        "change": found.change(reading),
    }


def _show(found: list[RootState], top: str) -> None:
    lines = [(root, reading) for root in found for reading in root.workspaces.readings]
    header = ["ROOT", "BACKEND", "WRITTEN BY", "WOULD RUN", "CHANGE", "WORKSPACE"]
    has_workspaces = any(each.is_of_named_workspace for _, each in lines)
    output.table(
        [_row(root, reading, top, has_workspaces) for root, reading in lines],
        header=header if has_workspaces else header[:-1],
        styles=[_style(root, reading) for root, reading in lines],
    )
    answers = (root.on_apply[reading.workspace] for root, reading in lines)
    for refusal in dict.fromkeys(str(each.refusal) for each in answers if each.is_refused_by_guard):
        messages.warn(refusal)


def _style(found: RootState, reading: Reading) -> str:
    if found.on_apply[reading.workspace].is_refused_by_guard:
        return "red"
    return _STYLES.get(found.change(reading) or reading.condition, "")


def _row(found: RootState, reading: Reading, top: str, has_workspace: bool) -> list[str]:
    answer = found.on_apply[reading.workspace]
    choice = answer.choice
    written, runs = _NO_WRITER.get(reading.condition, "?"), "?"
    if writer := reading.writer:
        written = f"{writer.engine.name} {writer.version}" if writer.engine else str(writer.version)
    if choice:
        runs = f"{choice.demand.tool.name} {choice.version or choice.demand.wanted}"
    change = (found.change(reading) or "-").replace("other-", "other ")
    if answer.is_refused_by_guard:
        change = "refused" if change == "-" else f"{change}, refused"
    row = [tree.relative(found.directory, top), reading.backend or "?", written, runs, change]
    row += [reading.workspace or "?"] * has_workspace
    # Only in the last column does a long text widen no other row.
    if problem := reading.error or (None if choice else answer.refusal):
        text = shortened(str(problem), top)
        row[-1] = text if row[-1] == "-" else f"{row[-1]}: {text}"
    return row
