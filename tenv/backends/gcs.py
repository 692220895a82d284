"""The `gcs` backend."""

from __future__ import annotations

import base64
import hashlib
import json
import posixpath
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

import google.auth
import requests
from google.auth import impersonated_credentials
from google.auth.exceptions import TransportError
from google.auth.transport.requests import AuthorizedSession
from google.oauth2.credentials import Credentials

from tenv import limits
from tenv.backends import paging, ranges
from tenv.backends.settings import Session, Settings
from tenv.errors import TenvError
from tenv.project.state import backend, writers
from tenv.project.state.writers import Reading

_READ_ONLY = ["https://www.googleapis.com/auth/devstorage.read_only"]
_TO_IMPERSONATE = ["https://www.googleapis.com/auth/cloud-platform"]
_RETRY_WAITS = (0.5, 1)
_RETRY_SECONDS = 3  # a slow failure is not tried again
_BUSY = (408, 429, 500, 502, 503, 504)
_PIECE = 64 * 1024
_SUFFIX = ".tfstate"


class _BusyError(requests.HTTPError):
    pass


_PASSING = (
    _BusyError,
    TransportError,
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
)


class _Bucket:
    def __init__(self, settings: Settings) -> None:
        self.name = name = settings.required("bucket")
        if not (name[0] + name[-1]).isalnum():  # `..` would be a 404, and pass for no state
            raise ValueError("a bucket's name has a letter or a digit at each end")
        self._timeout, self._endpoint = settings.session.timeout, _endpoint(settings)
        self._objects = f"storage/v1/b/{quote(name, safe='')}/o"
        self._client = settings.session.once(
            _client,
            settings.secret("access_token", "GOOGLE_OAUTH_ACCESS_TOKEN"),
            settings.file_or_itself(
                settings.text("credentials", "GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS")
            ),
            _setting(settings, "impersonate_service_account"),
            settings.texts("impersonate_service_account_delegates"),
        )

    def part_of(self, name: str, headers: dict[str, str], start: int, size: int) -> bytes:
        url = f"{self._endpoint}/download/{self._objects}/{quote(name, safe='')}?alt=media"
        sent = headers | {"Range": f"bytes={start}-{start + size - 1}"}
        return _retrying(lambda: self._get(url, sent, start, size))

    def page(self, prefix: str, token: str) -> tuple[list[str], object]:
        query = {"prefix": prefix, "delimiter": "/", "fields": "items/name,nextPageToken"}
        query |= {"pageToken": token} if token else {}
        url = f"{self._endpoint}/{self._objects}?{urlencode(query)}"
        found = json.loads(_retrying(lambda: self._get(url, {}, 0, limits.BACKEND_REPLY_BYTES)))
        return [each["name"] for each in found.get("items", ())], found.get("nextPageToken")

    def _get(self, url: str, headers: dict[str, str], start: int, size: int) -> bytes:
        sent = headers | {"Accept-Encoding": "identity"}
        with self._client.get(url, headers=sent, timeout=self._timeout, stream=True) as reply:
            status = reply.status_code
            if status in (200, 206):
                # 200 is the whole object, as for one that is stored compressed.
                return _part(reply, start if status == 200 else 0, size)
            text = _part(reply, 0, _PIECE).decode(errors="replace")
        if status == 404 and "bucket does not exist" in text:
            raise TenvError(f"there is no bucket {self.name}", "check its name")
        if status in (404, 416) and "Range" in headers:
            return b""
        raise (_BusyError if status in _BUSY else requests.HTTPError)(f"{status} GET {url} {text}")


def read(settings: Settings) -> Reading:
    bucket, name = _Bucket(settings), f"{_folder(settings)}{settings.workspace}{_SUFFIX}"
    key = settings.file_or_itself(settings.secret("encryption_key", "GOOGLE_ENCRYPTION_KEY"))
    fetch = partial(bucket.part_of, name, _customer_key(base64.b64decode(key)))
    reading = ranges.read(fetch, f"gs://{bucket.name}/{name}")
    is_missing = reading.condition == writers.NONE
    if is_missing and settings.may_come_with_init("prefix") and not workspaces(settings)[1:]:
        raise settings.lack_of("prefix")  # far likelier than a new root at the top of a bucket
    return reading


