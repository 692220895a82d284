"""The one HTTP client, for releases and for backends: proxies, redirects, stalls and retries."""

from __future__ import annotations

import base64
import os
import re
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar
from urllib.parse import urljoin, urlsplit

import httpx

from tenv import __version__, limits, messages
from tenv.errors import TenvError
from tenv.remote import failures, proxies, urls
from tenv.remote.errors import RemoteError
from tenv.world import World

T = TypeVar("T")

_DEFAULT_TIMEOUT = 20
_MOST_ATTEMPTS = 20  # even when each gets further than the last


class Client:
    """Safe to use from several threads. Without `context`, it goes by `trust`."""

    def __init__(
        self, environ: Mapping[str, str], seconds: float, context: ssl.SSLContext | None = None
    ) -> None:
        self.timeout = seconds
        self._environ = environ
        self._context = context
        self._pools: dict[tuple[bool, str], httpx.Client] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()

    @contextmanager
    def opened(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        login_for: Callable[[str], str | None],
        *,
        may_leave_https: bool = False,
    ) -> Iterator[httpx.Response]:
        """Redirects are followed here, so that each hop gets only its own host's login."""
        target = url
        history: list[httpx.Response] = []
        for _ in range(limits.REDIRECTS + 1):
            schemes = ("https", "http" if may_leave_https else urls.origin(target)[0])
            login = login_for(target)
            sent = {**headers, "Authorization": login} if login else headers
            bare = httpx.URL(target).copy_with(userinfo=b"")
            with self._pool(target).stream(method, bare, headers=sent) as response:
                if not response.has_redirect_location:
                    response.history = history
                    yield response
                    return
            history.append(response)
            target = urljoin(target, response.headers["location"])
            if urlsplit(target).scheme not in schemes:
                problem = f"{urls.shown(url)} redirects to the unsafe {urls.shown(target)}"
                raise RemoteError(problem, "have the remote redirect to https")
        problem = f"{urls.shown(url)} redirects more than {limits.REDIRECTS} times"
        raise RemoteError(problem, "check the remote's URL and login")

    def paced(self, url: str, chunks: Iterator[bytes], least: int) -> Iterator[bytes]:
        """A trickle of less than `least` bytes within the timeout is a stall."""
        since, size = time.monotonic(), 0
        for chunk in chunks:
            yield chunk
            size += len(chunk)
            if size >= least:
                since, size = time.monotonic(), 0
            elif time.monotonic() - since > self.timeout:
                raise failures.stalled(url, self.timeout)

    def _pool(self, url: str) -> httpx.Client:
        """Loading certificates is slow, so plain HTTP has a pool that trusts none."""
        proxy = proxies.proxy_for(url)
        is_secure = "https" in (urlsplit(url).scheme, urlsplit(proxy).scheme)
        with self._lock:
            if (is_secure, proxy) not in self._pools:
                context = self._context or (trust(self._environ) if is_secure else _no_trust())
                proxy_context = trust(self._environ) if proxy.startswith("https:") else None
                self._pools[is_secure, proxy] = httpx.Client(
                    verify=context,
                    proxy=httpx.Proxy(proxy, ssl_context=proxy_context) if proxy else None,
                    trust_env=False,
                    timeout=self.timeout,
                    headers={"User-Agent": f"tenv-iac/{__version__}"},
                )
            return self._pools[is_secure, proxy]


def retrying(attempt: Callable[[], T], received: Callable[[], int] = lambda: 0) -> T:
    """For as long as it raises `TryAgain`. An attempt that has received more is no failure."""
    attempts = failed = furthest = 0
    while True:
        try:
            return attempt()
        except failures.TryAgain as failure:
            attempts += 1
            failed = 1 if received() > furthest else failed + 1
            furthest = max(furthest, received())
            if failed >= failure.attempts or attempts >= _MOST_ATTEMPTS:
                raise failure.error from None
            wait = 0.2 * 2 ** (failed - 1) if failure.wait is None else failure.wait
            level = messages.INFO if wait >= 2 else messages.DEBUG
            text = f"{failure.error.problem}; trying again in {wait:.1f} seconds"
            messages.write(messages.line(level, text))
            time.sleep(wait)


def basic(login: tuple[str, str]) -> str:
    return "Basic " + base64.b64encode(os.fsencode(":".join(login))).decode()


def trust(environ: Mapping[str, str]) -> ssl.SSLContext:
    """The system's trust store, and SSL_CERT_FILE."""
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if path := environ.get("SSL_CERT_FILE"):
        try:
            context.load_verify_locations(path)
        except OSError:
            problem = f"SSL_CERT_FILE names {path}, which holds no readable certificate"
            raise TenvError(problem, "name a PEM file, or unset it") from None
    return context


def _no_trust() -> ssl.SSLContext:
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def timeout(world: World) -> float:
    value = world.variable("TENV_HTTP_TIMEOUT")
    if value and not (re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", value) and float(value)):
        raise TenvError(f"TENV_HTTP_TIMEOUT is '{value}'", "set it to a number of seconds")
    return float(value or _DEFAULT_TIMEOUT)
