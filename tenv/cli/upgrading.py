"""`outdated` and `upgrade`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tenv import messages
from tenv.cli import options, output, repository
from tenv.project import tree
from tenv.request import Request

if TYPE_CHECKING:
    from tenv.fleet.outdated import Prospect


def _fields(row: Prospect) -> dict[str, object]:
    versions = {"current": row.current, "newest_allowed": row.newest_allowed, "newest": row.newest}
    return {
        "path": row.root,
        "tool": row.tool.name,
        **{name: version and str(version) for name, version in versions.items()},
        "outdated": row.is_outdated,
        "release_notes": row.release_notes,
    }


@click.command()
@repository.path_argument
@options.as_json
def outdated(path: str, as_json: bool) -> None:
    """Show the roots for which there is a newer version."""
    from tenv.fleet.outdated import prospect
    from tenv.fleet.survey import survey
    from tenv.install.releases import Releases

    context = options.context()
    project = repository.project_at(context.project_only(), path)
    start = project.known_as(repository.typed_directory(path))
    roots = [root for root in project.roots if tree.is_within(root, start)]
    uses = survey(context, roots)
    for error in {str(use.error) for use in uses if use.error}:
        messages.warn(error)
    with Releases(context) as releases:
        rows = [
            prospect(project, releases, use.choice)
            for use in uses
            if use.choice and not use.choice.demand.request.is_system
        ]
    if as_json:
        output.json([_fields(row) for row in rows])
    elif behind := [_fields(row) for row in rows if row.is_outdated]:
        columns = ("path", "tool", "current", "newest_allowed", "newest", "release_notes")
        output.table(
            [[str(row[column] or "-") for column in columns] for row in behind],
            header=("ROOT", "TOOL", "CURRENT", "ALLOWED", "NEWEST", "RELEASE NOTES"),
        )
    else:
        messages.info("nothing is outdated")


@click.command()
@click.argument(
    "paths", nargs=-1, metavar="[PATH]...", type=click.Path(exists=True, file_okay=False)
)
@click.option("--to", "target", metavar="[TOOL@]REQUEST", help="Move to this, not to the newest.")
@options.dry_run
def upgrade(paths: tuple[str, ...], target: str | None, dry_run: bool) -> None:
    """Move roots to newer versions, within their constraints.

    The roots at and below each PATH move, or those below this directory. Their pins and tenv.lock
    are rewritten.
    """
    from tenv.fleet import goals
    from tenv.fleet.upgrade import Upgrade
    from tenv.install.releases import Releases

    context = options.context()
    tool, request = None, None
    if target and "@" in target:
        tool, request = goals.parse_target(target)
    elif target:
        request = Request(target)
    paths = paths or (".",)
    project = repository.project_at(context.project_only(), paths[0])
    directories = [project.known_as(repository.typed_directory(path)) for path in paths]
    with Releases(context) as releases:
        work = Upgrade(project, releases)
        work.prepare(directories, tool, request)
    plan = work.plan
    if not dry_run:
        work.edits.apply()
    repository.show_moves(plan.moves)
    for each in plan.unheld:
        messages.info(
            f"{each.root} has no exact pin or lock entry for {each.stated.tool}; run `tenv lock`"
        )
    if not plan.moves:
        messages.info("there is nothing to upgrade")
        return
    names = ", ".join(project.name_of(edit.path) for edit in work.edits.pending)
    messages.info(
        f"would rewrite {names}"
        if dry_run
        else f"rewrote {names}; run `tenv sync` and `tenv check`"
    )
