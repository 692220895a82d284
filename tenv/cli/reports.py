"""What is installed, and what would run here. Scripts parse these lines."""

from __future__ import annotations

from tenv import messages, settings
from tenv.cli.ui import output
from tenv.errors import TenvError
from tenv.project import tree
from tenv.resolve import limiting, requests
from tenv.resolve.ask import ask
from tenv.resolve.context import Context
from tenv.resolve.demand import Choice, Demand
from tenv.resolve.inputs import directories
from tenv.resolve.question import Answer, Question
from tenv.resolve.reasons import RanBefore
from tenv.resolve.root import Root
from tenv.resolve.tables import versions
from tenv.store import last_use
from tenv.tools import Tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenv.formats.text import Origin
    from tenv.remote.config import Options


def origin_fields(origin: Origin | None) -> dict[str, object]:
    if origin and origin.is_file:
        return {"file": origin.name, "line": origin.line or 1, "variable": None}
    return {"file": None, "line": None, "variable": origin and origin.name}


def choice_fields(tool: Tool | None, choice: Choice | None) -> dict[str, object]:
    """The same keys whether or not there is a choice."""
    demand = choice.demand if choice else None
    return {
        "tool": tool and tool.name,
        "version": choice and choice.version and str(choice.version),
        "installed": bool(choice and choice.binary),
        "binary": choice and choice.binary,
        "request": demand and demand.wanted,
        "source": demand and demand.reason.source,
        "basis": demand and demand.basis,
        "reason": demand and str(demand.reason),
        **origin_fields(demand.reason.origin if demand else None),
    }


def here(context: Context) -> Root:
    """The directory to decide for."""
    return Root(context, directories.owner_of(context.world, tree.current(context.world)))


def list_installed(context: Context, tool: Tool, descending: bool, as_json: bool) -> None:
    store = context.store
    installed = store.versions(tool)
    for version in set(store.entries(tool)).difference(installed):
        for warning in store.unreadable(tool, version):
            messages.warn(warning)
    default = set_by = None
    try:
        if pin := next(requests.defaults(context, tool), None):
            default, set_by = limiting.version_of_default(context, tool, pin), pin.origin.name
    except TenvError as error:
        messages.warn(str(error))
    rows = [
        (v, last_use.read(store.binary(tool, v))) for v in sorted(installed, reverse=descending)
    ]
    if as_json:
        output.json(
            [
                {"version": str(v), "binary": store.binary(tool, v)}
                | {"default": v == default, "last_used": day}
                for v, day in rows
            ]
        )
        return
    for version, day in rows:
        use = f"used {day}" if day else "never used"
        if version == default:
            output.line(f"* {version} ({use}, set by {set_by})")
        else:
            output.line(f"  {version} ({use})")
    if not rows:
        messages.info(f"no {tool} is installed; run `tenv {tool.command} install`")


def _answer_here(context: Context, tool: Tool) -> Answer:
    answer = ask(Question(context, tool))
    for notice in answer.notices:
        messages.info(notice)
    for warning in answer.warnings:
        messages.warn(warning)
    return answer


def _allowed(answer: Answer) -> Choice:
    if answer.refusal:
        raise answer.refusal
    assert answer.choice
    return answer.choice


def which(context: Context, tool: Tool, as_json: bool) -> None:
    choice = _allowed(_answer_here(context, tool))
    if as_json:
        output.json(choice_fields(choice.demand.tool, choice))
    else:
        output.raw(str(choice.binary))


def detect(
    context: Context,
    tool: Tool,
    as_json: bool,
    *,
    options: Options | None = None,
    install: bool | None = None,
    force_remote: bool = False,
    fallback: bool = True,
) -> None:
    world = context.world
    answer = _answer_here(context, tool)
    choice = answer.choice if answer.choice and answer.is_only_missing else _allowed(answer)
    demand, tool = choice.demand, choice.demand.tool
    if not fallback and not _names_a_version(demand):
        raise TenvError(
            f"no variable, pin or default names a version of {tool} here",
            f"run `tenv {tool.command} use -w VERSION`, or leave out --no-fallback",
        )
    if install is None:
        install = answer.may_install and settings.auto_install(world)
    elif install:  # what is asked for, and not what stands in for it
        assert answer.root
        choice = versions.choose(answer.root, tool)
        demand = choice.demand
    force_remote = force_remote or settings.force_remote(world)
    if (force_remote or (install and not choice.binary)) and not demand.request.is_system:
        from tenv.cli import downloads

        choice = downloads.look_remotely(context, demand, options, install=install)
    if not choice.binary:
        raise choice.demand.not_installed(world.working_directory())
    messages.debug(f"{tool} {choice.version}: {demand.reason}")
    if as_json:
        output.json(choice_fields(tool, choice))
    else:
        output.raw(f"{tool} {choice.version or 'system'} will be run from this directory.")


def _names_a_version(demand: Demand) -> bool:
    """As in the Go tenv, Terragrunt's constraints count as naming one; a module's do not."""
    if isinstance(demand.reason, RanBefore) and demand.otherwise:  # nor does the state
        return _names_a_version(demand.otherwise)
    if demand.reason.is_open and demand.tool.is_engine:
        return any(
            each.name == "terraform_version_constraint" for each in demand.limits.constraints
        )
    return not demand.reason.is_unasked
