"""The `consul` backend."""

from __future__ import annotations

import json
from collections.abc import Iterator
from urllib.parse import quote, urlencode

from tenv.backends import ranges, web
from tenv.backends.settings import Settings
from tenv.errors import TenvError
from tenv.project.state import backend
from tenv.project.state.writers import Reading
from tenv.remote import http

_ADDRESS = ("address", "CONSUL_HTTP_ADDR")
_WORKSPACE = "-env:"


class _Store:
    def __init__(self, settings: Settings) -> None:
        self.path = settings.required("path").removeprefix("/")
        scheme, _, host = (settings.text(*_ADDRESS) or "127.0.0.1:8500").rpartition("://")
        if scheme not in ("", "http", "https"):
            raise TenvError("tenv reads Consul only over HTTP", "give the backend such an address")
        if scheme != "https":
            scheme = settings.text("scheme") or (
                "https" if settings.flag("CONSUL_HTTP_SSL") else ""
            )
        self._url = f"{scheme or 'http'}://{host.rstrip('/')}/v1/kv/"
        query = {
            "dc": settings.text("datacenter"),
            "ns": settings.text("CONSUL_NAMESPACE"),
            "partition": settings.text("CONSUL_PARTITION"),
        }
        self._query = {name: value for name, value in query.items() if value}
        self._headers = _login(settings)
        tls = web.Tls(
            settings.text("CONSUL_HTTP_SSL_VERIFY").lower() in ("0", "f", "false"),
            _text_in(settings, "ca_file", "CONSUL_CACERT"),
            _text_in(settings, "cert_file", "CONSUL_CLIENT_CERT"),
            _text_in(settings, "key_file", "CONSUL_CLIENT_KEY"),
        )
        self._client = settings.session.once(web.client, tls)

    def get(self, key: str, **query: str) -> bytes:
        url = f"{self._url}{quote(key.removeprefix('/'))}?{urlencode(self._query | query)}"
        return web.body(self._client, "GET", url, self._headers) or b""


def read(settings: Settings) -> Reading:
    store = _Store(settings)
    key = store.path
    if settings.workspace != backend.DEFAULT_WORKSPACE:
        key += _WORKSPACE + settings.workspace

    def parts() -> Iterator[bytes]:
        """A large state is an index of its parts."""
        value = store.get(key, raw="")
        if not value.startswith(b'{"chunks":'):
            yield value
            return
        for name in json.loads(value)["chunks"]:
            if not (part := store.get(name, raw="")):
                raise TenvError(f"a part of the state at {key} is missing", "try again")
            yield part

    return settings.doubting(ranges.read_parts(parts(), f"the Consul key {key}"), *_ADDRESS)


def workspaces(settings: Settings) -> list[str]:
    store = _Store(settings)
    start = store.path + _WORKSPACE
    keys = json.loads(store.get(start, keys="", separator="/") or "[]")
    names = (key.removeprefix(start) for key in keys)
    return [backend.DEFAULT_WORKSPACE, *(name for name in names if "/" not in name)]


def _login(settings: Settings) -> dict[str, str]:
    headers = {}
    token = settings.text("access_token") or _text_in(settings, "CONSUL_HTTP_TOKEN_FILE").strip()
    if token := settings.hidden(token or settings.text("CONSUL_HTTP_TOKEN")):
        headers["X-Consul-Token"] = token
    if login := settings.text("http_auth", "CONSUL_HTTP_AUTH"):
        user, _, password = login.partition(":")
        headers["Authorization"] = http.basic((user, settings.hidden(password)))
    return headers


def _text_in(settings: Settings, *names: str) -> str:
    """Of the file that a setting names, if any."""
    path = settings.text(*names)
    return settings.content(path).decode() if path else ""
