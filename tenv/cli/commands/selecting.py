"""`use`, `constraint`, `reset` and `engine`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING

import click

from tenv import files, messages, settings
from tenv.cli import options, reports
from tenv.cli.commands import setup
from tenv.cli.ui import output
from tenv.errors import TenvError
from tenv.resolve import declarations
from tenv.resolve.context import Context
from tenv.resolve.root import Root
from tenv.resolve.tables import engines, versions
from tenv.tools import ENGINES, Tool, find_engine
from tenv.version import Constraint, nearest

if TYPE_CHECKING:
    from tenv.remote.config import Options


@click.command(params=list(options.DOWNLOAD))
@click.argument("request", shell_complete=options.installed_versions)
@click.option(
    "-w",
    "--working-dir",
    is_flag=True,
    help="Write a pin file in this directory, and leave your default alone.",
)
@options.install_switch
@options.force_remote
def use(request: str, working_dir: bool, install: bool | None, force_remote: bool) -> None:
    """Make a version your default, or pin it here."""
    context, tool = options.context(), options.tool()
    select(
        context,
        tool,
        request,
        options.download_options(),
        pin_here=working_dir,
        install=settings.auto_install(context.world) if install is None else install,
        force_remote=force_remote or settings.force_remote(context.world),
    )


def select(
    context: Context,
    tool: Tool,
    request: str,
    download: Options | None = None,
    *,
    pin_here: bool = False,
    install: bool = False,
    force_remote: bool = False,
) -> None:
    from tenv.project import editing

    directory = context.world.working_directory()
    choice = versions.choose(Root(context, directory), tool, request)
    demand = choice.demand
    needs_list = not demand.needed and (force_remote or not choice.binary)
    if (needs_list or (install and not choice.binary)) and not demand.request.is_system:
        from tenv.cli import downloads

        choice = downloads.look_remotely(context, demand, download, install=install)
    text = str(choice.version or "system")
    path = (
        os.path.join(directory, tool.pin_files[0]) if pin_here else context.store.default_file(tool)
    )
    os.makedirs(os.path.dirname(path), exist_ok=True)
    before = _declared_engines(context, directory)
    with _warning_of_turned_roots(context, directory) if pin_here else nullcontext():
        editing.write_pin(tool, path, text)
        messages.info(f"wrote {text} to {path}")
    after = _declared_engines(context.fresh(), directory)
    if before and before != after == [tool]:
        from tenv.fleet.states import KnownStates

        is_remote = KnownStates(context).unprotected({directory: None})
        caution = "; back up state first" if is_remote else ""
        messages.warn(f"this changes the directory's engine to {tool}{caution}")
    elif before != after and len(after) > 1:
        command = f"tenv engine {tool.name} -w"
        messages.warn(f"both engines are pinned here, so neither is refused; run `{command}`")
    if choice.version and not choice.binary:
        near = nearest(choice.version, context.store.versions(tool))
        hint = f" (the nearest installed is {near})" if near else ""
        command = f"tenv {tool.command} install {text}"
        messages.info(f"{tool} {text} is not installed{hint}; run `{command}`")
    _say_what_still_wins(context.fresh(), tool, directory, path)
    setup.advise_on_shims(context, tool)


def _declared_engines(context: Context, directory: str) -> list[Tool]:
    with suppress(TenvError):
        return [each.engine for each in declarations.nearest(Root(context, directory))]
    return []


@contextmanager
def _warning_of_turned_roots(context: Context, directory: str) -> Iterator[None]:
    """A pin or an `engine` key beats the lock, also in the roots below its directory."""
    before = _engines_of_locked_roots(context, directory)
    yield
    after = _engines_of_locked_roots(context, directory)
    for tool in ENGINES:
        names = [name for name, old in before.items() if old is not after.get(name, old) is tool]
        if names:
            messages.warn(
                f"this turns {messages.listed(names)} from {before[names[0]]}, which tenv.lock "
                f"has there, to {tool}; revert this edit, and then run "
                f"`tenv migrate PATH --to {tool.name}` for each root that should change engine"
            )


def _engines_of_locked_roots(context: Context, directory: str) -> dict[str, Tool]:
    from tenv.resolve.advice import locked_below

    here, found = Root(context.project_only(), directory), {}
    with suppress(TenvError):
        for root in (here, *locked_below(here)):
            with suppress(TenvError):
                if declarations.locked(root) and (choice := engines.declared(root)):
                    found[root.name_in_lock] = choice.engine
    return found


def _say_what_still_wins(context: Context, tool: Tool, directory: str, written: str) -> None:
    with suppress(TenvError):
        now = versions.demand_of(Root(context, directory), tool)
        if now.reason.origin and now.reason.origin.name != written:
            messages.info(f"in this directory {tool} {now.wanted} still runs ({now.reason})")


@click.command()
@click.argument("expression", required=False)
def constraint(expression: str | None) -> None:
    """Limit the versions that a range may choose.

    EXPRESSION is a constraint such as '< 1.6'. It holds for you in every directory, but an exact
    pin or a lock overrides it. Without EXPRESSION, the limit is removed.
    """
    context, tool = options.context(), options.tool()
    path = context.store.constraint_file(tool)
    if not expression:
        _remove(path, f"default constraint for {tool}")
        return
    if not (Constraint.parse(expression) and expression.isprintable()):
        raise TenvError(f"'{expression}' is not a constraint", "write one such as '>= 1.6, < 2.0'")
    _save(path, expression.strip())


@click.command()
def reset() -> None:
    """Remove your default version."""
    tool = options.tool()
    _remove(options.context().store.default_file(tool), f"default version of {tool}")


def _save(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    files.rewrite(path, f"{text}\n".encode())
    messages.info(f"wrote {text} to {path}")


def _remove(path: str, what: str) -> None:
    messages.info(f"removed your {what}" if files.remove(path) else f"there is no {what}")


def engine_fields(choice: declarations.EngineChoice) -> dict[str, object]:
    return {
        "engine": choice.engine.name,
        "declared": choice.is_declared,
        "basis": choice.basis,
        "reason": str(choice.reason),
        **reports.origin_fields(choice.reason.origin),
    }


@click.command()
@click.argument(
    "name",
    required=False,
    type=click.Choice([name for each in ENGINES for name in each.commands], case_sensitive=False),
    metavar="[tofu|terraform]",
)
@click.option(
    "-w",
    "--working-dir",
    is_flag=True,
    help="Write the engine to this directory's tenv.toml, and leave your default alone.",
)
@options.as_json
def engine(name: str | None, working_dir: bool, as_json: bool) -> None:
    """Show this directory's engine, or set your default one."""
    context = options.context()
    chosen = find_engine(name or "")
    if chosen is None and working_dir:
        raise click.UsageError("-w needs an engine: tofu or terraform.")
    if chosen is None:
        choice = engines.decide(reports.here(context))
        if as_json:
            output.json(engine_fields(choice))
        else:
            output.line(f"{choice.engine.name} ({choice.engine}, {choice.reason})")
        return

    directory = context.world.working_directory()
    if working_dir:
        from tenv.project import editing, tree

        if not tree.project_directories(context.world, directory):
            raise TenvError(f"{directory} is not a project", "leave out -w to set your default")
        with _warning_of_turned_roots(context, directory):
            messages.info(f"declared {chosen} in {editing.write_engine(directory, chosen)}")
    else:
        _save(context.store.engine_file, chosen.name)
    with suppress(TenvError):
        if (choice := engines.decide(Root(context.fresh(), directory))).engine is not chosen:
            messages.info(f"in this directory {choice.engine} still runs ({choice.reason})")
