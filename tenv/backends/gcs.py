"""The `gcs` backend."""

from __future__ import annotations

import base64
import json
import os
import posixpath
from typing import Any

import google.auth
from google.api_core.exceptions import NotFound, RequestRangeNotSatisfiable
from google.auth import impersonated_credentials
from google.auth.transport.requests import AuthorizedSession
from google.cloud import storage
from google.cloud.storage.retry import DEFAULT_RETRY
from google.oauth2.credentials import Credentials

from tenv.backends import ranges
from tenv.backends.settings import Session, Settings
from tenv.errors import TenvError
from tenv.project.state.writers import Reading

_READ_ONLY = ["https://www.googleapis.com/auth/devstorage.read_only"]
_TO_IMPERSONATE = ["https://www.googleapis.com/auth/cloud-platform"]
_RETRY_SECONDS = 3


def read(settings: Settings) -> Reading:
    bucket = settings.required("bucket")
    prefix = settings.text("prefix").lstrip("/")
    name = posixpath.normpath(posixpath.join(prefix, f"{settings.workspace}.tfstate"))
    key = _file_or_itself(settings, settings.secret("encryption_key", "GOOGLE_ENCRYPTION_KEY"))
    client = settings.session.once(
        _client,
        settings.secret("access_token", "GOOGLE_OAUTH_ACCESS_TOKEN"),
        _file_or_itself(
            settings,
            settings.text("credentials", "GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"),
        ),
        _setting(settings, "impersonate_service_account"),
        settings.texts("impersonate_service_account_delegates"),
        # The engine's setting ends in the API's path, which the library adds.
        _setting(settings, "storage_custom_endpoint").partition("/storage/v1")[0],
    )
    blob = client.bucket(bucket).blob(name, encryption_key=base64.b64decode(key) or None)

    def fetch(start: int, size: int) -> bytes:
        try:
            data = blob.download_as_bytes(
                start=start,
                end=start + size - 1,
                checksum=None,
                timeout=settings.session.timeout,
                retry=DEFAULT_RETRY.with_timeout(_RETRY_SECONDS),
            )
        except RequestRangeNotSatisfiable:
            return b""
        except NotFound as error:
            if "bucket does not exist" in str(error):
                raise TenvError(f"there is no bucket {bucket}", "check its name") from None
            return b""
        return bytes(data)

    return ranges.read(fetch, f"gs://{bucket}/{name}")


def _setting(settings: Settings, name: str) -> str:
    return settings.text(name, f"GOOGLE_BACKEND_{name.upper()}", f"GOOGLE_{name.upper()}")


def _file_or_itself(settings: Settings, text: str) -> str:
    is_file = text and os.path.isfile(settings.path(text))
    return settings.content(text).decode() if is_file else text


def _client(
    session: Session, token: str, key: str, account: str, delegates: list[str], endpoint: str
) -> Any:
    options = {"api_endpoint": endpoint} if endpoint else None
    if session.environ.get("STORAGE_EMULATOR_HOST"):  # to which the engine sends no credentials
        return storage.Client(project=None, client_options=options)
    credentials = _credentials(token, key, _TO_IMPERSONATE if account else _READ_ONLY)
    if account:
        credentials = impersonated_credentials.Credentials(  # type: ignore[no-untyped-call]
            credentials, account, _READ_ONLY, delegates or None
        )
    transport = AuthorizedSession(credentials)  # type: ignore[no-untyped-call]
    transport.verify = session.authorities
    return storage.Client(None, credentials, transport, client_options=options)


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
