"""`outdated`, `upgrade` and `migrate`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tenv import messages
from tenv.cli import options
from tenv.cli.commands import repository
from tenv.cli.commands.planned import planning
from tenv.cli.ui import output
from tenv.errors import TenvError
from tenv.request import Request
from tenv.resolve.context import Context
from tenv.resolve.inputs import configured
from tenv.tools import OPENTOFU, TERRAFORM, Tool, find_engine

if TYPE_CHECKING:
    from tenv.fleet.planning.inventory import Inventory
    from tenv.fleet.planning.step import Step
    from tenv.fleet.project import Project
    from tenv.fleet.states import KnownStates

_DIRECTORY = click.Path(exists=True, file_okay=False)

_constraints = click.option(
    "--constraints", is_flag=True, help="Also rewrite the version constraints that are in the way."
)
_ci = click.option("--ci", is_flag=True, help="Also rewrite the versions that CI files name.")
_plan = click.option(
    "--plan", is_flag=True, help="Plan with the new version; move only roots with no changes."
)
_remote = click.option(
    "--remote", is_flag=True, help="Read remote state too, and name what is on another version."
)


@click.command(params=list(options.ANY_TOOL))
@repository.path_argument
@options.as_json
def outdated(path: str, as_json: bool) -> None:
    """Show the roots for which there is a newer version."""
    from tenv.cli.commands.planned.outdated_report import report

    output.fold_messages()
    report(options.context(), repository.typed_directory(path), as_json=as_json)


@click.command(params=list(options.ANY_TOOL))
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=_DIRECTORY)
@click.option(
    "--to",
    "target",
    metavar="[TOOL@]REQUEST",
    help="Move to this version or range, instead of the newest.",
)
@click.option("--patch", is_flag=True, help="Stay within each root's minor version.")
@click.option("--minor", is_flag=True, help="Move each root by one minor version, and no further.")
@click.option(
    "--fix", is_flag=True, help="Move only the roots that [allow] rules out, by the smallest step."
)
@_constraints
@_ci
@_plan
@_remote
@options.dry_run
@options.as_json
def upgrade(
    paths: tuple[str, ...],
    target: str | None,
    *,
    patch: bool,
    minor: bool,
    fix: bool,
    constraints: bool,
    ci: bool,
    plan: bool,
    remote: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Move roots to newer versions, within their constraints.

    It moves the roots at and below each PATH, by default the current directory. It rewrites
    their pins, tenv.lock and atlantis.yaml. If one file cannot be written, none is changed.
    """
    from tenv.cli.commands.planned.upgrade_report import carry_out
    from tenv.fleet.planning.goals.upgrade import Upgrade
    from tenv.fleet.planning.reach import Options

    if patch and minor:
        raise click.UsageError("give only one of --patch and --minor")
    context = options.context()
    output.fold_messages()
    tool, request = _upgrade_target(target)
    project, directories = _project_of(context, paths or (".",))
    with planning.planner_of(context, project, directories if remote else ()) as planner:
        wanted = Options(request, patch, fix, constraints, minor)
        change = Upgrade(planner, directories, tool, wanted).plan()
        done = carry_out(change, planner, plan=plan, ci=ci, dry_run=dry_run, as_json=as_json)
    if not (change.steps or change.confirmed):
        nothing = "no root moves" if ci else "there is nothing to upgrade"
        messages.info("no root breaks [allow]" if fix else nothing)
    elif not dry_run and _is_any_missing(context, done):
        messages.info("run `tenv sync` to install what is new")
    click.get_current_context().exit(int(done != change.steps))


