"""The menus of bare `tenv`, `tenv <tool>` and `uninstall`."""

from __future__ import annotations

import sys
from typing import Any, TypeVar

from tenv import messages
from tenv.cli import output
from tenv.resolve.context import Context
from tenv.tools import TOOLS, Tool
from tenv.version import Version

T = TypeVar("T")


def is_possible() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def _ask(kind: str, question: str, choices: dict[str, T]) -> Any:
    import questionary
    from prompt_toolkit.output import ColorDepth

    return getattr(questionary, kind)(
        question,
        [questionary.Choice(title, value) for title, value in choices.items()],
        use_search_filter=True,
        use_jk_keys=False,
        instruction="(type to filter, space to mark)" if kind == "checkbox" else "(type to filter)",
        color_depth=None if output.wants_colour() else ColorDepth.MONOCHROME,
    ).unsafe_ask()


def pick_for_removal(context: Context, tool: Tool) -> list[Version]:
    installed = {str(version): version for version in reversed(context.store.versions(tool))}
    if not installed:
        messages.info(f"no {tool} is installed")
        return []
    return list(_ask("checkbox", f"Remove which versions of {tool}?", installed))


def main_menu(context: Context, tool: Tool | None) -> None:
    from tenv.cli import downloads, removing, selecting
    from tenv.install.releases import Releases
    from tenv.resolve import versions

    chosen: Tool = tool or _ask("select", "Which tool?", {each.title: each for each in TOOLS})
    installed = context.store.versions(chosen)
    actions = {"Install a version": "install"}
    if installed:
        actions |= {
            "Use a version as your default": "use",
            "Pin a version in this directory": "pin",
        }
        actions |= {"Remove versions": "remove"}
    action = _ask("select", f"What to do with {chosen}?", actions)
    if action == "remove":
        removing.remove(context, [(chosen, each) for each in pick_for_removal(context, chosen)])
    elif action == "install":
        with Releases(context) as releases:
            known = sorted(releases.listing(chosen).versions, reverse=True)
        titles = {f"{v} (installed)" if v in installed else str(v): str(v) for v in known}
        request = _ask("select", "Install which version?", titles)
        decision = versions.resolve_typed(
            context, chosen, context.world.working_directory(), request
        )
        if not downloads.install_best(context, decision, None):
            messages.info(f"{chosen} {request} is already installed")
    else:
        request = _ask("select", "Which version?", {str(v): str(v) for v in reversed(installed)})
        selecting.select(context, chosen, request, pin_here=action == "pin")
