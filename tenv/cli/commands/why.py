"""`tenv why`."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass

import click

from tenv import messages
from tenv import world as seen
from tenv.cli import options, reports
from tenv.cli.commands import selecting
from tenv.cli.ui import output
from tenv.errors import TenvError
from tenv.resolve import declarations, usage
from tenv.resolve.ask import ask
from tenv.resolve.context import Context
from tenv.resolve.declarations import EngineChoice, UndecidedEngineError
from tenv.resolve.explanation import Explanation
from tenv.resolve.guards.wrong_engine import WrongEngineError
from tenv.resolve.inputs import system, units
from tenv.resolve.question import Answer, Question
from tenv.resolve.root import Root
from tenv.resolve.tables import engines
from tenv.short_paths import shortened
from tenv.tools import ENGINES, TERRAGRUNT, TOOLS, Tool, find_tool

_Row = tuple[str, str, str]  # a label, its text and a style
_Engine = EngineChoice | TenvError | None


@dataclass(frozen=True)
class _Report:
    """One tool's answer, as `why` shows it."""

    tool: Tool
    answer: Answer
    on_apply: Answer | None  # where no command line was given
    shadow: str  # a warning, where typing the tool's name would not reach its shim

    @property
    def explanation(self) -> Explanation:
        return self.answer.explanation or Explanation()

    @property
    def is_refused(self) -> bool:
        return self.answer.is_refused_by_guard or isinstance(self.answer.refusal, WrongEngineError)

    @property
    def errors(self) -> list[str]:
        refusal = self.answer.refusal
        is_expected = self.answer.is_only_missing or isinstance(refusal, WrongEngineError)
        found = [self.explanation.error] if is_expected else [refusal, self.explanation.error]
        return list(dict.fromkeys(str(error) for error in found if error))

    @property
    def notices(self) -> list[str]:
        found = (*self.answer.notices, *self.explanation.notices)
        return [each for each in dict.fromkeys(found) if each not in self.answer.warnings]

    @property
    def warnings(self) -> list[str]:
        return [each for each in (*self.answer.warnings, self.shadow) if each]

    @property
    def before_writing(self) -> list[str]:
        """What a command that writes state would be told besides."""
        if self.on_apply is None or self.answer.refusal:
            return []
        found = [w for w in self.on_apply.warnings if w not in (*self.warnings, *self.notices)]
        if self.on_apply.refusal:
            found.append(str(self.on_apply.refusal))
        return found


@click.command()
@click.argument(
    "name",
    required=False,
    metavar="[TOOL]",
    type=click.Choice([name for tool in TOOLS for name in tool.commands]),
)
@click.argument("arguments", nargs=-1, metavar="[-- ARGS...]")
@options.as_json
def why(name: str | None, arguments: tuple[str, ...], as_json: bool) -> None:
    """Explain which versions run in this directory, and why.

    With ARGS, explain what that exact command would do, as in `tenv why tofu -- apply`. Nothing is
    run. With -v, also list each file and variable that was looked at.
    """
    context = options.context(arguments)
    root = reports.here(context)
    named = find_tool(name or "")
    found = []
    if named:
        # With a command line, `tf` is the shim of that name, which runs either engine.
        found.append(_report(context, named, as_tf=name == "tf" and bool(arguments)))
        root = found[0].answer.root or root
        if named is TERRAGRUNT and not found[0].answer.refusal:
            found += _passed_on(root, found[0].answer)
    choice = _engine_of(root, named)
    if not named:
        tools = usage.orchestrators_of(root)
        with suppress(TenvError):  # a faulty tenv.toml shows under the other tools
            tools += usage.companions_of(root)
        if isinstance(choice, EngineChoice):
            found.append(_report(context, choice.engine, as_tf=True))
        elif choice:
            tools[:0] = ENGINES
        found += [_report(context, tool) for tool in tools]

    if as_json:
        output.json(_as_json(root, choice, found))
    else:
        _show(root, choice, found)
    is_fault = isinstance(choice, TenvError) and not isinstance(choice, UndecidedEngineError)
    would_fail = any(each.errors or (arguments and each.answer.refusal) for each in found)
    click.get_current_context().exit(int(is_fault or would_fail))


def _report(context: Context, tool: Tool, *, as_tf: bool = False) -> _Report:
    answer = ask(_question(context, None if as_tf else tool))
    on_apply = None
    if tool.is_engine and not context.world.arguments:
        on_apply = ask(Question(context.fresh(["apply"]), tool, has_command=True))
    return _Report(answer.tool or tool, answer, on_apply, _shadow(context.fresh(), tool))


def _question(context: Context, tool: Tool | None) -> Question:
    return Question(
        context, tool, has_command=bool(context.world.arguments), wants_explanation=True
    )


def _passed_on(unit: Root, of_terragrunt: Answer) -> list[_Report]:
    """The engine's call that a command for one unit leads to."""
    from tenv.resolve.terragrunt import own_call
    from tenv.shim.terragrunt import variables

    context, world = unit.context, unit.world
    start = own_call.engine_command_at(world, unit.directory)
    if start is None or own_call.tf_path_flag(world) or units.own_tf_path(world):
        return []
    if not world.is_file(context.shims.dispatcher):
        return []
    version = of_terragrunt.choice.version if of_terragrunt.choice else None
    below = seen.World({**world.environ, **variables(context, version)}, world.arguments[start:])
    question = _question(Context(below, context.store.root, context.shims), None)
    answer = ask(question.replace(directory=unit.directory, is_dispatched=True))
    return [_Report(answer.tool, answer, None, "")] if answer.tool else []


