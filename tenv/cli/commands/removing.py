"""`uninstall` and `prune`."""

from __future__ import annotations

import click

from tenv import messages
from tenv.cli import options
from tenv.cli.ui import menus, output, prompts
from tenv.resolve.context import Context
from tenv.tools import Tool
from tenv.version import Version, nearest


@click.command()
@click.argument("what", nargs=-1, shell_complete=options.installed_versions)
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@options.dry_run
def uninstall(what: tuple[str, ...], yes: bool, dry_run: bool) -> None:
    """Remove installed versions.

    WHAT is a version, such as 1.5.7. Without it, a menu opens.

    To remove several, give a constraint, all, but-last, not-used-for:14d, not-used-for:2m or
    not-used-since:2024-06-30. tenv then asks first.
    """
    from tenv.maintenance.prune import select
    from tenv.store import changes

    context, tool = options.context(), options.tool()
    store = context.store
    if not what and not menus.is_possible():
        raise click.UsageError("Say what to uninstall; the menu needs a terminal.")
    chosen = set() if what else set(menus.pick_for_removal(context, tool))
    must_ask = False
    for selector in what:
        version = Version.release(selector)
        if version and changes.is_removable(store, tool, version):
            chosen.add(version)
        elif version:
            near = nearest(version, store.versions(tool))
            hint = f"; did you mean {near}?" if near else ""
            messages.info(f"{tool} {version} is not installed{hint}")
        elif selected := select(store, tool, selector):
            chosen.update(selected)
            must_ask = True
        else:
            messages.info(f"no installed {tool} matches '{selector}'")
    if must_ask and not (yes or dry_run or _confirmed(tool, sorted(chosen))):
        messages.info("nothing was removed; answer y, or pass --yes")
        return
    remove(context, [(tool, version) for version in sorted(chosen)], dry_run=dry_run)


def _confirmed(tool: Tool, versions: list[Version]) -> bool:
    return prompts.confirmed(f"Uninstall {tool} {', '.join(map(str, versions))}?")


def remove(context: Context, chosen: list[tuple[Tool, Version]], *, dry_run: bool = False) -> None:
    from tenv.store import changes

    for tool, version in chosen:
        if dry_run:
            output.line(f"would remove {tool} {version}")
        elif changes.remove(context.store, tool, version):
            messages.info(f"removed {tool} {version}")
        else:
            directory = context.store.directory(tool, version)
            messages.info(f"removed {tool} {version}; the other files in {directory} stay")


@click.command()
@click.option(
    "--not-used-for",
    default="90d",
    show_default=True,
    metavar="AGE",
    help="Days or months: 14d, 2m.",
)
@options.dry_run
def prune(not_used_for: str, dry_run: bool) -> None:
    """Remove versions that have not run for a while.

    It keeps your defaults, and all that the current repository needs.
    """
    from tenv.maintenance.prune import prunable

    context = options.context()
    chosen = prunable(context, context.world.working_directory(), not_used_for)
    if not chosen:
        messages.info("there is nothing to prune")
    remove(context, chosen, dry_run=dry_run)
