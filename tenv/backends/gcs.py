"""The `gcs` backend."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import posixpath
import time
from typing import Any
from urllib.parse import quote

import google.auth
import requests
from google.auth import impersonated_credentials
from google.auth.exceptions import TransportError
from google.auth.transport.requests import AuthorizedSession
from google.oauth2.credentials import Credentials

from tenv.backends import ranges
from tenv.backends.settings import Session, Settings
from tenv.errors import TenvError
from tenv.project.state.writers import Reading

_READ_ONLY = ["https://www.googleapis.com/auth/devstorage.read_only"]
_TO_IMPERSONATE = ["https://www.googleapis.com/auth/cloud-platform"]
_RETRY_WAITS = (0.5, 1)
_RETRY_SECONDS = 3  # a slow failure is not tried again
_BUSY = (408, 429, 500, 502, 503, 504)
_PIECE = 64 * 1024


class _BusyError(requests.HTTPError):
    pass


_PASSING = (
    _BusyError,
    TransportError,
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
)


def read(settings: Settings) -> Reading:
    session, bucket = settings.session, settings.required("bucket")
    if not (bucket[0] + bucket[-1]).isalnum():  # `..` would be a 404, and pass for no state
        raise ValueError("a bucket's name has a letter or a digit at each end")
    prefix = settings.text("prefix").lstrip("/")
    name = posixpath.normpath(posixpath.join(prefix, f"{settings.workspace}.tfstate"))
    key = _file_or_itself(settings, settings.secret("encryption_key", "GOOGLE_ENCRYPTION_KEY"))
    client = session.once(
        _client,
        settings.secret("access_token", "GOOGLE_OAUTH_ACCESS_TOKEN"),
        _file_or_itself(
            settings,
            settings.text("credentials", "GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"),
        ),
        _setting(settings, "impersonate_service_account"),
        settings.texts("impersonate_service_account_delegates"),
    )
    path = f"b/{quote(bucket, safe='')}/o/{quote(name, safe='')}"
    url = f"{_endpoint(settings)}/download/storage/v1/{path}?alt=media"
    headers = {"Accept-Encoding": "identity"} | _customer_key(base64.b64decode(key))

    def attempt(start: int, size: int) -> bytes:
        sent = headers | {"Range": f"bytes={start}-{start + size - 1}"}
        with client.get(url, headers=sent, timeout=session.timeout, stream=True) as reply:
            status = reply.status_code
            if status in (200, 206):
                # 200 is the whole object, as for one that is stored compressed.
                return _part(reply, start if status == 200 else 0, size)
            text = _part(reply, 0, _PIECE).decode(errors="replace")
        if status == 404 and "bucket does not exist" in text:
            raise TenvError(f"there is no bucket {bucket}", "check its name")
        if status in (404, 416):
            return b""
        raise (_BusyError if status in _BUSY else requests.HTTPError)(f"{status} GET {url} {text}")

    def fetch(start: int, size: int) -> bytes:
        deadline = time.monotonic() + _RETRY_SECONDS
        for wait in _RETRY_WAITS:
            try:
                return attempt(start, size)
            except _PASSING:
                if time.monotonic() + wait > deadline:
                    raise
            time.sleep(wait)
        return attempt(start, size)

    def has_more() -> bool:
        listing = f"{_endpoint(settings)}/storage/v1/b/{quote(bucket, safe='')}/o"
        query = {"prefix": name.removesuffix(posixpath.basename(name)), "delimiter": "/"}
        reply = client.get(listing, params=query, timeout=session.timeout)
        reply.raise_for_status()
        page = reply.json()
        names = (each["name"] for each in page.get("items", ()))
        return "nextPageToken" in page or any(each.endswith(".tfstate") for each in names)

    return ranges.read(fetch, f"gs://{bucket}/{name}", has_more)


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


def _file_or_itself(settings: Settings, text: str) -> str:
    is_file = text and os.path.isfile(settings.path(text))
    return settings.content(text).decode() if is_file else text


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
