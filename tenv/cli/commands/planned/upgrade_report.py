"""Trying, writing and reporting the change that `upgrade` or `migrate` has worked out."""

from __future__ import annotations

import os

from tenv import messages
from tenv.cli.commands.planned import lock_report, planning
from tenv.cli.ui import output
from tenv.fleet.clues.evidence import Evidence
from tenv.fleet.edits.transaction import Edit
from tenv.fleet.planning import other_steps
from tenv.fleet.planning.planner import Planner
from tenv.fleet.planning.rewriting import ci_edits
from tenv.fleet.planning.rewriting.change import Change
from tenv.fleet.planning.step import Step
from tenv.fleet.proof import plans, temporary
from tenv.install.installer import Installer
from tenv.project import tree

_OUTCOMES = {plans.EMPTY: "held back", plans.CHANGES: "has changes", plans.FAILED: "failed"}


def carry_out(
    change: Change, planner: Planner, *, plan: bool, ci: bool, dry_run: bool, as_json: bool
) -> list[Step]:
    """Returns the steps that were made, or would be."""
    project, wanted = change.inventory.project, change.steps
    temporary.clear_abandoned()
    other_steps.warn(planner.states, planner.notes, wanted)
    planning.show(planner.notes)
    results = plans.run_plans(change, Installer(planner.releases)) if plan else {}
    if failing := {root for root, result in results.items() if result.verdict != plans.EMPTY}:
        change = change.limited_to({step.start.root for step in wanted} - failing)
    edits = change.edits()
    evidence = Evidence(project, planner.notes)
    ci_lines = ci_edits.lines(change, evidence) if ci or change.steps else []
    if ci:
        ci_edits.stage(edits, ci_lines)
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
        moves = [step.move for step in change.steps]
        for move in moves:
            output.paragraph(str(move), hanging="    ")
        lock_report.warn_of_states(planner, moves)
    lock_report.say_confirmed(change.confirmed, dry_run=dry_run)
    planning.report_files(project, pending, dry_run)
    _report_ci_files(evidence, ci_lines, change.steps, ci)
    planning.show(planner.notes)
    _explain_results(results)
    _advise_on_hashes(change.steps, pending, dry_run)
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
        "workspaces": result and result.workspaces,
        "problem": (result and result.problem) or None,
    }


def _explain_results(results: dict[str, plans.Result]) -> None:
    for root, result in results.items():
        if result.problem:
            messages.warn(f"{root}: {result.problem}")
        elif unproved := result.with_verdict(None):
            messages.warn(
                f"not proved in {root}: the workspace{'s' * (len(unproved) > 1)} "
                f"{messages.listed(unproved)}; "
                "add a [plan] table to tenv.toml to plan them all"
            )


def _advise_on_hashes(steps: list[Step], edits: list[Edit], dry_run: bool) -> None:
    if not dry_run and any(os.path.basename(edit.path) == tree.PROVIDER_LOCK for edit in edits):
        messages.info(
            f"the providers keep their versions, but not their hashes; `{steps[0].tool.name} init` "
            f"records the new ones in {tree.PROVIDER_LOCK}"
        )


def _report_ci_files(
    evidence: Evidence, lines: list[ci_edits.Line], steps: list[Step], ci: bool
) -> None:
    notes, shown = evidence.notes, {(step.start.running, step.version) for step in steps}
    for line in lines:
        place, old = evidence.place(line.origin), line.named.exact
        if not (ci and line.new and old):
            why = f", since {line.obstacle}" if ci else ", or next time add --ci" * bool(line.new)
            notes.warn(f"{place} still names {line.tool} {line.named}; change it by hand{why}")
        elif (old, line.new) in shown or old.minor == line.new.minor or not line.tool.is_engine:
            notes.info(f"{place}: {line.tool} {old} -> {line.new}")
        else:
            notes.warn(f"{place}: {line.tool} {old} -> {line.new}; {lock_report.BACK_UP}")


def _show_results(results: dict[str, plans.Result], moved: set[str], success: str) -> None:
    rows = [
        (root, success if root in moved else _outcome(result), result.log)
        for root, result in results.items()
    ]
    empty = (root for root, result in results.items() if result.verdict == plans.EMPTY)
    held = [root for root in empty if root not in moved]
    if held:
        messages.info(f"{messages.listed(held)}: a constraint is shared with a root that stays")
    styles = ["" if root in moved else "red" for root in results]
    output.table(rows, header=("ROOT", "RESULT", "PLAN OUTPUT"), styles=styles)


def _outcome(result: plans.Result) -> str:
    names = result.with_verdict(result.verdict) if result.verdict != plans.EMPTY else []
    where = f" in {messages.listed(names)}" if names and result.every_workspace else ""
    return _OUTCOMES[result.verdict] + where
