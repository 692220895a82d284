"""`tenv check`."""

from __future__ import annotations

import dataclasses
import os
import re
from typing import TYPE_CHECKING

import click

from tenv import messages
from tenv.cli import options
from tenv.cli.commands.repository import path_argument, project_at, say_no_root
from tenv.cli.ui import output
from tenv.errors import explained
from tenv.project import tree
from tenv.short_paths import shortened

if TYPE_CHECKING:
    from tenv.fleet.checks.findings import Finding
    from tenv.fleet.history.moves import Move
    from tenv.fleet.project import Project

_HEADER = ("WAS", "NOW", "STEP", "RELEASE NOTES", "ROOTS")


@click.command()
@path_argument
@click.option("--locked", is_flag=True, help="Also fail where there is no tenv.lock.")
@click.option(
    "--strict",
    is_flag=True,
    help="As --locked. Also fail on an unconfirmed entry, and where CI applies a root with "
    "another version than the locked one.",
)
@click.option(
    "--since",
    metavar="REF",
    help="Also show the roots whose versions differ from the git branch or commit REF.",
)
@options.as_json
def check(path: str, locked: bool, strict: bool, since: str | None, as_json: bool) -> None:
    """Find pins, constraints and locks that disagree.

    It covers the whole repository that PATH is in. It uses no network.
    """
    from tenv.fleet.checks import findings as checks

    project = project_at(options.context().project_only(), path)
    findings = checks.check(project, needs_lock=locked, is_strict=strict)
    if since is not None:
        from tenv.fleet.history import review

        found_since = review.since(project, since)
        findings += found_since.findings
        if found_since.caveat:
            messages.warn(found_since.caveat)
        if not as_json:
            _show_moves(found_since.moves, since)
        if _is_in_github_actions():
            _summarise(found_since.moves, since, found_since.caveat)
    if as_json:
        output.json([dataclasses.asdict(f) | {"file": project.name_of(f.file)} for f in findings])
    else:
        for finding in findings:
            message = shortened(finding.message, project.top)
            output.line(f"{project.name_of(finding.file)}:{finding.line}: {message}")
            if _is_in_github_actions():
                output.raw(_annotation(project, finding, message))
    found = output.count(len(findings), "problem") if findings else "no problems"
    if findings or project.roots:
        messages.info(f"{found} in {output.count(len(project.roots), 'root')}")
    elif not project.locked_separately:
        say_no_root(project.top)
    click.get_current_context().exit(int(bool(findings)))


def _is_in_github_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def _annotation(project: Project, finding: Finding, message: str) -> str:
    def escaped(text: str) -> str:
        return messages.printable(text).replace("%", "%25")

    base = tree.repository_root(project.context.world, project.top) or project.top
    file = escaped(tree.relative(finding.file, base)).replace(":", "%3A").replace(",", "%2C")
    return f"::error file={file},line={finding.line},title=tenv {finding.kind}::{escaped(message)}"


def _show_moves(moves: dict[Move, list[str]], ref: str) -> None:
    if not moves:
        messages.info(f"no root has moved since {ref}")
        return
    rows = [
        (str(m.was or "-"), str(m.now or "-"), m.step, m.release_notes or "-", ", ".join(roots))
        for m, roots in moves.items()
    ]
    output.table(rows, header=_HEADER)


def _summarise(moves: dict[Move, list[str]], ref: str, caveat: str) -> None:
    lines = [f"No root has moved since {_as_text(ref)}."]
    if moves:
        lines = [f"### Versions that change since {_as_text(ref)}", ""]
        lines += [f"| {' | '.join(map(str.capitalize, _HEADER))} |", "|---" * len(_HEADER) + "|"]
    for move, roots in moves.items():
        cells = [_as_text(str(each)) if each else "" for each in (move.was, move.now)]
        cells += [move.step, f"<{move.release_notes}>" if move.release_notes else ""]
        lines.append(f"| {' | '.join(cells)} | {', '.join(map(_as_text, roots))} |")
    if caveat:
        lines += ["", f"Warning: {_as_text(caveat)}"]
    try:
        with open(os.environ.get("GITHUB_STEP_SUMMARY") or os.devnull, "a", encoding="utf-8") as to:
            print("", *lines, "", sep="\n", file=to)
    except OSError as error:
        messages.warn(f"the step summary is not written: {explained(error)}")


def _as_text(text: str) -> str:
    """Markdown that shows it as it is, even in a table."""
    text = messages.printable(text)
    if re.fullmatch(r"[\w ./()=~,+-]+", text):
        return f"`{text}`"
    return "<code>{}</code>".format(re.sub(r"[^a-zA-Z0-9]", lambda m: f"&#{ord(m[0])};", text))
