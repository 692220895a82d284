"""`verify` and `mirror`."""

from __future__ import annotations

from pathlib import Path

import click

from tenv import messages
from tenv.cli import options
from tenv.cli.commands import repository
from tenv.cli.ui import output
from tenv.errors import TenvError
from tenv.resolve.context import Context
from tenv.resolve.demand import Demand
from tenv.resolve.root import Root
from tenv.resolve.tables import versions


@click.command()
@options.as_json
def verify(as_json: bool) -> None:
    """Check that no binary has changed since it was installed."""
    from tenv.maintenance.verify import verify as verify_store

    found = verify_store(options.context().store)
    rows = []
    for each in found:
        command = f"tenv {each.tool.command}"
        repair = f"{command} uninstall {each.version} && {command} install {each.version}"
        rows.append(
            {"tool": each.tool.name, "version": str(each.version), "status": each.status}
            | {"detail": each.detail, "repair": repair if each.detail else ""}
        )
    if as_json:
        output.json(rows)
    else:
        for each, row in zip(found, rows, strict=True):
            detail = f": {each.detail}; run `{row['repair']}`" if row["repair"] else ""
            style = "red" if each.is_fault else ""
            output.line(f"{each.tool} {each.version} {each.status}{detail}", style)
    if not found:
        messages.info("nothing is installed")
    click.get_current_context().exit(int(any(each.is_fault for each in found)))


@click.command(params=list(options.ANY_TOOL))
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.argument("targets", nargs=-1, metavar="[TOOL@REQUEST]...")
@click.option(
    "--platform",
    "platforms",
    multiple=True,
    metavar="OS_ARCH",
    help="Fetch for this platform, not this machine's. May be repeated.",
)
def mirror(directory: Path, targets: tuple[str, ...], platforms: tuple[str, ...]) -> None:
    """Write verified releases to a directory, for offline use.

    It downloads the releases that you name, or else those that this repository needs. To install
    from the directory, set TENV_MIRROR to it.
    """
    from tenv.cli import downloads
    from tenv.install.mirror import Mirror
    from tenv.install.releases import Releases
    from tenv.remote.assets import Platform

    context = options.context()
    wanted = [Platform.parse(name) for text in platforms for name in text.split(",")]
    demands = _named(context, targets) if targets else _needed(context)
    with (
        Releases(context, options.download_options()) as releases,
        downloads.progress_bars() as progress,
    ):
        tree = Mirror(releases, directory, wanted or [releases.platform()], progress)
        held = tree.add(demands)
    for tool, version in held:
        output.line(f"{tool} {version}")
    messages.info(f"{tree.top} holds these, with {output.count(tree.fetched, 'new download')}")


def _named(context: Context, targets: tuple[str, ...]) -> list[Demand]:
    here = Root(context, context.world.working_directory())
    pairs = map(options.tool_and_request, targets)
    return [versions.demand_of(here, tool, request.text) for tool, request in pairs]


def _needed(context: Context) -> list[Demand]:
    project = repository.project_at(context.project_only())
    uses = project.needs()
    project.refuse_unresolved(uses, "nothing was mirrored")
    found = [use.demand for use in uses if use.demand and not use.demand.request.is_system]
    if not found:
        raise TenvError(f"nothing in {project.top} asks for a tool", "name one, as in tofu@1.9.1")
    return found
