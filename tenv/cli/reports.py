"""What is installed, and what would run here. Scripts parse these lines."""

from __future__ import annotations

from tenv import messages, settings
from tenv.cli import output
from tenv.errors import TenvError
from tenv.project import tree
from tenv.resolve import decision as sources
from tenv.resolve import engine, units, versions
from tenv.resolve.context import Context
from tenv.resolve.decision import Decision
from tenv.store import last_use
from tenv.tools import Tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenv.project.text import Origin
    from tenv.remote.config import Options


def origin_fields(origin: Origin | None) -> dict[str, object]:
    if origin and origin.is_file:
        return {"file": origin.name, "line": origin.line or 1, "variable": None}
    return {"file": None, "line": None, "variable": origin and origin.name}


def decision_fields(tool: Tool | None, decision: Decision | None) -> dict[str, object]:
    """The same keys whether or not there is a decision."""
    return {
        "tool": tool and tool.name,
        "version": decision and decision.version and str(decision.version),
        "installed": bool(decision and decision.binary),
        "binary": decision and decision.binary,
        "request": decision and decision.wanted,
        "source": decision and decision.source,
        "reason": decision and decision.reason,
        **origin_fields(decision.origin if decision else None),
    }


def here(context: Context) -> str:
    """The directory to decide for."""
    return units.owner_of(context.world, tree.current(context.world))


def list_installed(context: Context, tool: Tool, descending: bool, as_json: bool) -> None:
    store = context.store
    installed = store.versions(tool)
    default = set_by = None
    try:
        if pin := next(versions.defaults(context, tool), None):
            fitting = [] if pin.request().is_system else pin.request().filter(installed)
            default, set_by = max(fitting, default=None), pin.origin.name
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


def _decide_here(context: Context, tool: Tool) -> Decision:
    directory = here(context)
    decision = versions.resolve(context, tool, directory)
    for notice in decision.notices:
        messages.info(notice)
    if choice := engine.ruling_out(context, tool, directory):
        messages.info(f"`{tool.name}` is refused here, since {choice.engine} is {choice.reason}")
    return decision


def _report(context: Context, decision: Decision, as_json: bool, text: str) -> None:
    if not decision.binary:
        raise decision.not_installed(context.world.working_directory())
    if as_json:
        output.json(decision_fields(decision.tool, decision))
    else:
        output.raw(text)


def which(context: Context, tool: Tool, as_json: bool) -> None:
    decision = _decide_here(context, tool)
    _report(context, decision, as_json, decision.binary or "")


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
    decision = _decide_here(context, tool)
    # As in the Go tenv, Terragrunt's constraints count as naming a version; a module's do not.
    is_module = tool.is_engine and not (decision.origin and ".hcl" in decision.origin.name)
    is_unasked = decision.source == sources.NEWEST
    if not fallback and (is_unasked or (decision.source == sources.CONSTRAINTS and is_module)):
        raise TenvError(
            f"no variable, pin or default names a version of {tool} here",
            f"run `tenv {tool.command} use -w VERSION`, or leave out --no-fallback",
        )
    if install is None:
        is_wanted = not is_unasked and not engine.ruling_out(context, tool, decision.directory)
        install = is_wanted and settings.auto_install(world)
    force_remote = force_remote or settings.force_remote(world)
    if (force_remote or (install and not decision.binary)) and not decision.request.is_system:
        from tenv.cli import downloads

        downloads.look_remotely(context, decision, options, install=install)
    messages.debug(f"{tool} {decision.version}: {decision.reason}")
    version = decision.version or "system"
    _report(context, decision, as_json, f"{tool} {version} will be run from this directory.")
