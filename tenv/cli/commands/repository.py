"""`scan` and `sync`."""

from __future__ import annotations

from functools import partial
from operator import or_
from typing import TYPE_CHECKING

import click

from tenv import messages
from tenv.cli import options, reports
from tenv.cli.commands import setup
from tenv.cli.ui import output
from tenv.project import tree
from tenv.resolve.context import Context
from tenv.resolve.root import Root
from tenv.short_paths import shortened
from tenv.world import World

if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from tenv.fleet.history.past import Past
    from tenv.fleet.project import Project
    from tenv.fleet.survey import Use
    from tenv.tools import Tool

path_argument = click.argument("path", default=".", type=click.Path(exists=True, file_okay=False))


def typed_directory(path: str) -> str:
    """In the user's whole environment, since PWD tells of links."""
    return tree.current(World(), path)


def project_at(context: Context, path: str = ".") -> Project:
    from tenv.fleet.project import Project

    project = Project(context, typed_directory(path))
    mention_separate_locks(project)
    return project


def mention_separate_locks(project: Project, directories: Collection[str] = ()) -> None:
    if names := list(map(project.name_of, project.separate_below(directories or [project.top]))):
        one = len(names) == 1
        have = "has a lock of its own, and is" if one else "have locks of their own, and are"
        messages.info(f"{messages.listed(names)} {have} left out")


def say_no_root(directory: str) -> None:
    messages.info(f"no root was found in {directory}")


@click.command()
@path_argument
@click.option(
    "--changed",
    metavar="REF",
    help="Show only the roots affected by changes since the git branch or commit REF.",
)
@options.as_json
def scan(path: str, changed: str | None, as_json: bool) -> None:
    """Show each root below PATH, with its tools and versions."""
    from tenv.fleet.roots.finding import Tree
    from tenv.fleet.survey import commands, companion_uses, roots_at, survey

    context = options.context()
    output.fold_messages()
    scanned = Tree(context.world, context.world.real_path(path))
    roots = every_root = scanned.roots_with_clones() if changed is None else scanned.roots()
    past = None
    if changed is not None:
        from tenv.fleet.history.changed import affected

        roots, past = affected(context, scanned, roots, changed)
    read = roots_at(context, roots)
    uses = survey(read) + (companion_uses(Root(context, scanned.top), read) if read else [])
    if as_json:
        fields = list(map(partial(_scan_fields, top=scanned.top), uses, commands(uses)))
        if past and uses:
            fields = list(map(or_, fields, _earlier_fields(past, scanned.top, every_root, uses)))
        output.json(fields)
    elif uses:
        rows, styles = zip(*(_scan_row(use, scanned.top) for use in uses), strict=True)
        output.table(rows, header=("ROOT", "TOOL", "VERSION", "INSTALLED", "REASON"), styles=styles)
    elif every_root and changed is not None:
        messages.info(f"no root is affected in {scanned.top}")
    if not every_root:
        say_no_root(scanned.top)


def _scan_fields(use: Use, command: Tool | None, top: str) -> dict[str, object]:
    refusal = use.answer().refusal
    return {
        "path": tree.relative(use.directory, top),
        **reports.choice_fields(use.tool, use.choice),
        "error": use.error and str(use.error),
        "refusal": refusal and str(refusal),
        "command": command and command.name,
    }


def _earlier_fields(
    past: Past, top: str, roots: list[str], uses: list[Use]
) -> Iterator[dict[str, object]]:
    from tenv.fleet.history import moves

    then = moves.earlier(past, top, roots, {use.directory for use in uses})
    for use in uses:
        was = then.get(use.directory, {}).get(moves.slot_of(use.tool))
        yield {
            "was": was and was.version and str(was.version),
            "was_tool": was and was.tool and was.tool.name,
        }


def _scan_row(use: Use, top: str) -> tuple[tuple[str, ...], str]:
    """Its cells, and its style."""
    start = (tree.relative(use.directory, top), use.tool.name if use.tool else "?")
    if use.choice is None:
        return (*start, "?", "-", shortened(f"unresolved: {use.error}", top)), "red"
    demand, answer = use.choice.demand, use.answer()
    cells = (*start, str(use.choice.version or demand.wanted), "yes" if use.choice.binary else "no")
    if answer.is_refused_by_guard:
        return (*cells, shortened(f"refused: {answer.refusal}", top)), "red"
    return (*cells, shortened(str(demand.reason), top)), ""


@click.command(params=list(options.INSTALLING_ANY_TOOL))
@path_argument
@click.option(
    "--locked",
    is_flag=True,
    help="Fail unless tenv.lock is up to date. Verify binaries by it.",
)
@click.option(
    "--frozen", is_flag=True, help="Install all that tenv.lock names, and read no other file."
)
@options.as_json
def sync(path: str, locked: bool, frozen: bool, as_json: bool) -> None:
    """Install every version that the repository needs.

    It covers the whole repository that PATH is in.
    """
    from tenv.fleet.sync import frozen_uses, locked_uses

    if locked and frozen:
        raise click.UsageError("give --locked or --frozen, not both")
    context = options.context()
    if frozen:
        uses = frozen_uses(context.project_only(), typed_directory(path))
    else:
        project = project_at(context.project_only() if locked else context, path)
        uses = locked_uses(project) if locked else project.needs()
        if not (uses or project.roots or project.locked_separately):
            say_no_root(project.top)
    install_all(context, uses, as_json, locked=locked or frozen)


def install_all(
    context: Context,
    uses: list[Use],
    as_json: bool,
    *,
    locked: bool = False,
    follow_pins: bool = False,
) -> None:
    from tenv.cli import downloads
    from tenv.fleet import sync as syncing
    from tenv.shim.prepared import prepare

    with downloads.installing(context, options.download_options()) as installer:
        provided, errors = syncing.sync(installer, uses, locked=locked, follow_pins=follow_pins)
    ready = [each.choice for each in provided]
    for error in errors:
        messages.error(str(error))
    if as_json:
        output.json([reports.choice_fields(each.demand.tool, each) for each in ready])
    if ready and (errors or not any(each.is_new for each in provided)):  # an install has its line
        messages.info(
            "in place: " + ", ".join(f"{each.demand.tool} {each.version}" for each in ready)
        )
    if ready:
        setup.advise_on_shims(context, ready[0].demand.tool)
        prepare(context, [each.demand.tool for each in ready])
    elif uses and not errors:
        messages.info("there is nothing to install")
    click.get_current_context().exit(int(bool(errors)))
