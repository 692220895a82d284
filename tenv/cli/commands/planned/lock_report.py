"""What `lock` shows of its changes."""

from __future__ import annotations

import dataclasses
import json
import os
from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING

from tenv import messages
from tenv.cli.commands.planned import lock_targets
from tenv.cli.ui import output
from tenv.project import lockfile
from tenv.resolve.declarations import NoEvidenceError
from tenv.resolve.reasons import OBSERVED
from tenv.short_paths import shortened
from tenv.tools import ENGINES

if TYPE_CHECKING:
    from tenv.fleet.planning.goals.lock import Outcome
    from tenv.fleet.planning.locking.baseline import Baseline
    from tenv.fleet.planning.moves import Move
    from tenv.fleet.planning.planner import Planner
    from tenv.fleet.project import Project
    from tenv.resolve.reasons import Reason

BACK_UP = "back up state first, since an older version may not read what a newer one writes"

_MOST_FAILURES = 5
_MOST_PLACES = 3
_MOST_ROOTS = 8
_WIDEST_ROOTS = 20


def report(
    start: Baseline, outcome: Outcome, planner: Planner, *, dry_run: bool, as_json: bool
) -> None:
    if as_json:
        output.json([_fields(move, start.project) for move in outcome.moves])
    else:
        _show(start, outcome, planner)
    _warn_of_likely_upgrades(planner, outcome)
    _report_failures(start.project, outcome)
    _report_undecided(start.project, outcome)
    say_confirmed(outcome.confirmed, dry_run=dry_run)
    if start.is_merge and not dry_run:
        also = " and the files that enforce it" if outcome.lock.is_enforced else ""
        messages.info(f"the merge conflict is resolved; `git add` the lock{also} to go on")
    elif outcome.lock.roots or start.old:
        state = "is up to date"
        if outcome.is_changed:
            state = "would be written" if dry_run else "is written"
        roots = output.count(sum(map(outcome.lock.is_root, outcome.lock.roots)), "root")
        messages.info(f"{outcome.lock.path} {state}, with {roots}")
    _warn_of_guesses(start, outcome)


def say_confirmed(roots: Collection[str], *, dry_run: bool) -> None:
    if roots:
        messages.info(f"{'would confirm' if dry_run else 'confirmed'} {messages.listed(roots)}")


def warn_of_states(planner: Planner, moves: list[Move]) -> None:
    """A step up is worth a warning only where no shim will back the state up."""
    moves = [move for move in moves if move.tool.is_engine and not move.is_correction]
    large = {
        os.path.normpath(os.path.join(planner.project.top, move.root)): move
        for move in moves
        if move.is_large and not move.is_downgrade
    }
    unprotected = planner.states.unprotected({each: move.old for each, move in large.items()})
    up, down = [large[each].root for each in unprotected], [m.root for m in moves if m.is_downgrade]
    if down:
        messages.warn(
            f"this is a downgrade for {messages.listed(down)}: "
            "an older version may not read state that a newer one wrote"
        )
    if up:
        messages.warn(f"this is a minor or major step for {messages.listed(up)}; {BACK_UP}")


def _fields(move: Move, project: Project) -> dict[str, object]:
    """Scripts read `reason`, so its paths do not follow the working directory."""
    return move.fields() | {
        "reason": f" {move.reason.brief}".replace(f" {project.top}{os.sep}", " ")[1:],
        "basis": move.basis,
    }


def _show(start: Baseline, outcome: Outcome, planner: Planner) -> None:
    top = start.project.top
    before = start.old.roots if start.old else {}
    _show_engines(outcome, top)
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
                changes.append(dataclasses.replace(move, old=had))
        elif move.tool.name not in outcome.lock.roots.get(start.new_names.get(move.root, ""), ()):
            changes.append(move)
    _show_additions(additions, top)
    for move in changes:
        was = f" (was {start.renamed[move.root]})" if move.root in start.renamed else ""
        text = f"{dataclasses.replace(move, root=move.root + was)}: {move.reason.brief}"
        if not move.new:
            text = (
                f"{move.root}: {move.tool} {move.old} is removed from the lock, since {move.reason}"
            )
        output.paragraph(shortened(text, top), hanging="    ")
    warn_of_states(planner, changes)


def _show_engines(outcome: Outcome, top: str) -> None:
    for engine in ENGINES:
        reasons = {
            root: its.reason for root, its in outcome.engines.items() if its.engine is engine
        }
        for reason, roots in _grouped(reasons, top).items():
            verb = "uses" if len(roots) == 1 else "use"
            output.paragraph(f"{messages.listed(roots)} {verb} {engine}, {reason}")


def _grouped(reasons: dict[str, Reason], top: str) -> dict[str, list[str]]:
    """The roots by their reason. Many reasons that are each a line of some file count as one."""
    groups, placed = defaultdict(list), []
    for root, reason in reasons.items():
        text = shortened(reason.brief, top)
        if text not in groups and reason.origin and reason.origin.line:
            placed.append(text)
        groups[text].append(root)
    if len(placed) > _MOST_PLACES:
        roots = [root for reason in placed for root in groups.pop(reason)]
        groups[f"{placed[0]}, and {len(placed) - 1} more places"] = roots
    return groups


