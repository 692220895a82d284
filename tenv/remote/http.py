"""Fetching a URL, with bounds on time, size, redirects and retries."""

from __future__ import annotations

import email.utils
import hashlib
import io
import re
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote, urljoin, urlsplit

import httpx
import socksio

from tenv import __version__, limits, messages, settings
from tenv.errors import TenvError
from tenv.remote import failures, proxies, urls
from tenv.remote.credentials import Credentials
from tenv.remote.errors import NotFoundError, RemoteError, UnreachableError
from tenv.world import World

Progress = Callable[[int, int | None], None]

_DEFAULT_TIMEOUT = 20
_MOST_ATTEMPTS = 20  # even when each gets further than the last
_LEAST_BYTES_PER_TIMEOUT = 1024  # slower than this is a stall
_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body|!--)", re.IGNORECASE)


@dataclass(frozen=True)
class Reply:
    data: bytes
    status: int = 200
    etag: str = ""
    next_url: str = ""
    modified: datetime | None = None


class _Transfer:
    """A body on its way into a stream, over one attempt or several."""

    def __init__(self, url: str, stream: BinaryIO, limit: int, progress: Progress | None) -> None:
        self.url = url
        self.limit = limit
        self.validator = ""  # for If-Range
        self.total: int | None = None
        self.modified: datetime | None = None
        self._stream = stream
        self._progress = progress
        self.restart()

    def restart(self) -> None:
        self._stream.seek(0)
        self._stream.truncate()
        self.size = 0
        self.start = b""
        self.digest = hashlib.sha256()

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        if max(self.size, self.total or 0) > self.limit:
            raise failures.too_large(self.url, self.limit)
        self.start = self.start or chunk[:256]
        self.digest.update(chunk)
        self._stream.write(chunk)
        if self._progress:
            self._progress(self.size, self.total)


class Client:
    """Safe to use from several threads."""

    def __init__(self, world: World, credentials: Credentials) -> None:
        self._environ = world.environ
        self._credentials = credentials
        self._offline = settings.switch(world, "TENV_OFFLINE")
        self._timeout = timeout(world)
        self._pools: dict[tuple[bool, str], httpx.Client] = {}
        self._lock = threading.Lock()

    def has_login(self, url: str) -> bool:
        return self._credentials.authorization(url) is not None

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()

    def get(
        self,
        url: str,
        limit: int = limits.CHECKSUM_BYTES,
        *,
        etag: str = "",
        token: str = "",
        method: str = "GET",
        is_page: bool = False,
    ) -> Reply:
        """A small body. `token` goes to the URL's own host and no other."""
        body = io.BytesIO()
        transfer = _Transfer(url, body, limit, None)
        headers = {"If-None-Match": etag} if etag else {}
        response = self._fetch(transfer, method, headers, token, is_page)
        if response is None:
            return Reply(body.getvalue(), modified=transfer.modified)
        following = response.links.get("next", {}).get("url", "")
        etag = response.headers.get("etag", "")
        try:
            following = following and urljoin(url, following)
            urls.origin(following)
        except ValueError:
            raise RemoteError(
                f"{urls.shown(url)} links to no valid URL", "check the remote"
            ) from None
        etag = etag if etag.isascii() else ""
        return Reply(body.getvalue(), response.status_code, etag, following, transfer.modified)

    def download(self, url: str, path: str, progress: Progress | None = None) -> str:
        """Stream to a file, and return its SHA-256."""
        with open(path, "wb") as stream:
            transfer = _Transfer(url, stream, limits.DOWNLOAD_BYTES, progress)
            self._fetch(transfer, "GET", {"Accept-Encoding": "identity"}, "", False)
        return transfer.digest.hexdigest()

    def _fetch(
        self, transfer: _Transfer, method: str, headers: dict[str, str], token: str, is_page: bool
    ) -> httpx.Response | None:
        url = transfer.url
        messages.debug(f"fetching {urls.shown(url)}")
        if path := urls.local_path(url):
            _read_local(path, transfer)
            return None
        if self._offline:
            raise UnreachableError(
                f"TENV_OFFLINE is set, so {urls.shown(url)} was not fetched",
                "unset it, or point TENV_MIRROR at a directory that `tenv mirror` wrote",
            )
        attempts = failed = furthest = 0
        while True:
            try:
                response = self._attempt(transfer, method, headers, token)
            except failures.TryAgain as failure:
                attempts += 1
                failed = 1 if transfer.size > furthest else failed + 1
                furthest = max(furthest, transfer.size)
                if failed >= failure.attempts or attempts >= _MOST_ATTEMPTS:
                    raise failure.error from None
                wait = 0.2 * 2 ** (failed - 1) if failure.wait is None else failure.wait
                level = messages.INFO if wait >= 2 else messages.DEBUG
                text = f"{failure.error.problem}; trying again in {wait:.1f} seconds"
                messages.write(messages.line(level, text))
                time.sleep(wait)
            else:
                if not is_page and _WEB_PAGE.match(transfer.start):
                    raise failures.web_page(url)
                return response

    def _attempt(
        self, transfer: _Transfer, method: str, headers: dict[str, str], token: str
    ) -> httpx.Response:
        url = transfer.url
        is_raw = headers.get("Accept-Encoding") == "identity"
        if is_raw and transfer.size:
            headers = {**headers, "Range": f"bytes={transfer.size}-"}
            headers |= {"If-Range": transfer.validator} if transfer.validator else {}
        try:
            with self._opened(url, method, headers, token) as response:
                if response.status_code == 304 and "If-None-Match" in headers:
                    return response
                _place(transfer, response)
                chunks = response.iter_raw() if is_raw else response.iter_bytes()
                since, size_then = time.monotonic(), transfer.size
                for chunk in chunks:
                    transfer.add(chunk)
                    if transfer.size - size_then >= _LEAST_BYTES_PER_TIMEOUT:
                        since, size_then = time.monotonic(), transfer.size
                    elif time.monotonic() - since > self._timeout:
                        transfer.restart()  # or a trickle would count as getting further
                        raise failures.stalled(url, self._timeout)
                return response
        except (httpx.HTTPError, socksio.SOCKSError) as error:
            raise failures.of_transport(url, error, self._timeout) from None
        except (httpx.InvalidURL, ValueError):
            problem = f"{urls.shown(url)}, its redirect or its token is not valid in a request"
            raise RemoteError(problem, "check the remote's settings") from None

    @contextmanager
    def _opened(
        self, url: str, method: str, headers: dict[str, str], token: str
    ) -> Iterator[httpx.Response]:
        """Redirects are followed here, so that each hop gets only its own host's login."""
        target = url
        for _ in range(limits.REDIRECTS + 1):
            scheme = urls.origin(target)[0]
            is_own = token and urls.origin(target) == urls.origin(url)
            login = f"Bearer {token}" if is_own else self._credentials.authorization(target)
            sent = {**headers, "Authorization": login} if login else headers
            bare = httpx.URL(target).copy_with(userinfo=b"")
            with self._pool(target).stream(method, bare, headers=sent) as response:
                if not response.has_redirect_location:
                    yield response
                    return
            target = urljoin(target, response.headers["location"])
            if urlsplit(target).scheme not in (scheme, "https"):
                problem = f"{urls.shown(url)} redirects to the unsafe {urls.shown(target)}"
                raise RemoteError(problem, "have the remote redirect to https")
        problem = f"{urls.shown(url)} redirects more than {limits.REDIRECTS} times"
        raise RemoteError(problem, "check the remote's URL and login")

    def _pool(self, url: str) -> httpx.Client:
        """Loading certificates is slow, so plain HTTP has a pool that trusts none."""
        proxy = proxies.proxy_for(url)
        is_secure = "https" in (urlsplit(url).scheme, urlsplit(proxy).scheme)
        with self._lock:
            if (is_secure, proxy) not in self._pools:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                context = trust(self._environ) if is_secure else context
                proxy_context = context if proxy.startswith("https:") else None
                self._pools[is_secure, proxy] = httpx.Client(
                    verify=context,
                    proxy=httpx.Proxy(proxy, ssl_context=proxy_context) if proxy else None,
                    trust_env=False,
                    timeout=self._timeout,
                    headers={"User-Agent": f"tenv-iac/{__version__}"},
                )
            return self._pools[is_secure, proxy]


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


