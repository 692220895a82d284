"""`install`, `list-remote` and `link`."""

from pathlib import Path

import click

from tenv import messages
from tenv.cli import options, reports
from tenv.cli.commands import repository, setup
from tenv.cli.ui import output
from tenv.errors import TenvError
from tenv.resolve.root import Root
from tenv.resolve.tables import versions


@click.command(params=list(options.DOWNLOAD))
@click.argument("request", required=False)
@options.as_json
def install(request: str | None, as_json: bool) -> None:
    """Download and verify a version.

    REQUEST is a version such as 1.9.8, a range such as 1.9 or '~> 1.9.0', or latest. Without it,
    tenv installs what this directory asks for, or else the latest.
    """
    from tenv.cli import downloads
    from tenv.shim.prepared import prepare

    context, tool = options.context(), options.tool()
    choice = versions.choose(reports.here(context), tool, request or None)
    demand = choice.demand
    for notice in demand.caveats.notices:
        messages.info(notice)
    if demand.request.is_system and not request:
        messages.info(f"the system's {tool} runs here ({demand.reason}); nothing to install")
    else:
        choice, is_new = downloads.install_needed(context, choice, options.download_options())
        if not is_new:
            messages.info(f"{tool} {choice.version} is already installed")
        if not request:
            prepare(context, [tool])
    setup.advise_on_shims(context, tool)
    if as_json:
        output.json(reports.choice_fields(tool, choice))


@click.command("install", params=list(options.INSTALLING_ANY_TOOL))
@click.option(
    "--locked",
    is_flag=True,
    help="Fail unless this directory's entry in tenv.lock is up to date. Verify binaries by it.",
)
@options.as_json
def install_here(locked: bool, as_json: bool) -> None:
    """Install the tools that this directory uses."""
    from tenv.fleet.survey import uses_here
    from tenv.fleet.sync import locked_uses_here
    from tenv.resolve.advice import locked_below

    context = options.context()
    root = reports.here(context)
    if locked:
        uses = locked_uses_here(Root(context.project_only(), root.directory))
    else:
        uses = uses_here(root)
        has_roots = bool(locked_below(root))
        if not uses:
            next_step = "run `tenv sync`" if has_roots else "run `tenv TOOL install VERSION`"
            raise TenvError(f"nothing in {root.directory} asks for a tool", next_step)
        if has_roots:
            messages.info("this is only for this directory; `tenv sync` installs for every root")
    repository.install_all(context, uses, as_json, locked=locked, follow_pins=True)


@click.command("list-remote", params=list(options.LISTING))
@options.descending
@click.option("-s", "--stable", is_flag=True, help="Leave out pre-releases.")
@options.as_json
def list_remote(descending: bool, stable: bool, as_json: bool) -> None:
    """List the versions that can be installed."""
    from tenv.install.releases import Releases

    context, tool = options.context(), options.tool()
    with Releases(context, options.download_options()) as releases:
        listing = releases.listing(tool)
    installed = set(context.store.versions(tool))
    found = [
        v
        for v in sorted(listing.versions, reverse=descending)
        if listing.is_stable(v) or not stable
    ]
    if as_json:
        output.json(
            [
                {"version": str(v), "stable": listing.is_stable(v), "installed": v in installed}
                for v in found
            ]
        )
    elif found:
        output.raw("\n".join(f"{v} (installed)" if v in installed else str(v) for v in found))


@click.command()
@click.argument(
    "paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(path_type=Path)
)
def link(paths: tuple[Path, ...]) -> None:
    """Add a binary that you already have.

    tenv copies it, and asks it for its version. It is not verified. PATH may also be a directory of
    versions, such as ~/.tfenv.
    """
    from tenv.install import adoption
    from tenv.shim.setup import add_companion

    context, tool = options.context(), options.tool()
    has_failed = False
    for binary in [each for path in paths for each in adoption.binaries_at(tool, path)]:
        try:
            version, is_new = adoption.adopt(context.store, tool, binary)
        except TenvError as error:
            messages.error(str(error))
            has_failed = True
        else:
            add_companion(context.shims, tool)
            done = f"adopted {binary} as {tool} {version}"
            messages.info(done if is_new else f"{tool} {version} is already installed")
    setup.advise_on_shims(context, tool)
    click.get_current_context().exit(int(has_failed))
