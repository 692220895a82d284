"""HCP Terraform and Terraform Enterprise: the `cloud` block and the `remote` backend."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, urlencode, urljoin

from tenv.backends import paging, web
from tenv.backends.settings import Session, Settings
from tenv.errors import TenvError
from tenv.formats.text import Origin
from tenv.hcl import documents
from tenv.project.state import backend, writers
from tenv.project.state.writers import Reading
from tenv.remote import urls
from tenv.tools import TERRAFORM, Tool
from tenv.version import Version
from tenv.world import World

_HCP = "app.terraform.io"
_VARIABLE_PREFIX = "TF_TOKEN_"


class _Organization:
    def __init__(self, settings: Settings) -> None:
        self._session = session = settings.session
        host = settings.text(*_names(settings, "hostname")).lower().removesuffix(":443") or _HCP
        if not host.replace(".", "").replace("-", "").replace(":", "").isalnum():
            raise TenvError("the backend's hostname is not a host's name", "correct it")
        self.host, self.name = host, settings.required(*_names(settings, "organization"))
        self.path = f"organizations/{quote(self.name, safe='')}"
        self._token = settings.hidden(settings.text("token") or session.once(_token, host))
        self._api = session.once(_api, host)

    def get(self, path: str) -> Any:
        return web.document(self._session, self._api + path, self._token)

    def download(self, address: str, place: str) -> Reading | None:
        """An address on another host is signed. It is a secret, and needs no token."""
        url, client = urljoin(self._api, address), self._session.once(web.client)
        headers = web.bearer(self._token if urls.origin(url) == urls.origin(self._api) else "")
        try:
            return web.read(client, "GET", url, headers, lambda r: web.state_in(client, r, place))
        except TenvError as error:
            raise TenvError(
                error.problem.replace(urls.shown(url), place), error.next_step
            ) from None


def read(settings: Settings) -> Reading:
    name, organization = _workspace(settings), _Organization(settings)
    found = organization.get(f"{organization.path}/workspaces/{quote(name, safe='')}")
    if found is None:
        return Reading(writers.NONE, doubt=writers.MAY_BE_HIDDEN)
    workspace, place = found["data"], f"{organization.host}/{organization.name}/{name}"
    runs_there = workspace["attributes"].get("execution-mode") != "local"
    engine = TERRAFORM if runs_there and organization.host.endswith(".terraform.io") else None
    version = Version.release(str(workspace["attributes"].get("terraform-version")))
    if version and runs_there:
        reading = Reading(writers.FOUND, writers.identify(version, engine, Origin(place)))
    else:  # the setting is a range, or has no effect
        reading = _current_state(organization, workspace, engine, place)
    is_forced_here = bool(settings.text("TF_FORCE_LOCAL_BACKEND"))
    return reading.replace(runs_remotely=runs_there and not is_forced_here)


def _current_state(
    organization: _Organization, workspace: Any, engine: Tool | None, place: str
) -> Reading:
    state = organization.get(f"workspaces/{quote(workspace['id'], safe='')}/current-state-version")
    attributes = state["data"]["attributes"] if state else {}
    if version := Version.release(str(attributes.get("terraform-version"))):
        return Reading(writers.FOUND, writers.identify(version, engine, Origin(place)))
    address = attributes.get("hosted-state-download-url")
    if address and (reading := organization.download(address, place)):
        return reading
    # To see a workspace takes fewer rights than to see its state.
    current = workspace.get("relationships", {}).get("current-state-version")
    is_sure = current and not current.get("data")
    return Reading(writers.NONE, doubt="" if is_sure else writers.MAY_BE_HIDDEN)


def workspaces(settings: Settings) -> list[str]:
    prefix, tags = settings.text("workspaces.prefix"), settings.value("workspaces.tags")
    if not (prefix or tags):
        return [settings.workspace]
    organization = _Organization(settings)
    query = {"search[name]": prefix} if prefix else _tagged(settings, organization, tags)
    names = _listed(organization, query)
    return [name.removeprefix(prefix) for name in names if name.startswith(prefix)]


def _tagged(settings: Settings, organization: _Organization, tags: Any) -> dict[str, str]:
    """`tags` is a list of names, or a map."""
    query = {"search[tags]": ",".join(tags)}
    for index, (key, value) in enumerate(tags.items() if isinstance(tags, dict) else ()):
        query |= {f"filter[tagged][{index}][key]": key, f"filter[tagged][{index}][value]": value}
    if name := settings.text("workspaces.project", "TF_CLOUD_PROJECT"):
        found = organization.get(
            f"{organization.path}/projects?{urlencode({'filter[names]': name})}"
        )
        for project in found["data"] if found else ():
            if project["attributes"]["name"] == name:
                query["filter[project][id]"] = project["id"]
    return query


def _listed(organization: _Organization, query: dict[str, str]) -> list[str]:
    def page(number: str) -> tuple[list[str], object]:
        asked = urlencode(query | {"page[size]": "100", "page[number]": number or "1"})
        found = organization.get(f"{organization.path}/workspaces?{asked}")
        if found is None:
            raise TenvError(f"the token may not list the workspaces of {organization.name}")
        names = [each["attributes"]["name"] for each in found["data"]]
        return names, found.get("meta", {}).get("pagination", {}).get("next-page")

    return paging.names(page)


def _names(settings: Settings, name: str) -> tuple[str, ...]:
    """Only the `cloud` block can be filled in by variables."""
    return (name, f"TF_CLOUD_{name.upper()}") if settings.kind == "cloud" else (name,)


def _workspace(settings: Settings) -> str:
    if name := settings.text("workspaces.name"):
        return name
    if settings.workspace == backend.DEFAULT_WORKSPACE:
        raise TenvError(
            "the backend names several workspaces, and none is selected",
            "set TF_WORKSPACE, or run the engine's `workspace select` there",
        )
    return settings.text("workspaces.prefix") + settings.workspace


def _api(session: Session, host: str) -> str:
    url = f"https://{host}/.well-known/terraform.json"
    services = web.document(session, url) or {}
    path = services.get("tfe.v2") or services.get("tfe.v2.1")
    if not path:
        raise TenvError(f"{host} does not offer HCP Terraform's API", "check the hostname")
    return urljoin(url, str(path)).rstrip("/") + "/"


def _token(session: Session, host: str) -> str:
    """Each token is bound to one host, so a project cannot have it sent to another."""
    for name, token in session.environ.items():
        spelled = name.removeprefix(_VARIABLE_PREFIX).replace("__", "-").replace("_", ".")
        if name.startswith(_VARIABLE_PREFIX) and spelled.lower() == host and token:
            return token
    world = World(session.environ)
    for path in _configuration_files(world, session.environ):
        body = documents.read(world, path) if world.is_file(path) else None
        for block in body.blocks("credentials", labelled=True) if body else ():
            attribute = block.attribute("token")
            if block.label.lower() == host and attribute and (token := attribute.literal() or ""):
                return token
    variable = _VARIABLE_PREFIX + host.replace("-", "__").replace(".", "_")
    raise TenvError(
        f"there is no token for {host}", f"run the engine's `login {host}`, or set {variable}"
    )


def _configuration_files(world: World, environ: Mapping[str, str]) -> Iterator[str]:
    """The engines' own, strongest first."""
    if named := environ.get("TF_CLI_CONFIG_FILE") or environ.get("TERRAFORM_CONFIG"):
        yield named
        return
    if os.name == "nt":
        home = environ.get("APPDATA", "")
        directories, files = [os.path.join(home, "terraform.d")], ["tofu.rc", "terraform.rc"]
    else:
        home = os.path.expanduser("~")
        directories, files = [os.path.join(home, ".terraform.d")], [".tofurc", ".terraformrc"]
        if base := environ.get("XDG_CONFIG_HOME"):
            directories.append(os.path.join(base, "opentofu"))
            files.append(os.path.join(base, "opentofu", "tofurc"))
    for directory in directories:
        for name in reversed(world.names(directory, (".tfrc", ".tfrc.json"))):
            yield os.path.join(directory, name)
    for name in files:
        yield os.path.join(home, name)
