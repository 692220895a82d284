"""The flags that several commands share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from tenv.cli import session
from tenv.errors import TenvError
from tenv.request import Request
from tenv.resolve.context import Context
from tenv.tools import Tool, find_tool

if TYPE_CHECKING:
    from tenv.remote.config import Options


def _remember(click_context: click.Context, parameter: click.Parameter, value: object) -> None:
    """Kept for the whole command line, so that a flag may stand before or after a subcommand."""
    if value:
        click_context.meta[f"tenv.{parameter.name}"] = value


def _remembered(name: str) -> Any:
    return click.get_current_context().meta.get(f"tenv.{name}", "")


def _shared(*names: str, **attributes: Any) -> click.Option:
    return click.Option(names, callback=_remember, expose_value=False, **attributes)


GLOBAL = (
    _shared("-q", "--quiet", is_flag=True, help="Show only results, warnings and errors."),
    _shared("-v", "--verbose", is_flag=True, help="Show each step."),
    _shared("-r", "--root-path", metavar="DIR", help="Keep versions in DIR, not in $TENV_ROOT."),
)
_TOKEN = _shared("-t", "--github-token", metavar="TOKEN", help="A token for GitHub's API.")
_CONF = _shared("-c", "--remote-conf", metavar="FILE", help="Read this instead of remote.yaml.")
LISTING = (_TOKEN, _CONF, _shared("-u", "--remote-url", metavar="URL", help="Download from URL."))
_SKIP_SIGNATURE = _shared(
    "-s", "--skip-signature", is_flag=True, help="Skip the signature; check only the SHA-256."
)
_INSTALLING = (
    _shared("-a", "--arch", metavar="ARCH", help="Download for this architecture."),
    _shared("--skip-sha", is_flag=True, help="Check neither the signature nor the SHA-256."),
)
_KEY = _shared(
    "-k", "--key-file", metavar="FILE", help="Verify with the public key at this path or URL."
)
DOWNLOAD = (*LISTING, _KEY, _SKIP_SIGNATURE, *_INSTALLING)
# A command for several tools takes no one remote or key.
ANY_TOOL = (_TOKEN, _CONF, _SKIP_SIGNATURE)
INSTALLING_ANY_TOOL = (*ANY_TOOL, *_INSTALLING)

as_json = click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
dry_run = click.option(
    "--dry-run", is_flag=True, help="Show what would change, and change nothing."
)
descending = click.option("-d", "--descending", is_flag=True, help="Show the newest first.")
install_switch = click.option(
    "-i/-n",
    "--install/--no-install",
    default=None,
    help="Whether to install the version if it is missing. This overrides TENV_AUTO_INSTALL.",
)
force_remote = click.option(
    "-f", "--force-remote", is_flag=True, help="Choose among all releases, installed or not."
)


def context(arguments: Sequence[str] = ()) -> Context:
    return session.start(
        quiet=bool(_remembered("quiet")),
        verbose=bool(_remembered("verbose")),
        root=_remembered("root_path"),
        arguments=arguments,
    )


def download_options() -> Options:
    from tenv.remote.config import Options

    skips = (
        "none" if _remembered("skip_sha") else "",
        "sha" if _remembered("skip_signature") else "",
    )
    names = ("arch", "github_token", "key_file", "remote_conf", "remote_url")
    return Options(validation=skips[0] or skips[1], **{name: _remembered(name) for name in names})


def tool() -> Tool:
    """That of the `tenv <tool>` group that the running command is in."""
    group = click.get_current_context().parent
    found = find_tool(group.command.name or "") if group else None
    assert found
    return found


def installed_versions(click_context: click.Context, _: click.Parameter, start: str) -> list[str]:
    """For completion, which never touches the network."""
    try:
        with click_context.scope(cleanup=False):
            found = context().store.versions(tool())
    except TenvError:
        return []
    return [str(version) for version in reversed(found) if str(version).startswith(start)]


def tool_and_request(text: str) -> tuple[Tool, Request]:
    name, _, request = text.partition("@")
    tool = find_tool(name)
    if tool is None or not request:
        raise TenvError(f"'{text}' is not TOOL@REQUEST", "write it as in tofu@1.9.1")
    return tool, Request(request)
