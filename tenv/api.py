"""tenv's public Python API. Every other module is private, and may change in any release."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tenv import messages as _messages
from tenv import settings as _settings
from tenv.errors import NotInstalledError, TenvError, VerificationError, explained
from tenv.project import tree as _tree
from tenv.resolve.ask import ask as _ask
from tenv.resolve.context import Context as _Context
from tenv.resolve.demand import Choice as _Choice
from tenv.resolve.guards.every_call import ReplacedBinaryError as _ReplacedBinaryError
from tenv.resolve.guards.wrong_engine import WrongEngineError as _WrongEngineError
from tenv.resolve.question import Question as _Question
from tenv.resolve.root import Root as _Root
from tenv.resolve.tables import versions as _versions
from tenv.tools import TOOLS as _TOOLS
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
        return _resolution(_choose(context, tool, None, directory, despite=(NotInstalledError,)))


def binary_path(
    tool: str, request: str | None = None, *, directory: _Directory = ".", env: _Environment = None
) -> Path:
    """The installed binary for `request`, or for `directory`. Raises NotInstalledError."""
    with _context(env) as context:
        choice = _choose(context, tool, request, directory, despite=(NotInstalledError,))
        if choice.binary is None:
            raise choice.demand.not_installed(context.world.working_directory())
        return Path(choice.binary)


def install(
    tool: str, request: str | None = None, *, directory: _Directory = ".", env: _Environment = None
) -> Resolution:
    """Install and verify the best release for `request`, or for what `directory` asks."""
    from tenv.install.installer import Installer
    from tenv.install.releases import Releases

    with _context(env) as context, Releases(context) as releases:
        repaired = (NotInstalledError, _ReplacedBinaryError)
        choice = _choose(context, tool, request, directory, despite=repaired)
        return _resolution(Installer(releases).install(choice).choice)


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
        world = _World(env)
        _messages.set_threshold(_settings.log_level(world))
        yield _Context(world)
    except OSError as error:
        raise explained(error) from error


def _tool(name: str) -> _Tool:
    tool = _find_tool(name)
    if tool is None:
        raise TenvError(f"'{name}' is no tool", f"use {', '.join(each.name for each in _TOOLS)}")
    return tool


def _choose(
    context: _Context,
    tool: str,
    request: str | None,
    directory: _Directory,
    despite: tuple[type[TenvError], ...],
) -> _Choice:
    """Raises the shim's refusal, unless it is of a kind in `despite`."""
    place, named = _tree.current(context.world, os.fspath(directory)), _tool(tool)
    if not os.path.isdir(place):
        raise TenvError(f"{place} is not a directory", "check the path")
    answer = _ask(_Question(context, named, place, request))
    refusal = answer.refusal
    if isinstance(refusal, _WrongEngineError):
        if request is None:
            raise TenvError(refusal.problem, f"ask for {refusal.declared.name}")
        return _versions.choose(answer.root or _Root(context, place), named, request)
    if refusal and not isinstance(refusal, despite):
        raise refusal
    assert answer.choice
    return answer.choice


def _resolution(choice: _Choice) -> Resolution:
    version = str(choice.version) if choice.version else None
    path = Path(choice.binary) if choice.binary else None
    return Resolution(choice.demand.tool.name, version, path, str(choice.demand.reason))