@click.command(params=list(options.ANY_TOOL))
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=_DIRECTORY)
@click.option(
    "--to",
    "target",
    required=True,
    metavar="ENGINE[@REQUEST]",
    help="The engine to move to: tofu or terraform. Add a version to choose it, as in tofu@1.9.1.",
)
@_constraints
@_ci
@_plan
@_remote
@options.dry_run
@options.as_json
def migrate(
    paths: tuple[str, ...],
    target: str,
    *,
    constraints: bool,
    ci: bool,
    plan: bool,
    remote: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Move roots to the other engine.

    It moves the roots at and below each PATH, by default to the newest version that they allow.
    Their providers keep their versions. It warns of what is known to break, and never touches
    state.
    """
    from tenv.cli.commands.planned.upgrade_report import carry_out
    from tenv.fleet.planning.goals.migrate import Migrate
    from tenv.fleet.planning.reach import Options

    context = options.context()
    output.fold_messages()
    name, at, _ = target.partition("@")
    engine = find_engine(name)
    if engine is None:
        raise TenvError(f"--to: '{name}' is no engine", "write tofu or terraform, as in tofu@1.9.1")
    wanted = Options(_upgrade_target(target)[1] if at else None, constraints=constraints)
    project, directories = _project_of(context, paths)
    with planning.planner_of(context, project, directories if remote else ()) as planner:
        change = Migrate(planner, directories, engine, wanted).plan()
        done = carry_out(change, planner, plan=plan, ci=ci, dry_run=dry_run, as_json=as_json)
    if not change.steps:
        messages.info(f"those roots use {engine} already")
    elif done:
        _warn_of_readers(context, planner.inventory, done)
        if not dry_run:
            _say_what_is_left(context, planner.states, engine, done)
    click.get_current_context().exit(int(done != change.steps))


def _project_of(context: Context, paths: tuple[str, ...]) -> tuple[Project, list[str]]:
    from tenv.fleet.project import Project

    project = Project(context.project_only(), repository.typed_directory(paths[0]))
    directories = [project.known_as(repository.typed_directory(path)) for path in paths]
    repository.mention_separate_locks(project, directories)
    return project, directories


def _is_any_missing(context: Context, steps: list[Step]) -> bool:
    store = context.fresh().store  # `--plan` may have installed it
    return any(step.version not in store.versions(step.tool) for step in steps)


def _upgrade_target(text: str | None) -> tuple[Tool | None, Request | None]:
    if text is None:
        return None, None
    try:
        tool, request = options.tool_and_request(text) if "@" in text else (None, Request(text))
    except TenvError as error:
        raise TenvError(f"--to: {error.problem}", error.next_step) from None
    if request.is_system:
        raise TenvError("--to cannot be `system`", "write it in the pin instead")
    return tool, request


def _warn_of_readers(context: Context, inventory: Inventory, steps: list[Step]) -> None:
    """OpenTofu reads Terraform's state, but the reverse is not promised."""
    from tenv.fleet import state_readers

    engines = {each: each.tool for each in inventory.everyone if each.is_root}
    engines |= {step.start: step.tool for step in steps}
    moved = {step.start for step in steps}
    readers = [each for each, tool in engines.items() if tool is TERRAFORM]
    owners = [each for each, tool in engines.items() if tool is OPENTOFU]
    for reader, owner, origin in state_readers.among(context, readers, owners):
        if reader in moved or owner in moved:
            messages.warn(
                f"{reader.root} is on Terraform and reads the state of {owner.root} ({origin}); "
                "Terraform may not read what OpenTofu writes, so migrate the reader first"
            )


def _say_what_is_left(
    context: Context, known: KnownStates, engine: Tool, steps: list[Step]
) -> None:
    name = engine.name
    running = {step.start.directory: step.start.running for step in steps}
    states, is_remote = known.of(running).values(), bool(known.unprotected(running))
    first = "run `tenv sync`, and then" if _is_any_missing(context, steps) else "now,"
    left = [
        *["back up the state's object in the backend"] * is_remote,
        f"{name} init -reconfigure" + ", with your usual -backend-config" * is_remote,
        f"{name} plan, which should show no changes",
        f"{name} apply, after which the state counts as {engine}'s",
    ]
    messages.info(f"no state was touched; {first} in each root that moved:")
    for number, line in enumerate(left, 1):
        messages.info(f"  {number}. {line}")
    if is_remote or any(each.readings[1:] for each in states):
        messages.info("with workspaces, init in one that has state, and plan and apply in each")
    if any(configured.runs_terragrunt(context.world, step.start.directory) for step in steps):
        messages.info(f"in a Terragrunt unit, write `terragrunt` for `{name}`")
