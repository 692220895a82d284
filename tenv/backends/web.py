"""Plain HTTP for the backends that need no vendor's library."""

from __future__ import annotations

import json
import os
import random
import ssl
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import httpx

from tenv import limits
from tenv.backends.settings import Session
from tenv.errors import TenvError
from tenv.formats.text import Origin
from tenv.project.state import state_format
from tenv.project.state.writers import Reading
from tenv.remote import failures, http, urls
from tenv.remote.errors import RemoteError, UnreachableError

T = TypeVar("T")

_TRIES_AT_A_RATE_LIMIT = 12  # many roots compete for it


class Tls(NamedTuple):
    """The texts are in PEM."""

    trusts_any: bool = False
    authority: str = ""
    certificate: str = ""
    key: str = ""

    def context(self, session: Session) -> ssl.SSLContext:
        if self.trusts_any:
            trust = httpx.create_ssl_context(verify=False)
        elif self.authority:
            trust = ssl.create_default_context(cadata=self.authority)
            trust.verify_flags &= ~ssl.VERIFY_X509_STRICT  # which the engines are not
        else:
            trust = http.trust(session.environ)
        if self.certificate:
            with tempfile.TemporaryDirectory() as private:  # Python loads a key only from a file
                path = os.path.join(private, "client.pem")
                with open(path, "w") as stream:
                    stream.write(f"{self.certificate}\n{self.key}\n")
                trust.load_cert_chain(path, password="")
        return trust


def client(session: Session, tls: Tls | None = None) -> http.Client:
    return http.Client(session.environ, session.timeout, tls.context(session) if tls else None)


def read(
    client: http.Client,
    method: str,
    url: str,
    headers: Mapping[str, str],
    reader: Callable[[httpx.Response], T],
) -> T | None:
    """None for 404. Like the engines, it takes no login from .netrc, and sends none elsewhere."""
    sent = httpx.Headers({"Accept-Encoding": "identity"})
    sent.update(headers)
    login, (scheme, host, _) = sent.pop("Authorization", None), urls.origin(url)

    def login_for(target: str) -> str | None:
        is_upgrade = scheme == "http" and urls.origin(target) == urls.origin(f"https://{host}")
        return login if is_upgrade or urls.origin(target) == urls.origin(url) else None

    def attempt() -> T | None:
        with client.opened(method, url, sent, login_for, may_leave_https=True) as response:
            if response.status_code == 404:
                return None
            if not response.is_success:
                failure = failures.of_status(url, response, b"")
                if response.status_code == 429 and isinstance(failure, failures.TryAgain):
                    failure.attempts = _TRIES_AT_A_RATE_LIMIT
                    failure.wait = (failure.wait or 0) + random.uniform(0.2, 1)
                raise failure
            return reader(response)

    try:
        return http.retrying(attempt)
    except RemoteError as error:
        if not error.status:
            raise
        is_busy = isinstance(error, UnreachableError)
        advice = "check the backend's settings and your credentials"
        raise TenvError(error.problem, "try again later" if is_busy else advice) from None


def chunks(client: http.Client, response: httpx.Response, size: int, most: int) -> Iterator[bytes]:
    """Pieces of `size` bytes."""
    pending, given = bytearray(), 0
    for data in client.paced(str(response.url), response.iter_bytes(), size):
        pending += data
        if len(pending) >= size:
            yield bytes(pending)
            given += len(pending)
            pending.clear()
        if given >= most:
            return
    yield bytes(pending)


def state_in(client: http.Client, response: httpx.Response, place: str) -> Reading:
    pieces = chunks(client, response, state_format.CHUNK, limits.REMOTE_STATE_BYTES)
    return state_format.read(pieces, Origin(place))


def body(client: http.Client, method: str, url: str, headers: Mapping[str, str]) -> bytes | None:
    most = limits.BACKEND_REPLY_BYTES
    return read(client, method, url, headers, lambda reply: next(chunks(client, reply, most, most)))


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}


def document(session: Session, url: str, token: str = "", method: str = "GET") -> Any:
    """An API's JSON, or None where it answers 404."""
    data = body(session.once(client), method, url, bearer(token))
    try:
        return None if data is None else json.loads(data)
    except (ValueError, RecursionError):
        raise TenvError(f"{urls.shown(url)} did not answer with JSON", "check the host") from None
