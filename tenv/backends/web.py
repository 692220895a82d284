"""Plain HTTP for the backends that need no vendor's library."""

from __future__ import annotations

import json
import ssl
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import httpx

from tenv import limits
from tenv.backends.settings import Session
from tenv.errors import TenvError
from tenv.remote import failures, http, urls
from tenv.remote.errors import RemoteError, UnreachableError

T = TypeVar("T")


def client(session: Session, trust: ssl.SSLContext | None = None) -> http.Client:
    return http.Client(session.environ, session.timeout, trust)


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
                raise failures.of_status(url, response, b"")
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


def document(session: Session, url: str, token: str = "", method: str = "GET") -> Any:
    """An API's JSON, or None where it answers 404."""
    shared, most = session.once(client), limits.MIB
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    data = read(shared, method, url, headers, lambda reply: next(chunks(shared, reply, most, most)))
    try:
        return None if data is None else json.loads(data)
    except (ValueError, RecursionError):
        raise TenvError(f"{urls.shown(url)} did not answer with JSON", "check the host") from None
