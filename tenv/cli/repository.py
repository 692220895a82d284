"""`scan`, `check`, `lock` and `sync`."""

from __future__ import annotations

import dataclasses
import os
from typing import TYPE_CHECKING

import click

from tenv import messages
from tenv.cli import options, output, reports, setup
from tenv.project import tree
from tenv.resolve.context import Context
from tenv.world import World

if TYPE_CHECKING:
    from tenv.fleet.check import Finding
    from tenv.fleet.moves import Move
    from tenv.fleet.survey import Project, Use

BACK_UP = "a newer version can write state that an older one cannot read, so back up state first"

path_argument = click.argument("path", default=".", type=click.Path(exists=True, file_okay=False))


def typed_directory(path: str) -> str:
    """In the user's whole environment, since PWD tells of links."""
    return tree.current(World(), path)


def project_at(context: Context, path: str = ".") -> Project:
    from tenv.fleet.survey import Project

    project = Project(context, typed_directory(path))
    for directory in project.locked_separately:
        messages.info(f"{project.name_of(directory)} has a lock of its own, and is left out")
    return project


def show_moves(moves: list[Move]) -> None:
    for move in moves:
        output.line(str(move))
    if any(move.is_downgrade and move.tool.is_engine for move in moves):
        messages.warn(
            "this is a downgrade: an older version may not read state that a newer one wrote"
        )
    if any(move.is_large and not move.is_downgrade for move in moves):
        messages.warn(f"this is a minor or major step: {BACK_UP}")


@click.command()
@path_argument
@click.option("--changed", metavar="REF", help="Keep the roots that changes since REF affect.")
@options.as_json
def scan(path: str, changed: str | None, as_json: bool) -> None:
    """Show each root below PATH, with its tools and versions."""
    from tenv.fleet.roots import Tree
    from tenv.fleet.survey import commands, survey

    context = options.context()
    scanned = Tree(context.world, context.world.real_path(path))
    roots = scanned.roots()
    if changed is not None:
        from tenv.fleet.changed import affected

        roots = affected(context, scanned, roots, changed)
    uses = survey(context, roots)
    if as_json:
        output.json(
            [
                {"path": tree.relative(use.directory, scanned.top)}
                | reports.choice_fields(use.tool, use.choice)
                | {"error": use.error and str(use.error), "command": command and command.name}
                for use, command in zip(uses, commands(context.world, uses), strict=True)
            ]
        )
    elif uses:
        output.table(
            [_scan_row(use, scanned.top) for use in uses],
            header=("ROOT", "TOOL", "VERSION", "INSTALLED", "REASON"),
            styles=["red" if use.error else "" for use in uses],
        )
    else:
        messages.info(f"no root {'is affected' if changed else 'was found'} in {scanned.top}")


def _scan_row(use: Use, top: str) -> tuple[str, ...]:
    start = (tree.relative(use.directory, top), use.tool.name if use.tool else "?")
    if use.choice is None:
        return (*start, "?", "-", output.shortened(f"unresolved: {use.error}", top))
    version = str(use.choice.version or use.choice.demand.wanted)
    installed = "yes" if use.choice.binary else "no"
    return (*start, version, installed, output.shortened(use.choice.demand.reason, top))


@click.command()
@path_argument
@click.option("--locked", is_flag=True, help="Also fail where there is no tenv.lock.")
@options.as_json
def check(path: str, locked: bool, as_json: bool) -> None:
    """Find pins, constraints and locks that disagree.

    It covers the whole repository around PATH, and uses no network.
    """
    from tenv.fleet import check as checks

    project = project_at(options.context().project_only(), path)
    findings = checks.check(project, needs_lock=locked)
    if as_json:
        output.json([dataclasses.asdict(f) | {"file": project.name_of(f.file)} for f in findings])
    else:
        for finding in findings:
            message = output.shortened(finding.message, project.top)
            output.line(f"{project.name_of(finding.file)}:{finding.line}: {message}")
            if os.environ.get("GITHUB_ACTIONS") == "true":
                output.raw(_annotation(project, finding, message))
    found = output.count(len(findings), "problem") if findings else "no problems"
    messages.info(f"{found} in {output.count(len(project.roots), 'root')}")
    click.get_current_context().exit(int(bool(findings)))


