"""Signing in to a cluster with the `kubernetes` backend's settings and `KUBE_` variables."""

from __future__ import annotations

import json
import os
import tempfile
import threading
from pathlib import Path
from typing import Any, NamedTuple

import urllib3
from kubernetes.client import Configuration, rest
from kubernetes.config import kube_config, load_incluster_config

from tenv import limits
from tenv.backends import web
from tenv.backends.settings import Session, Settings
from tenv.errors import TenvError
from tenv.remote import http, urls

_CONNECTIONS = 64
_RETRIES = urllib3.Retry(2, redirect=False, backoff_factor=0.2, status_forcelist=(429, 503))
_LOADING = threading.Lock()  # the library keeps a table of its temporary files


class _Login(NamedTuple):
    host: str = ""
    authorization: str = ""
    tls: web.Tls = web.Tls()
    server_name: str = ""
    proxy: str = ""


class _Choice(NamedTuple):
    """Which parts of the kubeconfig files count."""

    context: str
    cluster: str
    user: str
    has_token: bool  # so that the files' user need not sign in
    may_run_programs: bool


class Cluster:
    def __init__(self, session: Session, login: _Login) -> None:
        self._login, self._timeout = login, session.timeout
        configuration = Configuration(host=login.host)
        configuration.verify_ssl = not login.tls.trusts_any
        configuration.tls_server_name = login.server_name or None
        configuration.proxy = login.proxy or configuration.proxy
        configuration.connection_pool_maxsize = _CONNECTIONS
        self._pool = rest.RESTClientObject(configuration).pool_manager
        self._pool.connection_pool_kw["ssl_context"] = login.tls.context(session)

    def get(self, path: str, accept: str = "application/json") -> Any:
        """None for what does not exist."""
        url, headers = self._login.host + path, {"Accept": accept}
        if self._login.authorization:
            headers["Authorization"] = self._login.authorization
        with self._pool.request(
            "GET",
            url,
            headers=headers,
            timeout=self._timeout,
            retries=_RETRIES,
            preload_content=False,
        ) as reply:
            data = reply.read(limits.BACKEND_REPLY_BYTES)
        if reply.status not in (200, 404):
            problem = f"{urls.shown(url)} answered {reply.status} {reply.reason}"
            raise TenvError(problem, "check the backend's settings and your credentials")
        found = json.loads(data)  # only a cluster's own 404 is JSON
        return found if reply.status == 200 else None


def cluster(settings: Settings) -> Cluster:
    """As in the engines, each setting replaces that part of what the pod or a kubeconfig gives."""
    session, given = settings.session, _authorization(settings)
    if settings.flag("in_cluster_config", "KUBE_IN_CLUSTER_CONFIG"):
        found = session.once(_of_pod)
    elif settings.objects("exec") and not given:
        raise TenvError(
            "the backend has an exec block, and tenv runs no program that a project names",
            "set KUBE_TOKEN, or move the block to ~/.kube/config",
        )
    elif paths := _paths(settings):
        choice = _Choice(
            settings.text("config_context", "KUBE_CTX"),
            settings.text("config_context_cluster", "KUBE_CTX_CLUSTER"),
            settings.text("config_context_auth_info", "KUBE_CTX_AUTH_INFO"),
            bool(given),
            all(_is_users_own(settings, path) for path in paths),
        )
        found = session.once(_of_files, paths, choice)
    else:
        found = _Login()
    tls = web.Tls(
        settings.flag("insecure", "KUBE_INSECURE") or found.tls.trusts_any,
        settings.text("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA") or found.tls.authority,
        settings.text("client_certificate", "KUBE_CLIENT_CERT_DATA") or found.tls.certificate,
        settings.secret("client_key", "KUBE_CLIENT_KEY_DATA") or found.tls.key,
    )
    host = (settings.text("host", "KUBE_HOST") or found.host).rstrip("/")
    if not host:
        raise settings.lack_of("config_path or host")
    authorization = given or found.authorization
    settings.hidden(authorization.partition(" ")[2])
    proxy = settings.text("proxy_url", "KUBE_PROXY_URL") or found.proxy
    host = host if "://" in host else f"https://{host}"
    return session.once(Cluster, _Login(host, authorization, tls, found.server_name, proxy))


def _authorization(settings: Settings) -> str:
    if token := settings.text("token", "KUBE_TOKEN"):
        return f"Bearer {token}"
    user = settings.text("username", "KUBE_USER")
    return http.basic((user, settings.secret("password", "KUBE_PASSWORD"))) if user else ""


def _paths(settings: Settings) -> list[str]:
    """The engines do not read ~/.kube/config unless it is named."""
    one, several = settings.text("config_path", "KUBE_CONFIG_PATH"), settings.texts("config_paths")
    written = [one] if one else several or settings.text("KUBE_CONFIG_PATHS").split(os.pathsep)
    return [path for path in map(settings.path, written) if os.path.isfile(path)]


def _is_users_own(settings: Settings, path: str) -> bool:
    variables = ("KUBECONFIG", "KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS")
    named = [each for name in variables for each in settings.text(name).split(os.pathsep) if each]
    is_named = os.path.realpath(path) in (os.path.realpath(os.path.expanduser(n)) for n in named)
    return is_named or settings.is_users_own(path, ".kube")


def _of_pod(_: Session) -> _Login:
    configuration = Configuration()
    load_incluster_config(configuration)
    return _login_of(configuration)


def _of_files(_: Session, paths: list[str], choice: _Choice) -> _Login:
    """The library writes keys to files, and would remove them only at an exit that a shim skips."""
    try:
        merged = kube_config.KubeConfigMerger(os.pathsep.join(paths))
    except Exception:  # the parser's complaint quotes the file
        raise TenvError(f"{' or '.join(paths)} is no kubeconfig", "correct it") from None
    files, config = merged.config_files.values(), merged.config
    name = choice.context or next(filter(None, (f.get("current-context") for f in files)), "")
    context = config["contexts"].get_with_name(name).value["context"]
    context["cluster"] = choice.cluster or context.get("cluster")
    context["user"] = choice.user or context.get("user")
    for each in config.value["users"]:
        if each.value["name"] == context["user"]:
            _restrict(each.value.get("user") or {}, each.path, choice)
    configuration = Configuration()
    with _LOADING, tempfile.TemporaryDirectory() as private:
        options = {"config_base_path": None, "temp_file_path": private}
        kube_config.KubeConfigLoader(config, name, **options).load_and_set(configuration)
        return _login_of(configuration)


def _restrict(user: dict[str, Any], path: str, choice: _Choice) -> None:
    """An `auth-provider` is not refreshed, since that would use up the token in the file."""
    provided = (user.pop("auth-provider", None) or {}).get("config") or {}
    if token := provided.get("id-token") or provided.get("access-token"):
        user["token"] = token
    if choice.has_token:
        user.pop("exec", None)
    if user.get("exec") and not choice.may_run_programs:
        raise TenvError(
            f"{path} signs in with a program, and tenv runs no program that a project names",
            "keep the backend's kubeconfig in ~/.kube, or set KUBE_TOKEN",
        )


def _login_of(configuration: Any) -> _Login:
    files = (configuration.ssl_ca_cert, configuration.cert_file, configuration.key_file)
    texts = (Path(path).read_text() if path else "" for path in files)
    return _Login(
        configuration.host,
        configuration.api_key.get("BearerToken", "").strip(),
        web.Tls(not configuration.verify_ssl, *texts),
        configuration.tls_server_name or "",
        configuration.proxy or "",
    )
