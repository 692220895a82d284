"""`setup`, `update-path`, `doctor` and `version`."""

from __future__ import annotations

import os

import click

from tenv import __version__, messages
from tenv.cli import options
from tenv.cli.ui import output
from tenv.resolve.context import Context
from tenv.resolve.inputs import system
from tenv.store.layout import SHIM_NAMES
from tenv.tools import Tool, find_tool

VERSION_LINE = f"tenv version v{__version__}"


def advise_on_shims(context: Context, tool: Tool) -> None:
    """Say so where typing the tool's name would not reach its shim."""
    from tenv.shim import setup as shims

    world, path = context.world, context.shims.path(tool.name)
    first = next(iter(system.all_on_path(world, tool.name)), None)
    is_wanted = tool.is_companion or tool.name in context.shims.chosen(world)
    if not is_wanted or (first and system.is_shim(world, first)):
        return
    advice = shims.path_advice(context.shims)
    if not os.path.exists(path):
        rest = "" if shims.is_on_path(world, context.shims) else f", then {advice}"
        messages.info(f"there is no `{tool.name}` shim yet; run `tenv setup`{rest}")
    elif first:
        messages.info(f"{first} comes before tenv's shim on PATH; {advice}")
    else:
        messages.info(f"the shims are not on PATH; {advice}")


def _write_shims(context: Context, names: list[str], choice: str) -> str:
    """What a shim hides is told once, when that shim is new."""
    from tenv.maintenance import namesakes
    from tenv.shim import setup as shims

    new = [name for name in names if not os.path.exists(context.shims.path(name))]
    kind = shims.write(context.shims, names, choice)
    world = context.fresh().world
    if hidden := namesakes.hidden(world, context.shims, new):
        advice = namesakes.advice(world, context.shims, hidden)
        messages.warn(f"{namesakes.problem(hidden)}; {advice}")
    return kind


def _shim_names(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    names = []
    for name in " ".join(values).replace(",", " ").split() or values:
        tool = find_tool(name)
        if tool is None or tool.is_companion:
            raise click.BadParameter(f"{name!r} is not one of {', '.join(SHIM_NAMES)}.")
        names.append(name if name == "tf" else tool.name)
    return names


@click.command()
@click.option(
    "--only",
    multiple=True,
    metavar="NAMES",
    callback=_shim_names,
    help=f"Write only these, separated by commas: {', '.join(SHIM_NAMES)}.",
)
@click.option(
    "--all", "everything", is_flag=True, help="Write every shim, and forget an earlier --only."
)
@click.option(
    "--launcher",
    type=click.Choice(["auto", "native", "python"]),
    help="The kind of shim. The default is native, which is faster, if this tenv has it.",
)
def setup(only: list[str], everything: bool, launcher: str | None) -> None:
    """Write the shims into $TENV_ROOT/bin.

    A shim is a small program with a tool's name, such as tofu, that runs the right version. Run
    this again after you upgrade tenv with pip, pipx or uv. It remembers --only and --launcher.
    """
    from tenv.shim import setup as shims

    if only and everything:
        raise click.UsageError("--only and --all exclude each other.")
    context = options.context()
    names = only or (list(SHIM_NAMES) if everything else context.shims.chosen(context.world))
    choice = launcher or context.shims.settings(context.world).get("choice", "auto")
    kind = _write_shims(context, names, choice)
    written = names + shims.companion_names(context.fresh().world, context.shims)
    messages.info(f"wrote {', '.join(written)} to {context.shims.directory} ({kind} launcher)")
    if not only and len(names) < len(SHIM_NAMES):
        messages.info("the others were left out earlier; `tenv setup --all` adds them")
    if not shims.is_on_path(context.world, context.shims):
        messages.info(f"the shims are not on PATH; {shims.path_advice(context.shims)}")


@click.command("update-path")
def update_path() -> None:
    """Print PATH with the shims first.

    Under GitHub Actions, also add them to $GITHUB_PATH. Missing shims are written.
    """
    context = options.context()
    directory = context.shims.directory
    if not context.shims.settings(context.world):
        _write_shims(context, list(SHIM_NAMES), "auto")
        messages.info(f"wrote the shims to {directory}")
    if os.environ.get("GITHUB_ACTIONS") == "true" and os.environ.get("GITHUB_PATH"):
        with open(os.environ["GITHUB_PATH"], "ab") as stream:
            stream.write(os.fsencode(directory) + b"\n")
    rest = [entry for entry in os.get_exec_path() if entry != directory]
    output.raw(os.pathsep.join([directory, *rest]))


@click.command()
@options.as_json
def doctor(as_json: bool) -> None:
    """Check that tenv is set up properly, and say how to fix it."""
    from tenv.maintenance.doctor import examine

    findings = examine(options.context())
    if as_json:
        output.json(
            [
                {"check": f.check, "status": f.status, "message": f.message, "mend": f.next_step}
                for f in findings
            ]
        )
    else:
        said = {""}
        for finding in findings:
            style = {"ok": "green", "note": "yellow", "fault": "red"}[finding.status]
            # One line for PATH mends every program that comes first.
            next_step = "" if finding.next_step in said else f"; {finding.next_step}"
            if finding.check == "path":
                said.add(finding.next_step)
            output.line(f"{finding.status:<5}  {finding.message}{next_step}", style)
    click.get_current_context().exit(int(any(each.status == "fault" for each in findings)))


@click.command()
@options.as_json
def version(as_json: bool) -> None:
    """Show tenv's own version."""
    if as_json:
        output.json({"version": __version__})
    else:
        output.line(VERSION_LINE)