def _shadow(context: Context, tool: Tool) -> str:
    world = context.world
    first = next(iter(system.all_on_path(world, tool.name)), None)
    has_shim = world.is_file(context.shims.path(tool.name))
    if not first or not has_shim or system.is_shim(world, first):
        return ""
    return (
        f"typing `{tool.name}` runs {first}, which comes before tenv's shim on PATH; "
        "see `tenv doctor`"
    )


def _engine_of(root: Root, named: Tool | None) -> _Engine:
    try:
        is_relevant = named in (None, TERRAGRUNT) and usage.needs_engine(root)
        if is_relevant or (named and named.is_engine):
            return engines.decide(root)
    except TenvError as error:
        return error
    return None


def _show(root: Root, choice: _Engine, found: list[_Report]) -> None:
    sections = [_section(each) for each in found]
    if choice:
        sections.insert(0, _engine_section(root, choice))
    if not sections:
        output.line("Nothing in this directory uses a tool. Ask about one, as in `tenv why tofu`.")
    if messages.shows(messages.DEBUG):
        looks = [(each["result"], each["name"], "dim") for each in _looked_at(root.context)]
        sections.append(("Looked at", looks))
    for index, (title, rows) in enumerate(sections):
        if index:
            output.line()
        output.line(title, "bold")
        for label, text, style in rows:
            short = text if label == "binary" else shortened(text, root.directory)
            output.line(f"  {label:<11} {short}", style)


def _engine_section(root: Root, choice: EngineChoice | TenvError) -> tuple[str, list[_Row]]:
    if isinstance(choice, TenvError):
        title = "Engine: undecided"
        rows = [("because", choice.problem, "yellow"), ("next", choice.next_step, "")]
    else:
        title = f"Engine: {choice.engine}"
        rows = [("because", f"it is {choice.reason}", ""), ("basis", choice.basis, "")]
    with suppress(TenvError):
        binary = declarations.unit_binary(root, strict=False)
        program, source = units.own_tf_path(root.world) or binary or ("", "")
        if program and not (isinstance(choice, EngineChoice) and program == choice.engine.name):
            program = root.shown(program)
            rows.append(("but", f"Terragrunt runs {program} instead, as {source} says", "yellow"))
    return title, rows


def _section(report: _Report) -> tuple[str, list[_Row]]:
    tool, answer, explanation = report.tool, report.answer, report.explanation
    title = f"{tool}: no version can be chosen"
    rows: list[_Row] = []
    chosen = ""
    if choice := answer.choice:
        demand = choice.demand
        title = f"{tool} {choice.version or ('system' if choice.binary else demand.wanted)}"
        chosen = f"{title} ({demand.reason})"
        because = str(demand.reason)
        if choice.version and not demand.needed and demand.reason.origin:
            best = "lowest" if demand.request.wants_lowest else "highest"
            best = "nearest" if demand.near else best
            because = f"the {best} installed match for '{demand.wanted}' ({because})"
        rows += [("because", because, ""), ("basis", demand.basis, "")]
        if choice.binary:
            rows.append(("binary", choice.binary, ""))
        else:
            next_step = demand.not_installed(demand.directory).next_step
            rows.append(("missing", f"not installed; {next_step}", "yellow"))
    if isinstance(answer.refusal, WrongEngineError) and report.on_apply:
        rows.append(("refused", f"`{tool.name}` may only show its version or format here", "red"))
    elif report.is_refused:
        rows.append(("refused", str(answer.refusal), "red"))
    for requirement in explanation.requirements:
        if requirement in explanation.conflicts:
            rows.append(("conflict", f"{chosen} conflicts with {requirement}", "red"))
        else:
            rows.append(("constraint", str(requirement), ""))
    for loser in explanation.losers:
        text = f"{loser.request or '?'} from {loser.origin}: {loser.why}"
        rows.append(("passed over", text, "dim"))
    rows += [("note", notice, "yellow") for notice in report.notices]
    rows += [("warning", warning, "yellow") for warning in report.warnings]
    rows += [("on apply", text, "yellow") for text in report.before_writing]
    refused = str(answer.refusal) if report.is_refused else None
    rows += [("error", error, "red") for error in report.errors if error != refused]
    return title, rows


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
    asked = [*context.world.record, *context.world.record_of_call]
    paths = {subject.partition("=")[2] for what, subject in asked if what == seen.FILE_CONTAINS}
    for path in sorted(paths - {each["name"] for each in found}):
        found.append({"name": path, "result": "read" if os.path.isfile(path) else "absent"})
    return found


def _as_json(root: Root, choice: _Engine, found: list[_Report]) -> dict[str, object]:
    return {
        "directory": root.directory,
        "engine": selecting.engine_fields(choice) if isinstance(choice, EngineChoice) else None,
        "engine_error": str(choice) if isinstance(choice, TenvError) else None,
        "tools": [_tool_fields(each) for each in found],
        "looked_at": _looked_at(root.context),
    }


def _tool_fields(report: _Report) -> dict[str, object]:
    answer, explanation = report.answer, report.explanation
    return reports.choice_fields(report.tool, answer.choice) | {
        "constraints": [
            {"name": each.name, "constraint": str(each.constraint)}
            | {"conflict": each in explanation.conflicts}
            | reports.origin_fields(each.origin)
            for each in explanation.requirements
        ],
        "passed_over": [
            {"request": each.request, "reason": each.why} | reports.origin_fields(each.origin)
            for each in explanation.losers
        ],
        "notices": report.notices,
        "warnings": report.warnings,
        "on_apply": report.before_writing,
        "errors": report.errors,
        "refused": report.is_refused,
        "refusal": answer.refusal and str(answer.refusal),
    }
