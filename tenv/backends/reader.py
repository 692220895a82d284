"""From a root's backend to the reader for its kind."""

from __future__ import annotations

import importlib
import logging
import warnings
from collections.abc import Callable
from typing import Protocol, TypeVar, cast

from tenv import settings as switches
from tenv.backends.settings import Session, Settings
from tenv.errors import TenvError
from tenv.project.state import backend, writers
from tenv.project.state.writers import Reading
from tenv.remote.http import timeout
from tenv.resolve.inputs.states import Location
from tenv.world import World

T = TypeVar("T")

# The libraries' failures are reported as ours, and their logs can quote a request.
logging.getLogger().addHandler(logging.NullHandler())
# requests hides this itself, but that filter can be lost when it is imported on a thread.
warnings.filterwarnings("ignore", "SOCKS support in urllib3")
warnings.filterwarnings("ignore", "Unverified HTTPS request")  # a backend's settings ask for that


class Kind(Protocol):
    """The module of one kind of backend."""

    def read(self, settings: Settings) -> Reading: ...
    def workspaces(self, settings: Settings) -> list[str]: ...


class Reader:
    """For the kinds in `backend.REMOTE_KINDS`. Safe to use from several threads."""

    def __init__(self, world: World) -> None:
        self._is_offline = switches.switch(world, "TENV_OFFLINE")
        self._session = Session(world.environ, timeout(world))

    def read(self, _: World, location: Location) -> Reading:
        """It never raises."""
        reading = self._read(location)
        if not location.is_moved_whole or reading.error:
            return reading
        try:
            names = set(self.workspaces(location)) - {location.workspace}
        except TenvError:  # so the engine does not find them either
            return reading
        others = (self._read(location.replace(workspace=name)) for name in sorted(names))
        return reading.replace(others=tuple(each.writer for each in others if each.writer))

    def workspaces(self, location: Location) -> list[str]:
        return self._ask(location, lambda kind, settings: kind.workspaces(settings))

    def _read(self, location: Location) -> Reading:
        try:
            return self._ask(location, lambda kind, settings: kind.read(settings))
        except TenvError as error:
            return Reading(writers.ERROR, error=error)

    def _ask(self, location: Location, question: Callable[[Kind, Settings], T]) -> T:
        if self._is_offline:
            raise TenvError("TENV_OFFLINE is set, so the state was not read", "unset it")
        settings = Settings(self._session, location)
        try:
            return question(self._session.once(_module_for, settings.kind), settings)
        except TenvError:
            raise
        except Exception as error:  # the vendors' libraries have no common base, nor full lists
            problem = f"the {settings.kind} backend cannot be read ({settings.report(error)})"
            advice = "check the backend's settings, your credentials and the network"
            raise TenvError(problem, advice) from None


def _module_for(_: Session, kind: str) -> Kind:
    try:
        if kind in ("gcs", "azurerm"):
            _ignore_netrc()
        name = "hcp" if kind in backend.HCP_KINDS else kind
        return cast(Kind, importlib.import_module(f"tenv.backends.{name}"))
    except ImportError:
        raise TenvError(
            f"the {kind} backend needs libraries that this tenv was installed without",
            "add them with `tenv self update --with state`",
        ) from None


def _ignore_netrc() -> None:
    """Google's and Azure's libraries would send its `default` login to any host that a project
    names. They make sessions of their own, so there is no setting that reaches them all."""
    sessions = importlib.import_module("requests.sessions")
    vars(sessions)["get_netrc_auth"] = lambda *_, **__: None
