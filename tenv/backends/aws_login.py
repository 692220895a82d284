"""Signing in to AWS with the `s3` backend's settings, in the engines' order."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import botocore.loaders
import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, ConnectionError, HTTPClientError

from tenv.backends.settings import Session, Settings
from tenv.errors import TenvError
from tenv.hcl.scanner import UnknownValueError

T = TypeVar("T")

_PROFILE_WINS_FROM = (1, 7)  # in both engines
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


def with_client(settings: Settings, use: Callable[[Any], T]) -> T:
    """Old engines rank keys in variables above the backend's profile, and new ones below.

    A lock may not know the version yet, so where one of the two fails, the other is tried.
    """
    login = _login(settings)
    has_variables = settings.text("AWS_ACCESS_KEY_ID") or (login.profile and _unit_role(settings))
    if not (login.profile and has_variables) or login.keys[0]:
        return use(_signed_in(settings, login))
    first, second = login, replace(login, profile="")
    is_old = settings.version is not None and settings.version.minor < _PROFILE_WINS_FROM
    if is_old or settings.flag("use_legacy_workflow"):
        first, second = second, first
    try:
        return use(_signed_in(settings, first))
    except (ConnectionError, HTTPClientError):
        raise
    except (BotoCoreError, ClientError) as failure:
        try:
            return use(_signed_in(settings, second))
        except (BotoCoreError, ClientError):
            raise failure from None


def _signed_in(settings: Settings, login: _Login) -> Any:
    session = settings.session
    region = settings.text("region", "AWS_REGION", "AWS_DEFAULT_REGION")
    keys: tuple[str, ...] = ()
    # Terragrunt hands its role to the engine in variables, which a profile or keys override.
    if not (login.profile or login.keys[0]) and (arn := _unit_role(settings)):
        operation, arguments = "assume_role", _role_arguments({"role_arn": arn})
        if token := _unit_token(settings):
            operation, arguments["WebIdentityToken"] = "assume_role_with_web_identity", token
        keys = session.once(_assume, login, keys, (region, ""), operation, arguments)
    for operation, arguments in _roles(settings):
        sts = (settings.text("sts_region") or region, _endpoint(settings, "sts", "sts_endpoint"))
        keys = session.once(_assume, login, keys, sts, operation, arguments)
    return session.once(_client, "s3", login, keys, region, _endpoint(settings, "s3", "endpoint"))


def _unit_role(settings: Settings) -> str:
    return _of_unit(settings, "iam_role", "TG_IAM_ASSUME_ROLE", "TERRAGRUNT_IAM_ROLE")


def _unit_token(settings: Settings) -> str:
    try:
        written = _of_unit(
            settings,
            "iam_web_identity_token",
            "TG_IAM_ASSUME_ROLE_WEB_IDENTITY_TOKEN",
            "TERRAGRUNT_IAM_ASSUME_ROLE_WEB_IDENTITY_TOKEN",
            "TERRAGRUNT_IAM_WEB_IDENTITY_TOKEN",
        )
    except UnknownValueError:  # the user's own login may be enough for the role
        return ""
    return settings.hidden(settings.file_or_itself(written).strip())


def _of_unit(settings: Settings, name: str, *variables: str) -> str:
    if settings.unit is None:
        return ""
    if value := settings.text(*variables):
        return value
    found = settings.unit.setting(name)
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
    for path in (settings.path(os.path.expandvars(each)) for each in written if each):
        content = settings.content(path) if os.path.isfile(path) else b""
        if b"credential_process" in content.lower() and not settings.is_users_own(path, ".aws"):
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
