"""The `s3` backend."""

from __future__ import annotations

import base64
import os
import posixpath
import threading
from dataclasses import dataclass
from typing import Any

import botocore.loaders
import botocore.session
from botocore.config import Config
from botocore.exceptions import ClientError

from tenv.backends import ranges
from tenv.backends.settings import Session, Settings
from tenv.errors import TenvError
from tenv.project import tree
from tenv.project.state import backend
from tenv.project.state.writers import Reading

_CONNECTIONS = 64
_MAKING_A_CLIENT = threading.Lock()  # which botocore does not make safe for threads


@dataclass(frozen=True)
class _Login:
    """All that decides the first credentials, and how a client connects."""

    profile: str
    keys: tuple[str, str, str]
    files: dict[str, str]  # by botocore's name for each
    asks_metadata: bool
    verify: bool | str | None
    options: dict[str, Any]  # of botocore's Config


def read(settings: Settings) -> Reading:
    bucket, key = settings.required("bucket"), settings.required("key")
    written = settings.value("workspace_key_prefix")
    prefix = "env:" if written is None else str(written)
    if settings.workspace != backend.DEFAULT_WORKSPACE:
        key = posixpath.normpath("/".join(filter(None, [prefix, settings.workspace, key])))
    options: dict[str, Any] = {"Bucket": bucket, "Key": key}
    if customer_key := settings.secret("sse_customer_key", "AWS_SSE_CUSTOMER_KEY"):
        options["SSECustomerAlgorithm"] = "AES256"
        options["SSECustomerKey"] = base64.b64decode(customer_key)
    client = _signed_in(settings)

    def fetch(start: int, size: int) -> bytes:
        try:
            reply = client.get_object(Range=f"bytes={start}-{start + size - 1}", **options)
        except ClientError as error:
            if error.response["Error"]["Code"] in ("NoSuchKey", "InvalidRange"):
                return b""
            raise
        with reply["Body"]:
            if start and "ContentRange" not in reply:  # a server that ignores ranges
                return b""
            return bytes(reply["Body"].read(size))

    def has_more() -> bool:
        page = settings.session.once(
            _first_page, client, bucket, prefix and posixpath.normpath(prefix)
        )
        ending = f"/{posixpath.normpath(key)}"
        names = (each["Key"] for each in page.get("Contents", ()))
        return bool(page.get("IsTruncated")) or any(name.endswith(ending) for name in names)

    return ranges.read(fetch, f"s3://{bucket}/{key}", has_more)


def _first_page(_: Session, client: Any, bucket: str, prefix: str) -> Any:
    return client.list_objects_v2(Bucket=bucket, Prefix=prefix)


def _signed_in(settings: Settings) -> Any:
    session, login = settings.session, _login(settings)
    region = settings.text("region", "AWS_REGION", "AWS_DEFAULT_REGION")
    keys: tuple[str, ...] = ()
    # Terragrunt hands its role to the engine in variables, which a profile or keys override.
    if not (login.profile or login.keys[0]) and (arn := _terragrunt_role(settings)):
        arguments = _role_arguments({"role_arn": arn})
        keys = session.once(_assume, login, keys, (region, ""), "assume_role", arguments)
    for operation, arguments in _roles(settings):
        sts = (settings.text("sts_region") or region, _endpoint(settings, "sts", "sts_endpoint"))
        keys = session.once(_assume, login, keys, sts, operation, arguments)
    return session.once(_client, "s3", login, keys, region, _endpoint(settings, "s3", "endpoint"))


def _terragrunt_role(settings: Settings) -> str:
    if settings.unit is None:
        return ""
    if arn := settings.text("TG_IAM_ASSUME_ROLE", "TERRAGRUNT_IAM_ROLE"):
        return arn
    found = settings.unit.setting("iam_role")
    return found[0] if found else ""


def _endpoint(settings: Settings, service: str, old_name: str) -> str:
    variables = (f"AWS_ENDPOINT_URL_{service.upper()}", f"AWS_{service.upper()}_ENDPOINT")
    found = settings.text(f"endpoints.{service}", old_name, *variables)
    return f"https://{found}" if found and "://" not in found else found


def _login(settings: Settings) -> _Login:
    profile = settings.text("profile")
    credentials = [
        *settings.texts("shared_credentials_files"),
        settings.text("shared_credentials_file"),
    ]
    files = {
        "credentials_file": _file_with(settings, credentials, profile),
        "config_file": _file_with(settings, settings.texts("shared_config_files"), profile),
    }
    authority = settings.text("custom_ca_bundle")
    verify = False if settings.flag("insecure") else authority and settings.path(authority)
    style = "path" if settings.flag("use_path_style", "force_path_style") else "virtual"
    proxies = {scheme: settings.secret(f"{scheme}_proxy") for scheme in ("http", "https")}
    options = {
        "s3": {"addressing_style": style},
        "use_fips_endpoint": settings.flag("use_fips_endpoint") or None,
        "use_dualstack_endpoint": settings.flag("use_dualstack_endpoint") or None,
        "proxies": {scheme: url for scheme, url in proxies.items() if url} or None,
    }
    return _Login(
        profile,
        (settings.secret("access_key"), settings.secret("secret_key"), settings.secret("token")),
        {name: path for name, path in files.items() if path},
        not settings.flag("skip_metadata_api_check"),
        None if verify == "" else verify,
        options,
    )


