"""One root's backend settings, with the engines' variables behind them."""

from __future__ import annotations

import os
import re
import ssl
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any, TypeVar

from tenv.errors import TenvError
from tenv.project import tree
from tenv.project.state import writers
from tenv.project.state.writers import Reading
from tenv.resolve.inputs.states import Location

T = TypeVar("T")

_URL_SECRETS = re.compile(r"(?<=://)[^/\s]*@|\?[^\s\"']*")
_LONGEST_REPORT = 300


class Session:
    """What the roots of one run share. Safe to use from several threads."""

    def __init__(self, environ: Mapping[str, str], timeout: float) -> None:
        self.environ = environ
        self.timeout = timeout
        # The engines trust the system's authorities, and the libraries only a list of their own.
        self.authorities: str | bool = ssl.get_default_verify_paths().cafile or True
        self._made: dict[tuple[object, str], Future[Any]] = {}
        self._lock = threading.Lock()

    def once(self, make: Callable[..., T], *arguments: object) -> T:
        """`make(session, *arguments)`, so that roots with one login sign in, or fail, once."""
        mine: Future[T] = Future()
        with self._lock:
            result: Future[T] = self._made.setdefault((make, repr(arguments)), mine)
        if result is mine:
            try:
                mine.set_result(make(self, *arguments))
            except Exception as error:
                mine.set_exception(error)
        return result.result()


class Settings:
    def __init__(self, session: Session, location: Location) -> None:
        self.session = session
        self.kind = location.backend.kind
        self.workspace = location.workspace
        self.unit = location.unit
        self.version = location.version
        self._backend = location.backend
        self._directory = location.directory
        self._secrets: list[str] = []

    def value(self, name: str) -> object:
        """`endpoints.s3` names a member of a setting."""
        outer, _, inner = name.partition(".")
        if inner:
            return next(iter(self.objects(outer)), {}).get(inner)
        return self._backend.setting(outer)

    def objects(self, name: str) -> list[dict[str, Any]]:
        """A setting that is one object, or a list of them."""
        found = self._backend.setting(name)
        each = found if isinstance(found, list) else [found]
        return [members for members in each if isinstance(members, dict)]

    def texts(self, name: str) -> list[str]:
        found = self.value(name)
        return [str(each) for each in found] if isinstance(found, list) else []

    def text(self, *names: str) -> str:
        """The first that is set. A name in capitals is a variable."""
        for name in names:
            found = self.session.environ.get(name) if name[0].isupper() else self.value(name)
            if found is not None and found != "":
                return str(found).lower() if isinstance(found, bool) else str(found)
        return ""

    def flag(self, *names: str) -> bool:
        return self.text(*names).lower() in ("1", "t", "true")

    def required(self, *names: str) -> str:
        if found := self.text(*names):
            return found
        raise self.lack_of(names[0])

    def lack_of(self, name: str) -> TenvError:
        return TenvError(
            f"the {self.kind} backend at {self._backend.origin} has no {name}",
            "run the engine's `init` there with its -backend-config, which records the settings",
        )

    def may_come_with_init(self, *names: str) -> bool:
        """Whether a setting that has a default may yet be given with -backend-config."""
        return not (self._backend.is_recorded or self.text(*names))

    def doubting(self, reading: Reading, *names: str) -> Reading:
        """No state at the default of such a setting does not show that there is none."""
        if reading.condition == writers.NONE and self.may_come_with_init(*names):
            return reading.replace(doubt=f"`init` may be given another {names[0]}")
        return reading

    def secret(self, *names: str) -> str:
        return self.hidden(self.text(*names))

    def hidden(self, secret: str) -> str:
        """Keep this out of any report."""
        self._secrets += secret.split()
        return secret

    def path(self, written: str) -> str:
        return os.path.join(self._directory, os.path.expanduser(written))

    def is_users_own(self, path: str, folder: str) -> bool:
        """Whether it is in that folder of the home, with a project's links followed."""
        own = os.path.realpath(os.path.expanduser(f"~{os.sep}{folder}"))
        return tree.is_within(os.path.realpath(os.path.dirname(path)), own)

    def content(self, written: str) -> bytes:
        """Of the file that a setting names."""
        path = self.path(written)
        if not os.path.isfile(path):
            raise TenvError(
                f"{path}, which the backend's settings name, is not a file", "create it"
            )
        with open(path, "rb") as stream:
            return stream.read()

    def file_or_itself(self, text: str) -> str:
        is_file = text and os.path.isfile(self.path(text))
        return self.content(text).decode() if is_file else text

    def report(self, error: Exception) -> str:
        """A library's complaint, without the secrets that it may quote."""
        text = str(error).strip().partition("\n")[0] or type(error).__name__
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return _URL_SECRETS.sub("", text)[:_LONGEST_REPORT]
