"""Plain HTTP for the backends that need no vendor's library."""

from __future__ import annotations

import json
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from tenv import __version__, limits
from tenv.backends.settings import Session
from tenv.errors import TenvError
from tenv.remote import http, proxies, urls

_WAITS = (0.5, 1.5)  # before each further attempt
_BUSY = (429, 500, 502, 503, 504)


def client(session: Session, proxy: str, trust: ssl.SSLContext | None = None) -> httpx.Client:
    """Like the engines, it takes no login from .netrc, and sends none on to another host."""
    return httpx.Client(
        verify=trust or http.trust(session.environ),
        trust_env=False,
        proxy=proxy or None,
        timeout=session.timeout,
        follow_redirects=True,
        max_redirects=limits.REDIRECTS,
        headers={"User-Agent": f"tenv-iac/{__version__}", "Accept-Encoding": "identity"},
    )


@contextmanager
def opened(pool: httpx.Client, method: str, url: str, **options: Any) -> Iterator[httpx.Response]:
    """A reply that is a success, or 404."""
    for wait in (*_WAITS, None):
        with pool.stream(method, url, **options) as response:
            status = response.status_code
            if response.is_success or status == 404:
                yield response
                return
        if wait is None or status not in _BUSY:
            break
        time.sleep(wait)
    problem = f"{urls.shown(url)} answered {status} {httpx.codes.get_reason_phrase(status)}"
    advice = "check the backend's settings and your credentials"
    raise TenvError(problem.strip(), "try again later" if status in _BUSY else advice)


def chunks(session: Session, response: httpx.Response, size: int, most: int) -> Iterator[bytes]:
    """Pieces of `size` bytes. A trickle that takes longer than the timeout over one is a stall."""
    pending, given, since = bytearray(), 0, time.monotonic()
    for data in response.iter_bytes():
        pending += data
        if len(pending) >= size:
            yield bytes(pending)
            given, since = given + len(pending), time.monotonic()
            pending.clear()
        if given >= most:
            return
        if time.monotonic() - since > session.timeout:
            problem = f"{urls.shown(str(response.url))} stalled for {session.timeout:g} seconds"
            raise TenvError(problem, "check the connection, or raise TENV_HTTP_TIMEOUT")
    yield bytes(pending)


def document(session: Session, url: str, token: str = "", method: str = "GET") -> Any:
    """An API's JSON, or None where it answers 404."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with opened(
        session.once(client, proxies.proxy_for(url)), method, url, headers=headers
    ) as response:
        if response.status_code == 404:
            return None
        data = next(chunks(session, response, limits.MIB, limits.MIB))
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise TenvError(f"{urls.shown(url)} did not answer with JSON", "check the host") from None
