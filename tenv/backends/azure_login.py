"""Signing in to Azure with the engines' settings and `ARM_` variables, in the engines' order."""

from __future__ import annotations

import base64
import json
import os
from typing import Any, NamedTuple
from urllib.parse import quote

from azure import identity
from azure.core.credentials import TokenCredential

from tenv.backends import web
from tenv.backends.settings import Session, Settings
from tenv.errors import TenvError


class Cloud(NamedTuple):
    storage_suffix: str
    authority: str
    manager: str


class _Principal(NamedTuple):
    method: str
    tenant: str
    client: str
    proof: tuple[Any, ...] = ()


_PUBLIC = Cloud("core.windows.net", "login.microsoftonline.com", "https://management.azure.com")
_CLOUDS = {
    "public": _PUBLIC,
    "global": _PUBLIC,
    "usgovernment": Cloud(
        "core.usgovcloudapi.net", "login.microsoftonline.us", "https://management.usgovcloudapi.net"
    ),
    "china": Cloud(
        "core.chinacloudapi.cn", "login.chinacloudapi.cn", "https://management.chinacloudapi.cn"
    ),
}
_AUDIENCE = "api://AzureADTokenExchange"


def _spellings(name: str) -> tuple[str, str]:
    return name, f"ARM_{name.upper()}"


def cloud_of(settings: Settings) -> Cloud:
    if host := settings.text(*_spellings("metadata_host"), "ARM_METADATA_HOSTNAME"):
        return settings.session.once(_described_by, host)
    name = settings.text(*_spellings("environment")).lower() or "public"
    if name not in _CLOUDS:
        raise TenvError(f"tenv knows no Azure environment '{name}'", "set metadata_host instead")
    return _CLOUDS[name]


def _described_by(session: Session, host: str) -> Cloud:
    found = web.document(session, f"https://{host}/metadata/endpoints?api-version=2022-09-01")
    if not isinstance(found, dict):
        raise TenvError(f"{host} describes no Azure cloud", "check metadata_host")
    login = found["authentication"]["loginEndpoint"]
    return Cloud(found["suffixes"]["storage"], login, found["resourceManager"].rstrip("/"))


def for_storage(settings: Settings, cloud: Cloud, account: str) -> Any:
    """A credential in a form that the blob client takes."""
    key = settings.secret(*_spellings("access_key"))
    if not key:
        if signature := settings.secret(*_spellings("sas_token")):
            return signature
        credential = settings.session.once(_credential, cloud, _principal(settings))
        if settings.flag("use_azuread_auth", "ARM_USE_AZUREAD"):
            return credential
        subscription = settings.text(*_spellings("subscription_id")) or _cli_subscription(settings)
        names = (subscription, settings.required("resource_group_name"), account)
        key = settings.hidden(settings.session.once(_account_key, cloud, credential, *names))
    return {"account_name": account, "account_key": key}


def _value_or_file(settings: Settings, name: str, *more_paths: str) -> str:
    path = settings.text(*_spellings(f"{name}_file_path"), *more_paths)
    return settings.text(*_spellings(name)) or (path and settings.content(path).decode().strip())


def _principal(settings: Settings) -> _Principal:
    tenant, client = settings.text(*_spellings("tenant_id")), _value_or_file(settings, "client_id")
    certificate = base64.b64decode(settings.secret(*_spellings("client_certificate")))
    if path := settings.text(*_spellings("client_certificate_path")):
        certificate = settings.content(path)
    if certificate:
        password = settings.secret(*_spellings("client_certificate_password"))
        return _Principal("certificate", tenant, client, (certificate, password))
    if secret := settings.hidden(_value_or_file(settings, "client_secret")):
        return _Principal("secret", tenant, client, (secret,))
    if settings.flag(*_spellings("use_oidc")):
        token = _value_or_file(settings, "oidc_token", "AZURE_FEDERATED_TOKEN_FILE")
        if token := settings.hidden(token or _from_ci(settings)):
            return _Principal("assertion", tenant, client, (token,))
    if settings.flag(*_spellings("use_msi")):
        return _Principal("managed", tenant, client)
    if settings.flag(*_spellings("use_aks_workload_identity")):
        return _Principal("workload", tenant, client)
    if settings.text(*_spellings("use_cli")).lower() == "false":
        raise TenvError(
            "the azurerm backend has no way to sign in", "set ARM_ACCESS_KEY, or use_cli"
        )
    return _Principal("cli", tenant, client)


def _from_ci(settings: Settings) -> str:
    """The job's own identity, from GitHub Actions or Azure Pipelines. Elsewhere there is none."""
    url = settings.text(
        *_spellings("oidc_request_url"), "ACTIONS_ID_TOKEN_REQUEST_URL", "SYSTEM_OIDCREQUESTURI"
    )
    token = settings.secret(
        *_spellings("oidc_request_token"), "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "SYSTEM_ACCESSTOKEN"
    )
    if not (url and token):
        return ""
    connection = settings.text(
        *_spellings("ado_pipeline_service_connection_id"),
        "ado_service_connection_id",
        "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
        "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
    )
    url += "&" if "?" in url else "?"
    if connection:
        url += f"api-version=7.1&serviceConnectionId={quote(connection)}"
        return str(settings.session.once(web.document, url, token, "POST")["oidcToken"])
    url += f"audience={quote(_AUDIENCE, safe='')}"
    return str(settings.session.once(web.document, url, token)["value"])


def _credential(session: Session, cloud: Cloud, principal: _Principal) -> TokenCredential:
    method, tenant, client, proof = principal
    options: dict[str, Any] = {
        "authority": cloud.authority,
        "disable_instance_discovery": True,
        "connection_verify": session.authorities,
    }
    if method == "certificate":
        return identity.CertificateCredential(
            tenant, client, certificate_data=proof[0], password=proof[1] or None, **options
        )
    if method == "secret":
        return identity.ClientSecretCredential(tenant, client, proof[0], **options)
    if method == "assertion":
        return identity.ClientAssertionCredential(tenant, client, lambda: str(proof[0]), **options)
    if method == "workload":
        return identity.WorkloadIdentityCredential(
            tenant_id=tenant or None, client_id=client or None, **options
        )
    if method == "managed":
        return identity.ManagedIdentityCredential(client_id=client or None)
    return identity.AzureCliCredential(tenant_id=tenant)


def _cli_subscription(settings: Settings) -> str:
    """The one that `az account set` chose."""
    directory = settings.text("AZURE_CONFIG_DIR") or os.path.expanduser("~/.azure")
    path = os.path.join(directory, "azureProfile.json")
    profile = json.loads(settings.content(path)) if os.path.isfile(path) else {}
    for subscription in profile.get("subscriptions", ()):
        if subscription.get("isDefault"):
            return str(subscription["id"])
    raise TenvError("no Azure subscription is chosen", "run `az login`, or set ARM_SUBSCRIPTION_ID")


def _account_key(session: Session, cloud: Cloud, credential: TokenCredential, *names: str) -> str:
    subscription, group, account = (quote(name, safe="") for name in names)
    url = (
        f"{cloud.manager}/subscriptions/{subscription}/resourceGroups/{group}/providers"
        f"/Microsoft.Storage/storageAccounts/{account}/listKeys?api-version=2023-01-01"
    )
    token = credential.get_token(f"{cloud.manager}/.default").token
    found = web.document(session, url, token, "POST")
    if found is None:
        problem = f"the resource group {group} has no storage account {account}"
        raise TenvError(problem, "check their names, and the subscription")
    return str(found["keys"][0]["value"])