def _annotation(project: Project, finding: Finding, message: str) -> str:
    def escaped(text: str) -> str:
        return messages.printable(text).replace("%", "%25")

    base = tree.repository_root(project.context.world, project.top) or project.top
    file = escaped(tree.relative(finding.file, base)).replace(":", "%3A").replace(",", "%2C")
    return f"::error file={file},line={finding.line},title=tenv {finding.kind}::{escaped(message)}"


@click.command(params=list(options.ANY_TOOL))
@path_argument
@click.option(
    "--to",
    "targets",
    multiple=True,
    metavar="TOOL@REQUEST",
    help="Choose this wherever the project allows it. An engine also settles undecided roots.",
)
def lock(path: str, targets: tuple[str, ...]) -> None:
    """Lock each root to an exact version.

    It writes tenv.lock for the whole repository around PATH, with the downloads' hashes.
    """
    from tenv.fleet import goals, locking
    from tenv.install.releases import Releases

    context = options.context()
    wanted = dict(map(goals.parse_target, targets))
    project = project_at(context.project_only(), path)
    with Releases(context, options.download_options()) as releases:
        outcome = locking.lock(project, releases, wanted)
    show_moves(outcome.moves)
    for (tool, version), roots in outcome.open_ended.items():
        output.line(
            f"{tool} {version} was chosen for {output.count(len(roots), 'open-ended root')}:"
        )
        output.table([("", root) for root in roots])
    if outcome.open_ended:
        example = next(iter(outcome.open_ended))[0].name
        messages.warn(
            f"these may be upgrades: {BACK_UP}, or keep the version that you run today with "
            f"`tenv lock --to {example}@VERSION`"
        )
    state = "written" if outcome.is_changed else "up to date"
    messages.info(
        f"{outcome.lock.path} is {state}, with {output.count(len(outcome.lock.roots), 'root')}"
    )


@click.command(params=list(options.INSTALLING_ANY_TOOL))
@path_argument
@click.option("--locked", is_flag=True, help="Need a current tenv.lock, and enforce its hashes.")
@click.option(
    "--frozen", is_flag=True, help="Install all that tenv.lock names, and read no other file."
)
@options.as_json
def sync(path: str, locked: bool, frozen: bool, as_json: bool) -> None:
    """Install all that the repository around PATH needs."""
    from tenv.fleet.sync import frozen_uses, locked_uses

    if locked and frozen:
        raise click.UsageError("give --locked or --frozen, not both")
    context = options.context()
    if frozen:
        uses = frozen_uses(context.project_only(), typed_directory(path))
    elif locked:
        uses = locked_uses(project_at(context.project_only(), path))
    else:
        uses = project_at(context, path).needs()
    install_all(context, uses, as_json, locked=locked or frozen)


def install_all(context: Context, uses: list[Use], as_json: bool, *, locked: bool = False) -> None:
    from tenv.cli import downloads
    from tenv.fleet import sync as syncing

    with downloads.installing(context, options.download_options()) as installer:
        ready, errors = syncing.sync(installer, uses, locked=locked)
    for error in errors:
        messages.error(str(error))
    if as_json:
        output.json([reports.choice_fields(each.demand.tool, each) for each in ready])
    if ready:
        messages.info(
            "in place: " + ", ".join(f"{each.demand.tool} {each.version}" for each in ready)
        )
        setup.advise_on_shims(context, ready[0].demand.tool)
    elif not errors:
        messages.info("there is nothing to install")
    click.get_current_context().exit(int(bool(errors)))
