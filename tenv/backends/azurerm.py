"""The `azurerm` backend."""

from __future__ import annotations

import base64
import hashlib
import re
from typing import Any

from azure.core.exceptions import HttpResponseError
from azure.storage.blob import ContainerClient, CustomerProvidedEncryptionKey

from tenv.backends import azure_login, ranges
from tenv.backends.settings import Session, Settings
from tenv.errors import TenvError
from tenv.project.state import backend
from tenv.project.state.writers import Reading


def read(settings: Settings) -> Reading:
    account = settings.required("storage_account_name")
    container, key = settings.required("container_name"), settings.required("key")
    if not re.fullmatch("[a-z0-9]+", account):  # it becomes part of the host that gets the login
        raise TenvError("storage_account_name is not a storage account's name", "correct it")
    if settings.workspace != backend.DEFAULT_WORKSPACE:
        key += f"env:{settings.workspace}"
    cloud = azure_login.cloud_of(settings)
    url = f"https://{account}.blob.{cloud.storage_suffix}"
    credential = azure_login.for_storage(settings, cloud, account)
    client = settings.session.once(_client, url, container, credential)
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

    def has_more() -> bool:
        return any(client.list_blob_names(name_starts_with=f"{key}env:"))

    return ranges.read(fetch, f"{url}/{container}/{key}", has_more)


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
        retry_total=0,  # its first wait is fifteen seconds
        connection_verify=session.authorities,
    )
