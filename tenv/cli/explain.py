"""`tenv why`."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from tenv import messages
from tenv import world as seen
from tenv.cli import options, output, reports, selecting
from tenv.errors import TenvError
from tenv.resolve import engine, units
from tenv.resolve.context import Context
from tenv.tools import ENGINES, TERRAGRUNT, TOOLS, Tool, find_tool

if TYPE_CHECKING:
    from tenv.resolve.explanation import Explanation

_Row = tuple[str, str, str]  # a label, its text and a style


@click.command()
@click.argument(
    "name",
    required=False,
    metavar="[TOOL]",
    type=click.Choice([name for tool in TOOLS for name in tool.commands]),
)
@options.as_json
def why(name: str | None, as_json: bool) -> None:
    """Explain which versions run in this directory, and why.

    With -v, also list each file and variable that was looked at.
    """
    from tenv.resolve import usage
    from tenv.resolve.explanation import explain

    context = options.context()
    directory = reports.here(context)
    named = find_tool(name or "")
    tools = [named] if named else usage.orchestrators_of(context, directory)
    choice: engine.EngineChoice | TenvError | None = None
    try:
        is_relevant = named in (None, TERRAGRUNT) and usage.needs_engine(context, directory)
        if is_relevant or (named and named.is_engine):
            choice = engine.decide(context, directory)
    except TenvError as error:
        choice = error
    if choice and not named:
        tools[:0] = ENGINES if isinstance(choice, TenvError) else [choice.engine]
    explanations = [explain(context, tool, directory) for tool in tools]

    if as_json:
        output.json(_as_json(context, directory, choice, explanations))
    else:
        _show(context, directory, choice, explanations)
    is_fault = isinstance(choice, TenvError) and not isinstance(choice, engine.UndecidedEngineError)
    click.get_current_context().exit(int(is_fault or any(each.errors for each in explanations)))


def _show(
    context: Context,
    directory: str,
    choice: engine.EngineChoice | TenvError | None,
    explanations: list[Explanation],
) -> None:
    sections = [_section(directory, each, choice) for each in explanations]
    if choice:
        sections.insert(0, _engine_section(context, directory, choice))
    if not sections:
        output.line("Nothing in this directory uses a tool. Ask about one, as in `tenv why tofu`.")
    if messages.shows(messages.DEBUG):
        looks = [(each["result"], each["name"], "dim") for each in _looked_at(context)]
        sections.append(("Looked at", looks))
    for index, (title, rows) in enumerate(sections):
        if index:
            output.line()
        output.line(title, "bold")
        for label, text, style in rows:
            short = text if label == "binary" else output.shortened(text, directory)
            output.line(f"  {label:<11} {short}", style)


def _engine_section(
    context: Context, directory: str, choice: engine.EngineChoice | TenvError
) -> tuple[str, list[_Row]]:
    if isinstance(choice, TenvError):
        title = "Engine: undecided"
        rows = [("because", choice.problem, "yellow"), ("next", choice.next_step, "")]
    else:
        title, rows = f"Engine: {choice.engine}", [("because", f"it is {choice.reason}", "")]
    with suppress(TenvError):
        binary = engine.unit_binary(context.world, directory, strict=False)
        program, source = units.own_tf_path(context.world) or binary or ("", "")
        if program and not (
            isinstance(choice, engine.EngineChoice) and program == choice.engine.name
        ):
            rows.append(("but", f"Terragrunt runs {program} instead, as {source} says", "yellow"))
    return title, rows


def _section(
    directory: str, found: Explanation, choice: engine.EngineChoice | TenvError | None
) -> tuple[str, list[_Row]]:
    decision, tool = found.decision, found.tool
    title = f"{tool}: no version can be chosen"
    rows: list[_Row] = []
    if decision:
        title = f"{tool} {decision.version or decision.wanted}"
        chosen = decision.reason
        if decision.version and not decision.needed and decision.origin:
            extreme = "lowest" if decision.request.wants_lowest else "highest"
            chosen = f"the {extreme} installed match for '{decision.wanted}' ({chosen})"
        rows.append(("because", chosen, ""))
        if decision.binary:
            rows.append(("binary", decision.binary, ""))
        else:
            rows.append(
                (
                    "missing",
                    f"not installed; {decision.not_installed(directory).next_step}",
                    "yellow",
                )
            )
    if _is_refused(tool, choice):
        rows.append(("refused", f"`{tool.name}` may only show its version or format here", "red"))
    for requirement in found.requirements:
        if requirement in found.conflicts:
            rows.append(("conflict", found.conflict_text(requirement), "red"))
        else:
            rows.append(("constraint", str(requirement), ""))
    for loser in found.losers:
        rows.append(
            ("passed over", f"{loser.request or '?'} from {loser.origin}: {loser.why}", "dim")
        )
    rows += [("note", notice, "yellow") for notice in found.notices]
    rows += [("error", str(error), "red") for error in found.errors]
    return title, rows


def _is_refused(tool: Tool, choice: engine.EngineChoice | TenvError | None) -> bool:
    return isinstance(choice, engine.EngineChoice) and choice.rules_out(tool)


def _looked_at(context: Context) -> list[dict[str, str]]:
    found = []
    for (what, subject), value in context.world.record.items():
        result = {
            seen.VARIABLE: "set" if value else "unset",
            seen.ABSENT: "absent",
            seen.FILE: "read",
            seen.LISTING: "listed",
            seen.KIND: "absent" if value == seen.MISSING else "present",
        }.get(what)
        if result and not subject.startswith("_TENV"):
            name = subject.partition(":")[2] if what == seen.LISTING else subject
            found.append({"name": name, "result": result})
    return found


def _as_json(
    context: Context,
    directory: str,
    choice: engine.EngineChoice | TenvError | None,
    explanations: list[Explanation],
) -> dict[str, object]:
    return {
        "directory": directory,
        "engine": selecting.engine_fields(choice)
        if isinstance(choice, engine.EngineChoice)
        else None,
        "engine_error": str(choice) if isinstance(choice, TenvError) else None,
        "tools": [
            _tool_fields(each) | {"refused": _is_refused(each.tool, choice)}
            for each in explanations
        ],
        "looked_at": _looked_at(context),
    }


def _tool_fields(found: Explanation) -> dict[str, object]:
    return reports.decision_fields(found.tool, found.decision) | {
        "constraints": [
            {"name": each.name, "constraint": str(each.constraint)}
            | {"conflict": each in found.conflicts}
            | reports.origin_fields(each.origin)
            for each in found.requirements
        ],
        "passed_over": [
            {"request": each.request, "reason": each.why} | reports.origin_fields(each.origin)
            for each in found.losers
        ],
        "notices": found.notices,
        "errors": [str(error) for error in found.errors],
    }