def _file_with(settings: Settings, written: list[str], profile: str) -> str:
    """botocore reads one file of each kind, so it gets the last that has the profile."""
    name = profile or settings.text("AWS_PROFILE") or "default"
    found = ""
    for path in (settings.path(each) for each in written if each):
        content = settings.content(path) if os.path.isfile(path) else b""
        is_users = tree.is_within(os.path.normpath(path), os.path.expanduser(f"~{os.sep}.aws"))
        if b"credential_process" in content.lower() and not is_users:
            raise TenvError(
                f"{path} has a credential_process, and tenv runs no program that a project names",
                "move the profile to ~/.aws, and take the file out of the backend's settings",
            )
        if not found or f"{name}]".encode() in content:
            found = path
    return found


def _roles(settings: Settings) -> list[tuple[str, dict[str, Any]]]:
    """The calls to STS, in order."""
    calls = []
    for role in settings.objects("assume_role_with_web_identity"):
        place = "assume_role_with_web_identity."
        token = settings.secret(f"{place}web_identity_token", "AWS_WEB_IDENTITY_TOKEN")
        if not token:
            path = settings.required(
                f"{place}web_identity_token_file", "AWS_WEB_IDENTITY_TOKEN_FILE"
            )
            token = settings.hidden(settings.content(path).decode().strip())
        arn = settings.required(f"{place}role_arn", "AWS_ROLE_ARN")
        arguments = _role_arguments(role | {"role_arn": arn}) | {"WebIdentityToken": token}
        calls.append(("assume_role_with_web_identity", arguments))
    roles = settings.objects("assume_role")
    if not roles and settings.text("role_arn"):  # the spelling before 1.6
        role = {name: settings.value(name) for name in ("role_arn", "session_name", "external_id")}
        later = ("policy", "policy_arns", "tags", "transitive_tag_keys")
        roles = [role | {name: settings.value(f"assume_role_{name}") for name in later}]
    return calls + [
        ("assume_role", _role_arguments(role)) for role in roles if role.get("role_arn")
    ]


def _role_arguments(role: dict[str, Any]) -> dict[str, Any]:
    arguments = {
        "RoleArn": role["role_arn"],
        "RoleSessionName": role.get("session_name") or "tenv",
        "ExternalId": role.get("external_id"),
        "SourceIdentity": role.get("source_identity"),
        "Policy": (role.get("policy") or "").strip(),
        "PolicyArns": [{"arn": arn} for arn in role.get("policy_arns") or ()],
        "Tags": [{"Key": key, "Value": value} for key, value in (role.get("tags") or {}).items()],
        "TransitiveTagKeys": role.get("transitive_tag_keys"),
    }
    return {name: value for name, value in arguments.items() if value}


def _assume(
    session: Session,
    login: _Login,
    keys: tuple[str, ...],
    sts: tuple[str, str],
    operation: str,
    arguments: dict[str, Any],
) -> tuple[str, ...]:
    if operation != "assume_role":  # which needs no credentials, so none are sought
        keys = ("unused", "unused", "")
    client = session.once(_client, "sts", login, keys, *sts)
    granted = getattr(client, operation)(**arguments)["Credentials"]
    return granted["AccessKeyId"], granted["SecretAccessKey"], granted["SessionToken"]


def _client(
    session: Session, service: str, login: _Login, keys: tuple[str, ...], region: str, endpoint: str
) -> Any:
    """With `keys` where there are any, and otherwise with what botocore's own chain finds."""
    key, secret, token = keys or login.keys
    config = Config(
        connect_timeout=session.timeout,
        read_timeout=session.timeout,
        retries={"mode": "standard", "total_max_attempts": 2},
        max_pool_connections=_CONNECTIONS,
        **login.options,
    )
    with _MAKING_A_CLIENT:
        core = botocore.session.Session(profile=login.profile or None)
        core.register_component("data_loader", session.once(_loader))
        for name, path in login.files.items():
            core.set_config_variable(name, path)
        if not login.asks_metadata:
            core.get_component("credential_provider").remove("iam-role")
        verify = login.verify
        if verify is None and not core.get_config_variable("ca_bundle"):
            verify = session.authorities
        return core.create_client(
            service,
            region or None,
            endpoint_url=endpoint or None,
            verify=verify,
            config=config,
            aws_access_key_id=key or None,
            aws_secret_access_key=secret or None,
            aws_session_token=token or None,
        )


def _loader(_: Session) -> Any:
    """It keeps the services' descriptions, which take longer to load than a request takes."""
    return botocore.loaders.create_loader()
