"""Fetching a release's files: within a size, resumed where they broke off, or from a directory."""

from __future__ import annotations

import email.utils
import hashlib
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote, urljoin

import httpx
import socksio

from tenv import limits, messages, settings
from tenv.remote import failures, http, urls
from tenv.remote.credentials import Credentials
from tenv.remote.errors import NotFoundError, RemoteError, UnreachableError
from tenv.world import World

Progress = Callable[[int, int | None], None]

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


class Fetcher:
    """Safe to use from several threads."""

    def __init__(self, world: World, credentials: Credentials) -> None:
        self._credentials = credentials
        self._offline = settings.switch(world, "TENV_OFFLINE")
        self._client = http.Client(world.environ, http.timeout(world))

    def has_login(self, url: str) -> bool:
        return self._credentials.authorization(url) is not None

    def close(self) -> None:
        self._client.close()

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
        attempt = partial(self._attempt, transfer, method, headers, token)
        response = http.retrying(attempt, lambda: transfer.size)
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

        def login_for(target: str) -> str | None:
            is_own = token and urls.origin(target) == urls.origin(url)
            return f"Bearer {token}" if is_own else self._credentials.authorization(target)

        try:
            with self._client.opened(method, url, headers, login_for) as response:
                if response.status_code == 304 and "If-None-Match" in headers:
                    return response
                _place(transfer, response)
                chunks = response.iter_raw() if is_raw else response.iter_bytes()
                try:
                    for chunk in self._client.paced(url, chunks, _LEAST_BYTES_PER_TIMEOUT):
                        transfer.add(chunk)
                except failures.TryAgain:
                    transfer.restart()  # or a trickle would count as getting further
                    raise
                return response
        except (httpx.HTTPError, socksio.SOCKSError) as error:
            raise failures.of_transport(url, error, self._client.timeout) from None
        except (httpx.InvalidURL, ValueError):
            problem = f"{urls.shown(url)}, its redirect or its token is not valid in a request"
            raise RemoteError(problem, "check the remote's settings") from None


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
