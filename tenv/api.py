"""tenv's public Python API. Every other module is private, and may change in any release."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tenv.errors import NotInstalledError, TenvError, VerificationError, explained
from tenv.project import tree as _tree
from tenv.resolve import engine as _engine
from tenv.resolve import units as _units
from tenv.resolve import versions as _versions
from tenv.resolve.context import Context as _Context
from tenv.resolve.decision import Decision as _Decision
from tenv.tools import Tool as _Tool
from tenv.tools import find_tool as _find_tool
from tenv.world import World as _World

__all__ = [
    "NotInstalledError",
    "Resolution",
    "TenvError",
    "VerificationError",
    "binary_path",
    "install",
    "list_installed",
    "list_remote",
    "resolve",
]

_Directory = str | os.PathLike[str]
_Environment = Mapping[str, str] | None


@dataclass(frozen=True)
class Resolution:
    tool: str
    """The binary's name."""
    version: str | None
    """None for `system`, and for a range that nothing installed satisfies."""
    path: Path | None
    """None where it is not installed."""
    reason: str
    """A phrase for people; its wording may change."""


def resolve(tool: str, *, directory: _Directory = ".", env: _Environment = None) -> Resolution:
    """What the tool's shim would run in `directory`. Uses no network."""
    with _context(env) as context:
        return _resolution(_decide(context, tool, None, directory))


def binary_path(
    tool: str, request: str | None = None, *, directory: _Directory = ".", env: _Environment = None
) -> Path:
    """The installed binary for `request`, or for `directory`. Raises NotInstalledError."""
    with _context(env) as context:
        decision = _decide(context, tool, request, directory)
        if decision.binary is None:
            raise decision.not_installed(context.world.working_directory())
        return Path(decision.binary)


def install(
    tool: str, request: str | None = None, *, directory: _Directory = ".", env: _Environment = None
) -> Resolution:
    """Install and verify the best release for `request`, or for what `directory` asks."""
    from tenv.install.installer import Installer
    from tenv.install.releases import Releases

    with _context(env) as context, Releases(context) as releases:
        decision = _decide(context, tool, request, directory)
        Installer(releases).satisfy(decision)
        return _resolution(decision)


def list_installed(tool: str, *, env: _Environment = None) -> list[str]:
    """Ascending."""
    with _context(env) as context:
        return [str(version) for version in context.store.versions(_tool(tool))]


def list_remote(tool: str, *, env: _Environment = None) -> list[str]:
    """Ascending, with pre-releases."""
    from tenv.install.releases import Releases

    with _context(env) as context, Releases(context) as releases:
        return [str(version) for version in sorted(releases.listing(_tool(tool)).versions)]


@contextmanager
def _context(env: _Environment) -> Iterator[_Context]:
    try:
        yield _Context(_World(env))
    except OSError as error:
        raise explained(error) from error


def _tool(name: str) -> _Tool:
    tool = _find_tool(name)
    if tool is None:
        raise TenvError(
            f"'{name}' is no tool", "use tofu, terraform, terragrunt, terramate or atmos"
        )
    return tool


def _decide(context: _Context, tool: str, request: str | None, directory: _Directory) -> _Decision:
    place, named = _tree.current(context.world, os.fspath(directory)), _tool(tool)
    if not os.path.isdir(place):
        raise TenvError(f"{place} is not a directory", "check the path")
    place = _units.owner_of(context.world, place)
    if request is None and (choice := _engine.ruling_out(context, named, place)):
        problem = f"{named} is refused in {place}, since {choice.engine} is {choice.reason}"
        raise TenvError(problem, f"ask for {choice.engine.name}")
    return _versions.resolve_either(context, named, place, request)


def _resolution(decision: _Decision) -> Resolution:
    version = str(decision.version) if decision.version else None
    path = Path(decision.binary) if decision.binary else None
    return Resolution(decision.tool.name, version, path, decision.reason)
