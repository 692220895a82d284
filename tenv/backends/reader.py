"""From a root's backend to the reader for its kind."""

from __future__ import annotations

import importlib
import logging
import warnings
from collections.abc import Callable

from tenv import settings as switches
from tenv.backends import hcp, http
from tenv.backends.settings import Session, Settings
from tenv.errors import TenvError
from tenv.project.state import writers
from tenv.project.state.writers import Reading
from tenv.remote.http import timeout
from tenv.resolve.inputs.states import Location
from tenv.world import World

# Their failures are reported as ours, and their logs can quote a request.
for _library in ("azure", "google", "msal"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
# requests hides this itself, but that filter can be lost when it is imported on a thread.
warnings.filterwarnings("ignore", "SOCKS support in urllib3")


class Reader:
    """Safe to use from several threads."""

    def __init__(self, world: World) -> None:
        self._is_offline = switches.switch(world, "TENV_OFFLINE")
        self._session = Session(world.environ, timeout(world))

    def read(self, _: World, location: Location) -> Reading:
        """For a backend of one of the kinds in `backend.REMOTE_KINDS`. It never raises."""
        settings = Settings(self._session, location)
        try:
            if self._is_offline:
                raise TenvError("TENV_OFFLINE is set, so the state was not read", "unset it")
            return self._session.once(_reader_for, settings.kind)(settings)
        except TenvError as error:
            return Reading(writers.ERROR, error=error)
        except Exception as error:  # the vendors' libraries have no common base, nor full lists
            problem = f"the {settings.kind} backend cannot be read ({settings.report(error)})"
            advice = "check the backend's settings, your credentials and the network"
            return Reading(writers.ERROR, error=TenvError(problem, advice))


def _reader_for(_: Session, kind: str) -> Callable[[Settings], Reading]:
    if kind in ("http", "cloud", "remote"):
        return http.read if kind == "http" else hcp.read
    try:
        if kind == "s3":
            from tenv.backends import s3

            return s3.read
        _ignore_netrc()
        if kind == "gcs":
            from tenv.backends import gcs

            return gcs.read
        if kind == "azurerm":
            from tenv.backends import azurerm

            return azurerm.read
    except ImportError:
        raise TenvError(
            f"the {kind} backend needs libraries that this tenv was installed without",
            "add them with `tenv self update --with state`",
        ) from None
    raise NotImplementedError(kind)


def _ignore_netrc() -> None:
    """Google's and Azure's libraries would send its `default` login to any host that a project
    names. They make sessions of their own, so there is no setting that reaches them all."""
    sessions = importlib.import_module("requests.sessions")
    vars(sessions)["get_netrc_auth"] = lambda *_, **__: None
