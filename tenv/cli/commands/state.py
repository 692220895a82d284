"""`tenv state`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tenv import messages
from tenv.cli import options
from tenv.cli.commands import repository
from tenv.cli.ui import output
from tenv.project import tree
from tenv.project.state import writers
from tenv.resolve.inputs import configured

if TYPE_CHECKING:
    from tenv.fleet.states import RootState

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

    For each root below PATH, compare that with the version that would run now. State is only read,
    and nothing else of it is shown.
    """
    from tenv.cli.ui import progress
    from tenv.fleet import states
    from tenv.fleet.roots.finding import Tree

    context = options.context()
    scanned = Tree(context.world, context.world.real_path(path))
    roots = [root for root in scanned.roots() if configured.has_configuration(context.world, root)]
    with progress.counting("reading remote state") as report:
        found = states.compare(context, roots, remote=remote, progress=report)
    conditions = [each.reading.condition for each in found]
    if as_json:
        output.json([_fields(each, scanned.top) for each in found])
    elif found:
        output.table(
            [_row(each, scanned.top) for each in found],
            header=("ROOT", "BACKEND", "WRITTEN BY", "WOULD RUN", "CHANGE"),
            styles=[_STYLES.get(each.change or each.reading.condition, "") for each in found],
        )
    else:
        messages.info(f"no root was found in {scanned.top}")
    if unread := conditions.count(writers.NOT_READ):
        messages.info(f"add --remote to read the state of {output.count(unread, 'more root')}")
    click.get_current_context().exit(int(writers.ERROR in conditions))


def _fields(found: RootState, top: str) -> dict[str, object]:
    reading, answer = found.reading, found.on_apply
    writer, choice = reading.writer, answer.choice
    return {
        "path": tree.relative(found.directory, top),
        "backend": reading.backend or None,
        "workspace": reading.workspace or None,
        "status": reading.condition,
        "engine": writer and writer.engine and writer.engine.name,
        "version": writer and str(writer.version),
        "error": reading.error and str(reading.error),
        "runs_engine": answer.tool and answer.tool.name,
        "runs_version": choice and choice.version and str(choice.version),
        "runs_error": None if choice else answer.refusal and str(answer.refusal),
        "change": found.change,
    }


def _row(found: RootState, top: str) -> tuple[str, ...]:
    reading, choice = found.reading, found.on_apply.choice
    written, runs = _NO_WRITER.get(reading.condition, "?"), "?"
    if writer := reading.writer:
        written = f"{writer.engine.name} {writer.version}" if writer.engine else str(writer.version)
    if choice:
        runs = f"{choice.demand.tool.name} {choice.version or choice.demand.wanted}"
    problem = reading.error or (None if choice else found.on_apply.refusal)
    change = found.change.replace("-", " ") if found.change else "-"
    if problem:
        change = output.shortened(str(problem), top)
    return tree.relative(found.directory, top), reading.backend or "?", written, runs, change
