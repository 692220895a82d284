"""The `azurerm` backend."""

from __future__ import annotations

import base64
import hashlib
import re
from typing import Any

from azure.core.exceptions import HttpResponseError
from azure.storage.blob import ContainerClient, CustomerProvidedEncryptionKey, LinearRetry

from tenv.backends import azure_login, paging, ranges
from tenv.backends.settings import Session, Settings
from tenv.errors import TenvError
from tenv.project.state import backend
from tenv.project.state.writers import Reading


def read(settings: Settings) -> Reading:
    client, key = _container(settings), settings.required("key")
    if settings.workspace != backend.DEFAULT_WORKSPACE:
        key += f"env:{settings.workspace}"
    customer_key = _customer_key(
        settings.secret("customer_provided_key", "ARM_CUSTOMER_PROVIDED_KEY")
    )

    def fetch(start: int, size: int) -> bytes:
        try:
            return bytes(client.download_blob(key, start, size, cpk=customer_key).readall())
        except HttpResponseError as error:
            if getattr(error, "error_code", "") == "BlobNotFound" or error.status_code == 416:
                return b""
            raise

    return ranges.read(fetch, f"https://{client.primary_hostname}/{client.container_name}/{key}")


def workspaces(settings: Settings) -> list[str]:
    client, start = _container(settings), f"{settings.required('key')}env:"

    def page(token: str) -> tuple[list[str], object]:
        pages: Any = client.list_blob_names(name_starts_with=start).by_page(token or None)
        return list(next(pages)), pages.continuation_token

    names = [name.removeprefix(start) for name in paging.names(page)]
    return [backend.DEFAULT_WORKSPACE, *(name for name in names if "/" not in name)]


def _container(settings: Settings) -> ContainerClient:
    account = settings.required("storage_account_name")
    container, _ = settings.required("container_name"), settings.required("key")
    if not re.fullmatch("[a-z0-9]+", account):  # it becomes part of the host that gets the login
        raise TenvError("storage_account_name is not a storage account's name", "correct it")
    cloud = azure_login.cloud_of(settings)
    url = f"https://{account}.blob.{cloud.storage_suffix}"
    credential = azure_login.for_storage(settings, cloud, account)
    return settings.session.once(_client, url, container, credential)


def _customer_key(key: str) -> CustomerProvidedEncryptionKey | None:
    digest = base64.b64encode(hashlib.sha256(base64.b64decode(key)).digest()).decode()
    return CustomerProvidedEncryptionKey(key, digest) if key else None


def _client(session: Session, url: str, container: str, credential: Any) -> ContainerClient:
    return ContainerClient(
        url,
        container,
        credential,
        connection_timeout=session.timeout,
        read_timeout=session.timeout,
        # By default its first wait is fifteen seconds.
        retry_policy=LinearRetry(backoff=1, retry_total=2, random_jitter_range=0),
        connection_verify=session.authorities,
    )
