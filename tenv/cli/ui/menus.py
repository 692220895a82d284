"""Asking the user to choose, on a terminal."""

from __future__ import annotations

import sys
from typing import Any, TypeVar

from tenv import messages
from tenv.cli.ui import output
from tenv.resolve.context import Context
from tenv.tools import Tool
from tenv.version import Version

T = TypeVar("T")


def is_possible() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def ask(kind: str, question: str, choices: dict[str, T]) -> Any:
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
    return list(ask("checkbox", f"Remove which versions of {tool}?", installed))
