"""The tree of commands."""

from __future__ import annotations

import difflib
import sys

import click
from click.shell_completion import CompletionItem

from tenv import __version__
from tenv.cli import options
from tenv.cli.commands import (
    check,
    completion,
    installing,
    removing,
    repository,
    running,
    selecting,
    self_update,
    setup,
    state,
    store,
    why,
)
from tenv.cli.commands.planned import lock, upgrading
from tenv.cli.ui import menus
from tenv.tools import COMPANIONS, TOOLS, Tool, find_tool

_TOOL_COMMANDS = (
    installing.install, selecting.use, running.list_installed, installing.list_remote,
    running.detect, running.which, running.exec_once, installing.link, removing.uninstall,
    selecting.constraint, selecting.reset,
)  # fmt: skip


class Group(click.Group):
    """Keeps its commands in order, knows the tools' aliases, and suggests for a typo."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        hidden = [name for name, command in self.commands.items() if command.hidden]
        offered = [CompletionItem(name) for name in hidden if name.startswith(incomplete)]
        return super().shell_complete(ctx, incomplete) + offered

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        tool = find_tool(cmd_name)
        return self.commands.get(tool.command if tool else cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if not (self.get_command(ctx, name) or ctx.resilient_parsing or name.startswith("-")):
            aliases = [n for tool in TOOLS if tool.command in self.commands for n in tool.commands]
            near = difflib.get_close_matches(name, [*self.commands, *aliases], n=1)
            if not ctx.parent and name in (command.name for command in _TOOL_COMMANDS):
                near = [f"tenv TOOL {name}"]
            ctx.fail(f"No such command {name!r}." + (f" Did you mean '{near[0]}'?" if near else ""))
        return super().resolve_command(ctx, args)


class _TopGroup(Group):
    """Its help lists the commands under the headings of `_SECTIONS`."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(len(name) for name, command in self.commands.items() if not command.hidden)
        for heading, commands in _SECTIONS.items():
            rows = [
                (f"{command.name:{width}}", command.get_short_help_str(formatter.width))
                for command in commands
                if not command.hidden
            ]
            with formatter.section(heading):
                formatter.write_dl(rows)


def _without_command(tool: Tool | None) -> None:
    current = click.get_current_context()
    if current.invoked_subcommand is not None:
        return
    if menus.is_possible():
        from tenv.cli import main_menu

        main_menu.show(options.context(), tool)
    else:
        click.echo(current.get_help())


def _tool_group(tool: Tool) -> Group:
    aliases = tool.commands[1:]
    return Group(
        tool.command,
        _TOOL_COMMANDS,
        help=f"Manage {tool}." + "".join(f" Also `tenv {alias}`." for alias in aliases),
        short_help=f"Manage {tool}" + "".join(f" (also: {alias})" for alias in aliases) + ".",
        hidden=tool.is_companion,  # one line of the help names them all
        params=list(options.GLOBAL),
        callback=lambda: _without_command(tool),
        invoke_without_command=True,
    )


_SELF = Group(
    "self",
    self_update.COMMANDS,
    help="Update or uninstall tenv itself.",
    params=list(options.GLOBAL),
)


@click.command("help")
@click.argument("words", nargs=-1, metavar="[COMMAND]...")
def show_help(words: tuple[str, ...]) -> None:
    """Show a command's help."""
    current = click.get_current_context().find_root()
    for word in words:
        if not isinstance(current.command, Group):
            break
        _, command, _ = current.command.resolve_command(current, [word])
        assert command
        current = click.Context(command, parent=current, info_name=word)
    click.echo(current.get_help())


_SECTIONS: dict[str, tuple[click.Command, ...]] = {
    "Every day": (repository.sync, why.why, lock.lock, check.check),
    "Upgrading": (upgrading.outdated, upgrading.upgrade, upgrading.migrate),
    "More for a project": (repository.scan, state.state, selecting.engine, installing.install_here),
    "One tool, as in `tenv tofu install 1.9`": tuple(map(_tool_group, TOOLS)),
    "Installed versions": (store.verify, removing.prune, store.mirror),
    "tenv itself": (
        setup.doctor, setup.setup, setup.update_path, completion.completion,
        _SELF, setup.version, show_help,
    ),
}  # fmt: skip
_TOP_COMMANDS = [command for commands in _SECTIONS.values() for command in commands]


@click.group(
    "tenv",
    cls=_TopGroup,
    commands=_TOP_COMMANDS,
    params=list(options.GLOBAL),
    invoke_without_command=True,
    epilog=f"tenv also manages {', '.join(tool.command for tool in COMPANIONS)}. "
    f"See `tenv {COMPANIONS[0].command} --help`.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message=setup.VERSION_LINE)
def tenv() -> None:
    """A version manager for OpenTofu, Terraform, Terragrunt, Terramate and Atmos.

    To adopt a repository, run `tenv lock` and then `tenv sync`. Then type tofu, terraform or
    terragrunt as always.

    A root is a directory in which you run plan and apply. A pin is a file that names a version,
    such as .terraform-version. The engine is OpenTofu or Terraform.
    """
    _without_command(None)


for _command in (*_TOOL_COMMANDS, *_TOP_COMMANDS, *self_update.COMMANDS):
    if not isinstance(_command, Group):  # which has them already
        _command.params += options.GLOBAL


def run() -> None:
    try:
        # Windows would otherwise have click expand the `~` and `*` of a request.
        status = tenv.main(prog_name="tenv", standalone_mode=False, windows_expand_args=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        raise KeyboardInterrupt from None
    if status:
        sys.exit(status)
