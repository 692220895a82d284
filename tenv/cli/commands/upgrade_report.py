"""Trying, writing and reporting the change that `upgrade` or `migrate` has worked out."""

from __future__ import annotations

from collections import defaultdict
from contextlib import nullcontext

from tenv import messages
from tenv.cli.commands import lock_report, planning
from tenv.cli.ui import output, progress
from tenv.fleet.clues.evidence import Evidence
from tenv.fleet.edits.transaction import Edit
from tenv.fleet.planning import other_steps
from tenv.fleet.planning.planner import Planner
from tenv.fleet.planning.rewriting.change import Change
from tenv.fleet.planning.step import Step
from tenv.fleet.project import Project
from tenv.fleet.proof import plans
from tenv.install.installer import Installer

_MOST_FILES = 8
_OUTCOMES = {plans.EMPTY: "held back", plans.CHANGES: "has changes", plans.FAILED: "failed"}


def carry_out(
    change: Change, planner: Planner, *, plan: bool, remote: bool, dry_run: bool, as_json: bool
) -> list[Step]:
    """Returns the steps that were made, or would be."""
    project, wanted = change.inventory.project, change.steps
    with progress.counting("reading remote state") if remote else nullcontext() as report:
        context = planner.releases.context
        other_steps.warn(context, planner.notes, wanted, remote=remote, progress=report)
    planning.show(planner.notes)
    results = plans.run_plans(change, Installer(planner.releases)) if plan else {}
    if failing := {root for root, result in results.items() if result.verdict != plans.EMPTY}:
        change = change.limited_to({step.start.root for step in wanted} - failing)
    edits = change.edits()
    pending = edits.pending
    planning.show(planner.notes)
    if not dry_run:
        edits.apply()

    moved = {step.start.root for step in change.steps}
    if as_json and plan:
        output.json([_planned_fields(step, results, moved) for step in wanted])
    elif as_json:
        output.json([step.move.fields() for step in wanted])
    else:
        lock_report.show_moves([step.move for step in change.steps])
    lock_report.say_confirmed(change.confirmed, dry_run=dry_run)
    _report_files(project, pending, dry_run)
    _report_ci_files(planner, change.steps)
    planning.show(planner.notes)
    if results and not as_json:
        _show_results(results, moved, "would move" if dry_run else "moved")
    return change.steps


def _planned_fields(
    step: Step, results: dict[str, plans.Result], moved: set[str]
) -> dict[str, object]:
    result = results.get(step.start.root)
    return step.move.fields() | {
        "moved": step.start.root in moved,
        "plan": result and result.verdict,
        "log": result and result.log,
    }


def _report_files(project: Project, edits: list[Edit], dry_run: bool) -> None:
    names = defaultdict(list)
    for edit in edits:
        verbs = ("would rewrite", "rewrote")
        if edit.old is None:
            verbs = ("would create", "created")
        elif edit.new is None:
            verbs = ("would delete", "deleted")
        names[verbs[0] if dry_run else verbs[1]].append(project.name_of(edit.path))
    for verb, paths in names.items():
        messages.info(f"{verb} {messages.listed(paths, most=_MOST_FILES)}")


def _report_ci_files(planner: Planner, steps: list[Step]) -> None:
    leaving = defaultdict(list)
    for step in steps:
        if step.start.current:
            leaving[step.start.tool, step.start.current].append(step.start.directory)
    evidence = Evidence(planner.project, planner.notes)
    for (tool, version), directories in leaving.items():
        for origin in evidence.places(tool, version, directories):
            place = evidence.place(origin)
            planner.notes.warn(f"{place} still names {tool} {version}; change it by hand")


def _show_results(results: dict[str, plans.Result], moved: set[str], success: str) -> None:
    rows = [
        (root, success if root in moved else _OUTCOMES[result.verdict], result.log)
        for root, result in results.items()
    ]
    empty = (root for root, result in results.items() if result.verdict == plans.EMPTY)
    held = [root for root in empty if root not in moved]
    if held:
        messages.info(f"{messages.listed(held)}: a constraint is shared with a root that stays")
    styles = ["" if root in moved else "red" for root in results]
    output.table(rows, header=("ROOT", "RESULT", "PLAN OUTPUT"), styles=styles)