def timeout(world: World) -> float:
    value = world.variable("TENV_HTTP_TIMEOUT")
    if value and not (re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", value) and float(value)):
        raise TenvError(f"TENV_HTTP_TIMEOUT is '{value}'", "set it to a number of seconds")
    return float(value or _DEFAULT_TIMEOUT)


def _date(header: str) -> datetime | None:
    try:
        return email.utils.parsedate_to_datetime(header).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def _place(transfer: _Transfer, response: httpx.Response) -> None:
    """Make the transfer ready for this reply's body: the rest of it, or all of it."""
    headers, status = response.headers, response.status_code
    if status == 206 and headers.get("content-range", "").startswith(f"bytes {transfer.size}-"):
        return
    if status in (206, 416):
        transfer.restart()
        raise failures.cut_short(transfer.url)
    if status not in (200, 201):
        raise failures.of_status(transfer.url, response, next(response.iter_bytes(), b""))
    transfer.restart()
    etag, length = headers.get("etag", "W/"), headers.get("content-length", "")
    transfer.validator = headers.get("last-modified", "") if etag.startswith("W/") else etag
    transfer.total = int(length) if length.isdecimal() else None
    transfer.modified = _date(headers.get("last-modified", ""))
    transfer.add(b"")  # refuses at once what is announced as too large


def _read_local(path: Path, transfer: _Transfer) -> None:
    if path.is_dir():  # as a web server would index it
        for name in sorted(each.name for each in path.iterdir()):
            transfer.add(f'<a href="{quote(name, errors="replace")}"></a>\n'.encode())
    elif path.is_file():
        status = path.stat()
        transfer.total = status.st_size
        transfer.modified = datetime.fromtimestamp(status.st_mtime, UTC)
        with path.open("rb") as stream:
            while chunk := stream.read(limits.MIB):
                transfer.add(chunk)
    else:
        raise NotFoundError(f"{path} does not exist", "add it to the mirror with `tenv mirror`")