def workspaces(settings: Settings) -> list[str]:
    folder = _folder(settings)
    names = (n.removeprefix(folder) for n in paging.names(partial(_Bucket(settings).page, folder)))
    states = (name for name in names if name.endswith(_SUFFIX) and "/" not in name)
    return [backend.DEFAULT_WORKSPACE, *(name.removesuffix(_SUFFIX) for name in states)]


def _folder(settings: Settings) -> str:
    prefix = posixpath.normpath(settings.text("prefix").lstrip("/"))
    return "" if prefix == "." else f"{prefix}/"


def _retrying(attempt: Callable[[], bytes]) -> bytes:
    deadline = time.monotonic() + _RETRY_SECONDS
    for wait in _RETRY_WAITS:
        try:
            return attempt()
        except _PASSING:
            if time.monotonic() + wait > deadline:
                raise
        time.sleep(wait)
    return attempt()


def _part(reply: requests.Response, skipped: int, size: int) -> bytes:
    data = bytearray()
    for piece in reply.iter_content(_PIECE):
        data += piece[skipped:]
        skipped = max(0, skipped - len(piece))
        if len(data) >= size:
            break
    return bytes(data[:size])


def _endpoint(settings: Settings) -> str:
    # The engine's setting ends in the API's path, and downloads have another.
    custom = _setting(settings, "storage_custom_endpoint").partition("/storage/v1")[0]
    usual = f"https://storage.{_universe(settings.session)}"
    return (custom or settings.text("STORAGE_EMULATOR_HOST") or usual).rstrip("/")


def _universe(session: Session) -> str:
    return session.environ.get("GOOGLE_CLOUD_UNIVERSE_DOMAIN", "").lower() or "googleapis.com"


def _customer_key(key: bytes) -> dict[str, str]:
    if not key:
        return {}
    return {
        "X-Goog-Encryption-Algorithm": "AES256",
        "X-Goog-Encryption-Key": base64.b64encode(key).decode(),
        "X-Goog-Encryption-Key-Sha256": base64.b64encode(hashlib.sha256(key).digest()).decode(),
    }


def _setting(settings: Settings, name: str) -> str:
    return settings.text(name, f"GOOGLE_BACKEND_{name.upper()}", f"GOOGLE_{name.upper()}")


def _client(
    session: Session, token: str, key: str, account: str, delegates: list[str]
) -> requests.Session:
    if session.environ.get("STORAGE_EMULATOR_HOST"):  # to which the engine sends no credentials
        return requests.Session()
    credentials = _credentials(token, key, _TO_IMPERSONATE if account else _READ_ONLY)
    if account:
        credentials = impersonated_credentials.Credentials(  # type: ignore[no-untyped-call]
            credentials, account, _READ_ONLY, delegates or None
        )
    if (theirs := credentials.universe_domain) != (ours := _universe(session)):
        # One cloud's token must not reach another.
        raise ValueError(f"the credentials are for the universe {theirs}, and not for {ours}")
    client = AuthorizedSession(credentials)  # type: ignore[no-untyped-call]
    client.verify = session.authorities
    return client


def _credentials(token: str, key: str, scopes: list[str]) -> Any:
    if token:
        return Credentials(token)  # type: ignore[no-untyped-call]
    if not key:
        return google.auth.default(scopes)[0]
    try:
        description = json.loads(key)
    except ValueError:
        problem = "the gcs backend's credentials are neither JSON nor a file of JSON"
        raise TenvError(problem, "correct the setting, or GOOGLE_CREDENTIALS") from None
    return google.auth.load_credentials_from_dict(description, scopes)[0]  # type: ignore[no-untyped-call]
