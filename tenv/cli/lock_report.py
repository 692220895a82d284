"""What `lock` shows of its changes."""

from __future__ import annotations

import dataclasses
import json
import os
from collections import defaultdict
from typing import TYPE_CHECKING

from tenv import messages
from tenv.cli import output

if TYPE_CHECKING:
    from tenv.fleet.locking.baseline import Baseline
    from tenv.fleet.locking.planner import Outcome
    from tenv.fleet.moves import Move
    from tenv.fleet.survey import Project

BACK_UP = "a newer version can write state that an older one cannot read, so back up state first"


def report(start: Baseline, outcome: Outcome, *, dry_run: bool, as_json: bool) -> None:
    if as_json:
        output.json([_fields(move, start.project) for move in outcome.moves])
    else:
        _show(start, outcome)
    _warn_of_guesses(start.project, outcome)
    _report_failures(start.project, outcome)
    if outcome.lock.roots or start.old:
        state = "is up to date"
        if outcome.is_changed:
            state = "would be written" if dry_run else "is written"
        roots = output.count(sum(map(outcome.lock.is_root, outcome.lock.roots)), "root")
        messages.info(f"{outcome.lock.path} {state}, with {roots}")
    if start.is_merge and not dry_run:
        messages.info("the merge conflict is resolved; `git add` the lock to go on")


def show_moves(moves: list[Move], top: str = "") -> None:
    """With `top`, each line has its reason too, with the paths relative to that."""
    for move in moves:
        reason = f": {output.shortened(move.reason, top)}" if top else ""
        output.paragraph(f"{move}{reason}", hanging="    ")
    if any(move.is_downgrade and move.tool.is_engine for move in moves):
        messages.warn(
            "this is a downgrade: an older version may not read state that a newer one wrote"
        )
    if any(move.is_large and not move.is_downgrade for move in moves):
        messages.warn(f"this is a minor or major step: {BACK_UP}")


def _fields(move: Move, project: Project) -> dict[str, object]:
    return move.fields() | {"reason": output.shortened(move.reason, project.top)}


def _show(start: Baseline, outcome: Outcome) -> None:
    top = start.project.top
    before = start.old.roots if start.old else {}
    by_engine = defaultdict(list)
    for root, found in outcome.engines.items():
        by_engine[found].append(root)
    for (engine, where), roots in by_engine.items():
        output.paragraph(
            f"{engine} is the engine of {output.count(len(roots), 'root')}, from {where}"
        )

    new_names = {old: new for new, old in start.renamed.items()}
    additions, changes = [], []
    for move in outcome.moves:
        if move.root not in before and move.root not in start.renamed:
            additions.append(move)
        elif move.root in start.renamed:
            old = start.renamed[move.root]
            had = before.get(old, {}).get(move.tool.name)
            if had == move.new:
                output.paragraph(f"{move.root}: renamed from {old}, and keeps {move.tool} {had}")
            else:
                changes.append(dataclasses.replace(move, root=f"{move.root} (was {old})", old=had))
        elif move.tool.name not in outcome.lock.roots.get(new_names.get(move.root, ""), ()):
            changes.append(move)
    _show_additions(additions, top)
    show_moves(changes, top)


def _show_additions(moves: list[Move], top: str) -> None:
    """A row for each version and source, and below it the roots."""
    groups: dict[tuple[str, str, str], list[Move]] = defaultdict(list)
    for move in sorted(moves, key=lambda move: (move.tool.name, move.new)):
        # Roots that each say it in a file of their own share a row.
        own = output.shortened(move.reason, os.path.join(top, move.root))
        groups[move.tool.name, str(move.new), own].append(move)
    if not groups:
        return
    rows = [("TOOL", "VERSION", "ROOTS", "REASON")]
    for (name, version, reason), its in groups.items():
        shown = its[0].reason
        if any(move.reason != shown for move in its):
            shown = f"{reason} in each"
        rows.append((name, version, str(len(its)), output.shortened(shown, top)))
    header, *laid_out = output.laid_out(rows)
    for line in header:
        output.line(line, "bold")
    for lines, its in zip(laid_out, groups.values(), strict=True):
        for line in lines:
            output.line(line)
        output.paragraph(", ".join(move.root for move in its), "  ")


def _warn_of_guesses(project: Project, outcome: Outcome) -> None:
    from tenv.fleet.locking import advice
    from tenv.fleet.locking.versions import NEWEST_ALLOWED

    guessed = defaultdict(list)
    for move in outcome.moves:
        if move.reason == NEWEST_ALLOWED and not move.tool.is_companion:
            guessed[move.tool].append(move.root)
    for tool, roots in guessed.items():
        named = [outcome.lock.directory_of(root) for root in roots]
        command = advice.lock_command(project, outcome.uses, named, tool, "VERSION")
        way = (
            f"with `{command}`" if command else "by writing it in tenv.lock and running `tenv lock`"
        )
        caution = "back up state first, or " if tool.is_engine else ""
        messages.warn(
            f"nothing shows which {tool} runs today in {advice.listed(roots)}, so this may be an "
            f"upgrade; {caution}keep today's version {way}"
        )


def _report_failures(project: Project, outcome: Outcome) -> None:
    from tenv.fleet.locking import advice

    by_error = defaultdict(list)
    for root, error in outcome.failures.items():
        by_error[output.shortened(str(error), project.top)].append(root)
    for text, roots in by_error.items():
        messages.error(f"cannot lock {advice.listed(roots)}: {text}")
    if 0 < len(outcome.failures) < len(project.roots):
        example = json.dumps(min(outcome.failures))
        messages.error(f"to leave a root out instead, add `exclude = [{example}]` to tenv.toml")
