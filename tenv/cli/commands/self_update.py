"""`self update` and `self uninstall`."""

from __future__ import annotations

from pathlib import Path

import click

from tenv import __version__, messages
from tenv.cli import options
from tenv.cli.ui import prompts
from tenv.errors import TenvError
from tenv.messages import shell_word
from tenv.store import environments
from tenv.store.layout import Shims

_EXTRAS = click.Choice(["state"])


@click.command()
@click.option("--from", "source", metavar="SOURCE", help="A bundle, wheel, checkout or git+ URL.")
@click.option(
    "--without",
    "dropped",
    type=_EXTRAS,
    help="Leave out the libraries that read remote state. Updates remember that.",
)
@click.option("--with", "added", type=_EXTRAS, help="Add those libraries again.")
def update(source: str | None, added: str | None, dropped: str | None) -> None:
    """Install tenv again from where it came, or from another source.

    A checkout is installed as it is now, so pull it first. A failure changes nothing.
    """
    from tenv.maintenance import self_update

    if added and dropped:
        raise click.UsageError("--with and --without exclude each other.")
    options.context()  # for --quiet
    root = environments.own_root()
    if root is None:
        raise TenvError(
            f"this tenv was installed by {self_update.installer()}",
            f"run `{self_update.update_command(source, added)}`, and then `tenv setup`",
        )
    flags = []
    if added:
        flags = ["--with", added]
    elif dropped:
        flags = ["--without", dropped]
    messages.info(f"updating tenv v{__version__} in {root}")
    version = self_update.update(root, source or self_update.recorded_source(root), flags)
    if version is None:
        click.get_current_context().exit(1)
    messages.info(f"installed tenv v{version}")


@click.command()
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@click.option("--remove-store", is_flag=True, help="Also remove installed versions and defaults.")
def uninstall(yes: bool, remove_store: bool) -> None:
    """Remove tenv and its shims.

    It asks first. It also removes the line that install.sh added to your shell's profile. The
    versions that you installed stay, unless you pass --remove-store.
    """
    from tenv.maintenance import self_uninstall, self_update

    context = options.context()
    root = environments.own_root()
    if root is None:
        raise TenvError(
            f"this tenv was installed by {self_update.installer()}",
            f"run `{self_update.uninstall_command()}`, and take {context.shims.directory} off PATH",
        )
    if root.resolve() != Path(context.store.root).resolve():
        raise TenvError(
            f"this tenv is installed in {root}, but the root in use is {context.store.root}",
            f"pass `--root-path {shell_word(str(root))}` to remove this one",
        )
    what = "tenv, its shims and every installed version" if remove_store else "tenv and its shims"
    if not (yes or prompts.confirmed(f"Remove {what} from {root}?")):
        raise TenvError("nothing was removed", "answer y, or pass --yes")
    shims = Shims(str(root))
    for profile in self_uninstall.clean_profiles(shims):
        messages.info(f"removed tenv's line from {profile}")
    if remove_store:
        self_uninstall.empty_store(context.store)
    self_uninstall.remove_tenv(shims)
    messages.info(f"removed {what}" + (f"; the rest of {root} stays" if root.exists() else ""))


COMMANDS = (update, uninstall)
