"""`outdated`, `upgrade` and `migrate`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tenv import messages
from tenv.cli import options
from tenv.cli.commands import planning, repository
from tenv.cli.ui import output
from tenv.errors import TenvError
from tenv.project import tree
from tenv.request import Request
from tenv.resolve.context import Context
from tenv.resolve.inputs import configured
from tenv.resolve.reasons import Borrowed
from tenv.resolve.root import Root
from tenv.tools import OPENTOFU, TERRAFORM, Tool, find_engine

if TYPE_CHECKING:
    from tenv.fleet.planning.goals.outdated import Row
    from tenv.fleet.planning.inventory import Inventory
    from tenv.fleet.planning.step import Step
    from tenv.fleet.project import Project
    from tenv.resolve.demand import Choice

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
    from tenv.fleet.planning.goals.outdated import Outdated

    context = options.context()
    output.fold_messages()
    project = repository.project_at(context.project_only(), path)
    running = _running_below(context, project, project.known_as(repository.typed_directory(path)))
    with planning.planner_of(context, project) as planner:
        found = Outdated(planner, running).plan()
    if as_json:
        output.json([row.fields() for row in found])
    elif behind := [row for row in found if row.is_outdated]:
        _show_outdated(behind)
    else:
        messages.info("nothing is outdated")


def _running_below(context: Context, project: Project, start: str) -> list[Choice]:
    from tenv.fleet.survey import companion_uses, roots_at, survey

    context = context.fresh()  # so that what it remembers of a fleet's files is freed
    roots = roots_at(context, (root for root in project.roots if tree.is_within(root, start)))
    uses = survey(roots) + companion_uses(Root(context, project.top), roots)
    for error in dict.fromkeys(str(use.error) for use in uses if use.error):
        messages.warn(error)
    running = []
    for choice in (use.choice for use in uses if use.choice and not use.runs_system):
        if is_borrowed := isinstance(choice.demand.reason, Borrowed):
            root, tool = project.name_of(choice.demand.directory), choice.demand.tool
            messages.warn(f"{root} has no entry for {tool} in tenv.lock; run `tenv lock`")
        running.append(choice.replace(version=None) if is_borrowed else choice)
    return running


def _show_outdated(rows: list[Row]) -> None:
    header = ["ROOT", "TOOL", "CURRENT", "PATCH", "ALLOWED", "NEWEST", "RELEASE NOTES"]
    columns = ["path", "tool", "current", "newest_patch", "newest_allowed", "newest"]
    cells = [
        [str(row.fields()[name] or "-") for name in [*columns, "release_notes"]] for row in rows
    ]
    if output.terminal_width() is None:
        output.table(cells, header=header)
    else:  # where a link is of use only if it is not broken
        output.table([each[:-1] for each in cells], header=header[:-1])
        output.line()
        output.line("Release notes:")
        for link in sorted({row.release_notes for row in rows if row.release_notes}):
            output.line(f"  {link}")
    held = {row.held_back.message: None for row in rows if row.held_back}
    for message in held:
        messages.info(message)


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
    from tenv.cli.commands.upgrade_report import carry_out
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
    elif done and not dry_run:
        messages.info("run `tenv sync` and `tenv check`")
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
    from tenv.cli.commands.upgrade_report import carry_out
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
            _say_what_is_left(context, engine, done)
    click.get_current_context().exit(int(done != change.steps))


def _project_of(context: Context, paths: tuple[str, ...]) -> tuple[Project, list[str]]:
    project = repository.project_at(context.project_only(), paths[0])
    directories = [project.known_as(repository.typed_directory(path)) for path in paths]
    return project, directories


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


def _say_what_is_left(context: Context, engine: Tool, steps: list[Step]) -> None:
    name = engine.name
    for line in (
        "no state was touched; run `tenv sync`, and then in each root that moved:",
        "  1. back up the state: copy its file, or its object in the backend",
        f"  2. {name} init -reconfigure, with any -backend-config that you usually give",
        f"  3. {name} plan, which should show no changes",
        f"  4. {name} apply, after which the state is {engine}'s",
    ):
        messages.info(line)
    messages.info("with workspaces, select one that has state for step 2; do 3 and 4 in each")
    if any(configured.runs_terragrunt(context.world, step.start.directory) for step in steps):
        messages.info(f"in a Terragrunt unit, write `terragrunt` for `{name}`")
