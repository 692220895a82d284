"""The `http` backend, which GitLab's managed state is too."""

from __future__ import annotations

import os
import ssl
import tempfile

import httpx

from tenv import limits
from tenv.backends import web
from tenv.backends.settings import Session, Settings
from tenv.errors import TenvError
from tenv.formats.text import Origin
from tenv.project.state import backend, state_format, writers
from tenv.project.state.writers import Reading
from tenv.remote import http, urls


def read(settings: Settings) -> Reading:
    session = settings.session
    address = settings.required("address", "TF_HTTP_ADDRESS")
    if not address.lower().startswith(("http://", "https://")):
        raise TenvError("the http backend's address is not a URL", "start it with https://")
    if settings.workspace != backend.DEFAULT_WORKSPACE:
        raise TenvError("the http backend has no workspaces", "select the default workspace")
    user = settings.text("username", "TF_HTTP_USERNAME")
    login = (user, settings.secret("password", "TF_HTTP_PASSWORD")) if user else None
    headers = {
        name: settings.hidden(str(value))
        for each in settings.objects("headers")
        for name, value in each.items()
    }
    tls = (
        settings.flag("skip_cert_verification"),
        settings.text("client_ca_certificate_pem", "TF_HTTP_CLIENT_CA_CERTIFICATE_PEM"),
        settings.text("client_certificate_pem", "TF_HTTP_CLIENT_CERTIFICATE_PEM"),
        settings.secret("client_private_key_pem", "TF_HTTP_CLIENT_PRIVATE_KEY_PEM"),
    )
    if login := login or urls.user_and_password(address):
        headers = {
            name: value for name, value in headers.items() if name.lower() != "authorization"
        }
        headers["Authorization"] = http.basic(login)
    client = session.once(_client, *tls)

    def read_state(response: httpx.Response) -> Reading:
        if "html" in response.headers.get("content-type", "") and response.history:
            problem = f"{urls.shown(address)} leads to a web page, probably a login page"
            raise TenvError(problem, "check the backend's address and your credentials")
        chunks = web.chunks(client, response, state_format.CHUNK, limits.REMOTE_STATE_BYTES)
        return state_format.read(chunks, Origin(urls.shown(address)))

    # GitLab, for one, answers 404 for a project that a token may not see.
    has_login = headers or tls[2] or "token" in address.partition("?")[2].lower()
    missing = Reading(writers.NONE, doubt=writers.MAY_BE_HIDDEN if has_login else "")
    return web.read(client, "GET", address, headers, read_state) or missing


def _client(
    session: Session, trusts_any: bool, authority: str, certificate: str, key: str
) -> http.Client:
    if trusts_any:
        trust = httpx.create_ssl_context(verify=False)
    elif authority:
        trust = ssl.create_default_context(cadata=authority)
    else:
        trust = http.trust(session.environ)
    if certificate:
        with tempfile.TemporaryDirectory() as private:  # Python loads a key only from a file
            path = os.path.join(private, "client.pem")
            with open(path, "w") as stream:
                stream.write(f"{certificate}\n{key}\n")
            trust.load_cert_chain(path, password="")
    return web.client(session, trust)