def _show_additions(moves: list[Move], top: str) -> None:
    """A row for each version and reason. Roots that do not fit in it stand below."""
    reasons: dict[tuple[str, str], dict[str, Reason]] = defaultdict(dict)
    for move in sorted(moves, key=lambda move: (move.tool.name, move.new)):
        reasons[move.tool.name, str(move.new)][move.root] = move.reason
    if not reasons:
        return
    rows, below = [("TOOL", "VERSION", "ROOTS", "REASON")], [""]
    for (name, version), its in reasons.items():
        for reason, roots in _grouped(its, top).items():
            names = ", ".join(roots)
            fits = len(names) <= _WIDEST_ROOTS
            rows.append(
                (name, version, names if fits else output.count(len(roots), "root"), reason)
            )
            if len(roots) > _MOST_ROOTS and not messages.shows(messages.DEBUG):
                names = f"{messages.listed(roots, _MOST_ROOTS)}; -v lists them"
            below.append("" if fits else names)
    for row, lines, names in zip(rows, output.laid_out(rows), below, strict=True):
        for line in lines:
            output.line(line, "bold" if row is rows[0] else "")
        if names:
            output.paragraph(names, "  ")


def _warn_of_guesses(start: Baseline, outcome: Outcome) -> None:
    from tenv.fleet.staleness import count_of_guesses

    if outcome.guesses:
        messages.warn(f"{count_of_guesses(outcome.guesses)}; {_way_to_settle(start, outcome)}")


def _way_to_settle(start: Baseline, outcome: Outcome) -> str:
    """To confirm comes last, since that ends the shim's check of the state."""
    from tenv.fleet.planning.locking import advice

    if outcome.unreadable:
        purpose, flag = "once every state can be read", "--remote"
    elif outcome.unread:
        purpose, flag = "to go by the states in the backends", "--remote"
    elif outcome.of_either_engine:
        return _way_to_name_engine(start.project, outcome)
    else:
        purpose, flag = "if the lock is right", "--confirm"
    return f"{purpose}, run `{advice.command(start.project, start.scope.directories, flag)}`"


def _way_to_name_engine(project: Project, outcome: Outcome) -> str:
    from tenv.fleet.planning.locking import advice

    root, version = max(outcome.of_either_engine.items())  # one below another goes first
    named = [outcome.lock.directory_of(root)]
    first, second = (f"{engine.name}@{version}" for engine in ENGINES)
    step = f"run `{advice.command(project, named, '--to', first)}`, or the same with {second}"
    if not all(advice.places_of(project, outcome.uses, named, engine) for engine in ENGINES):
        step = f"write it in tenv.lock, and run `{advice.command(project, named, '--confirm')}`"
    roots = messages.listed(outcome.of_either_engine)
    where = f" for {messages.listed([root])}" if len(outcome.of_either_engine) > 1 else ""
    return f"nothing shows which engine wrote the state of {roots}; to name it{where}, {step}"


def _warn_of_likely_upgrades(planner: Planner, outcome: Outcome) -> None:
    from tenv.fleet.planning.locking import advice
    from tenv.fleet.planning.moves import Newest

    project, guessed = planner.project, defaultdict(list)
    unread = set(outcome.unread)  # for which there is better advice
    for move in outcome.moves:
        is_settled = move.basis == OBSERVED or (move.tool.is_engine and move.root in unread)
        is_newest = isinstance(move.reason, Newest) and not (move.tool.is_companion or is_settled)
        if is_newest or (move.tool.is_engine and move.root in outcome.floating):
            guessed[move.tool].append(move.root)
    for tool, roots in guessed.items():
        named = [outcome.lock.directory_of(root) for root in roots]
        way = "by writing it in tenv.lock and running `tenv lock`"
        if places := advice.places_of(project, outcome.uses, named, tool):
            few, more = places[: messages.MOST_LISTED], places[messages.MOST_LISTED :]
            way = f"with `{advice.command(project, few, '--to', f'{tool.name}@VERSION')}`"
            way += ", and likewise for the others" if more else ""
        unmarked = [each for each in named if project.name_of(each) not in outcome.lock.marks]
        is_unguarded = tool.is_engine and planner.states.unprotected(dict.fromkeys(unmarked))
        caution = "back up state first, or " if is_unguarded else ""
        messages.warn(
            f"nothing shows which {tool} runs today in {messages.listed(roots)}, so this may be an "
            f"upgrade; {caution}keep today's version {way}"
        )


def _report_failures(project: Project, outcome: Outcome) -> None:
    by_error = defaultdict(list)
    for root, error in outcome.failures.items():
        by_error[str(error)].append(root)
    most = len(by_error) if messages.shows(messages.DEBUG) else _MOST_FAILURES
    for text, roots in list(by_error.items())[:most]:
        messages.error(f"cannot lock {messages.listed(roots)}: {text}")
    if rest := [root for roots in list(by_error.values())[most:] for root in roots]:
        messages.error(f"cannot lock {messages.listed(rest)} either; -v says why")
    if 0 < len(outcome.failures) < len(project.roots):
        example = json.dumps(min(outcome.failures))
        messages.error(f"to leave a root out instead, add `exclude = [{example}]` to tenv.toml")


def _report_undecided(project: Project, outcome: Outcome) -> None:
    if not outcome.undecided:
        return
    roots = [project.name_of(use.directory) for use in outcome.undecided]
    names, verb = messages.listed(roots), "uses" if len(roots) == 1 else "use"
    problem = f"nothing says whether {names} {verb} OpenTofu or Terraform"
    for root, use in zip(roots, outcome.undecided, strict=True):
        if use.error and not isinstance(use.error, NoEvidenceError):
            where = f"in {messages.listed([root])}, " if roots[1:] else ""
            problem = f"the engine of {names} is unclear ({where}{use.error.problem})"
            break
    # A general --to would also answer for the roots whose engine is a guess.
    others = any(lockfile.ENGINE in outcome.lock.marks[root] for root in outcome.guesses)
    only = os.path.relpath(outcome.undecided[0].directory) if others else ""
    result = "not every root is locked" if outcome.lock.roots else "nothing was locked"
    next_step = lock_targets.settling_commands(only)
    if roots[1:] and not only:
        next_step += ", with `--only PATH` if they differ"
    messages.error(f"{result}, since {problem}; {next_step}")
