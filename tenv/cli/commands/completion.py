"""`tenv completion`."""

import click
from click import shell_completion

from tenv.cli.ui import output


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish", "powershell"]))
def completion(shell: str) -> None:
    """Print the completion script for a shell."""
    kind = shell_completion.get_completion_class(shell)
    assert kind
    root = click.get_current_context().find_root().command
    output.raw(kind(root, {}, "tenv", "_TENV_COMPLETE").source())
