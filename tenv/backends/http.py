"""The `http` backend, which GitLab's managed state is too."""

from __future__ import annotations

import httpx

from tenv.backends import web
from tenv.backends.settings import Settings
from tenv.errors import TenvError
from tenv.project.state import backend, writers
from tenv.project.state.writers import Reading
from tenv.remote import http, urls


def workspaces(settings: Settings) -> list[str]:
    return [backend.DEFAULT_WORKSPACE]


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
    tls = web.Tls(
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
    client = session.once(web.client, tls)

    def read_state(response: httpx.Response) -> Reading:
        if "html" in response.headers.get("content-type", "") and response.history:
            problem = f"{urls.shown(address)} leads to a web page, probably a login page"
            raise TenvError(problem, "check the backend's address and your credentials")
        return web.state_in(client, response, urls.shown(address))

    # GitLab, for one, answers 404 for a project that a token may not see.
    has_login = headers or tls.certificate or "token" in address.partition("?")[2].lower()
    missing = Reading(writers.NONE, doubt=writers.MAY_BE_HIDDEN if has_login else "")
    return web.read(client, "GET", address, headers, read_state) or missing
