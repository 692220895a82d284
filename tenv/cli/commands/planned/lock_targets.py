"""What `lock --to` asks for, and the question where no clue shows a root's engine."""

from __future__ import annotations

import sys

from tenv import messages
from tenv.cli import options
from tenv.cli.commands.planned import planning
from tenv.cli.ui import menus, output
from tenv.errors import TenvError
from tenv.fleet.notes import Notes
from tenv.request import Request
from tenv.tools import ENGINES, Tool, find_engine


def parse(texts: tuple[str, ...]) -> tuple[dict[Tool, Request], Tool | None]:
    """The versions, and the engine of the roots that have no clue to theirs."""
    wanted = dict(options.tool_and_request(text) for text in texts if not find_engine(text))
    alone = set(filter(None, map(find_engine, texts)))
    if len(alone) > 1:
        raise TenvError("--to names both engines", "name one, and limit it with --only PATH")
    engines = alone or {tool for tool in wanted if tool.is_engine}
    return wanted, engines.pop() if len(engines) == 1 else None


def settling_commands(only: str = "") -> str:
    """With `only`, for that root alone."""
    words = [*sys.argv[1:], *(["--only", only] if only else [])]
    typed = " ".join(["tenv", *map(messages.shell_word, words)])
    return "run " + " or ".join(f"`{typed} --to {engine.name}`" for engine in ENGINES)


def ask_for_engines(notes: Notes, roots: list[str]) -> dict[str, Tool]:
    planning.show(notes)
    output.paragraph(f"Nothing shows the engine of {messages.listed(roots)}.")
    engines = {engine.title: engine for engine in ENGINES}
    answers: dict[str, Tool | str] = {**engines}
    if len(roots) > 1:
        answers["Some use each: ask for each root"] = "each"
    answer = menus.ask("select", "Which engine is used there today?", answers)
    if isinstance(answer, Tool):
        return dict.fromkeys(roots, answer)
    return {
        root: menus.ask("select", f"{messages.printable(root)} uses", engines) for root in roots
    }
