"""What `lock` shows of its changes."""

from __future__ import annotations

import dataclasses
import json
from collections import defaultdict
from typing import TYPE_CHECKING

from tenv import messages
from tenv.cli.ui import output
from tenv.tools import ENGINES

if TYPE_CHECKING:
    from tenv.fleet.locking.baseline import Baseline
    from tenv.fleet.locking.planner import Outcome
    from tenv.fleet.moves import Move
    from tenv.fleet.survey import Project

BACK_UP = "a newer version can write state that an older one cannot read, so back up state first"

_MOST_PLACES = 3
_WIDEST_ROOTS = 20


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
        text = str(move)
        if top and move.new:
            text += f": {move.reason}"
        elif top:
            text = (
                f"{move.root}: {move.tool} {move.old} is removed from the lock, since {move.reason}"
            )
        output.paragraph(output.shortened(text, top) if top else text, hanging="    ")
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
    _show_engines(outcome)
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


def _show_engines(outcome: Outcome) -> None:
    from tenv.fleet.locking import advice

    for engine in ENGINES:
        places = {root: where for root, (its, where) in outcome.engines.items() if its is engine}
        for where, roots in _grouped(places).items():
            verb = "uses" if len(roots) == 1 else "use"
            output.paragraph(f"{advice.listed(roots)} {verb} {engine}, from {where}")


def _grouped(reasons: dict[str, str]) -> dict[str, list[str]]:
    """The roots by their reason. Many reasons that each end in a file's line count as one."""
    groups = defaultdict(list)
    for root, reason in reasons.items():
        groups[reason].append(root)
    placed = [reason for reason in groups if reason.rpartition(":")[2].isdigit()]
    if len(placed) > _MOST_PLACES:
        roots = [root for reason in placed for root in groups.pop(reason)]
        groups[f"{placed[0]}, and {len(placed) - 1} more places"] = roots
    return groups


def _show_additions(moves: list[Move], top: str) -> None:
    """A row for each version and reason. Roots that do not fit in it stand below."""
    reasons: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for move in sorted(moves, key=lambda move: (move.tool.name, move.new)):
        reasons[move.tool.name, str(move.new)][move.root] = output.shortened(move.reason, top)
    if not reasons:
        return
    rows, below = [("TOOL", "VERSION", "ROOTS", "REASON")], [""]
    for (name, version), its in reasons.items():
        for reason, roots in _grouped(its).items():
            names = ", ".join(roots)
            fits = len(names) <= _WIDEST_ROOTS
            rows.append(
                (name, version, names if fits else output.count(len(roots), "root"), reason)
            )
            below.append("" if fits else names)
    for row, lines, names in zip(rows, output.laid_out(rows), below, strict=True):
        for line in lines:
            output.line(line, "bold" if row is rows[0] else "")
        if names:
            output.paragraph(names, "  ")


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
