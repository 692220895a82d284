"""The menu of bare `tenv` and `tenv <tool>`."""

from __future__ import annotations

from tenv import messages
from tenv.cli import downloads
from tenv.cli.commands import removing, selecting
from tenv.cli.ui.menus import ask, pick_for_removal
from tenv.install.releases import Releases
from tenv.resolve.context import Context
from tenv.resolve.root import Root
from tenv.resolve.tables import versions
from tenv.tools import TOOLS, Tool


def show(context: Context, tool: Tool | None) -> None:
    chosen: Tool = tool or ask("select", "Which tool?", {each.title: each for each in TOOLS})
    installed = context.store.versions(chosen)
    actions = {"Install a version": "install"}
    if installed:
        actions |= {
            "Use a version as your default": "use",
            "Pin a version in this directory": "pin",
        }
        actions |= {"Remove versions": "remove"}
    action = ask("select", f"What to do with {chosen}?", actions)
    if action == "remove":
        removing.remove(context, [(chosen, each) for each in pick_for_removal(context, chosen)])
    elif action == "install":
        with Releases(context) as releases:
            known = sorted(releases.listing(chosen).versions, reverse=True)
        titles = {f"{v} (installed)" if v in installed else str(v): str(v) for v in known}
        request = ask("select", "Install which version?", titles)
        demand = versions.demand_of(
            Root(context, context.world.working_directory()), chosen, request
        )
        if not downloads.install_best(context, demand, None).is_new:
            messages.info(f"{chosen} {request} is already installed")
    else:
        request = ask("select", "Which version?", {str(v): str(v) for v in reversed(installed)})
        selecting.select(context, chosen, request, pin_here=action == "pin")
