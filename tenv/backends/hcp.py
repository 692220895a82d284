"""HCP Terraform and Terraform Enterprise: the `cloud` block and the `remote` backend."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from urllib.parse import quote, urljoin

from tenv.backends import web
from tenv.backends.settings import Session, Settings
from tenv.errors import TenvError
from tenv.formats.text import Origin
from tenv.hcl import documents
from tenv.project.state import backend, writers
from tenv.project.state.writers import Reading
from tenv.tools import TERRAFORM
from tenv.version import Version
from tenv.world import World

_HCP = "app.terraform.io"
_VARIABLE_PREFIX = "TF_TOKEN_"


def read(settings: Settings) -> Reading:
    session = settings.session
    host = settings.text(*_names(settings, "hostname")).lower().removesuffix(":443") or _HCP
    if not host.replace(".", "").replace("-", "").replace(":", "").isalnum():
        raise TenvError("the backend's hostname is not a host's name", "correct it")
    organization = settings.required(*_names(settings, "organization"))
    name = _workspace(settings)
    token = settings.hidden(settings.text("token") or session.once(_token, host))
    api = session.once(_api, host)

    path = f"organizations/{quote(organization, safe='')}/workspaces/{quote(name, safe='')}"
    workspace = web.document(session, api + path, token)
    if workspace is None:
        return Reading(writers.NONE, doubt=writers.MAY_BE_HIDDEN)
    attributes = workspace["data"]["attributes"]
    version = Version.release(str(attributes.get("terraform-version")))
    runs_there = attributes.get("execution-mode") != "local"
    if version is None or not runs_there:  # the setting is a range, or has no effect
        path = f"workspaces/{quote(workspace['data']['id'], safe='')}/current-state-version"
        if state := web.document(session, api + path, token):
            version = Version.release(str(state["data"]["attributes"].get("terraform-version")))
    if version is None:  # to see a workspace takes fewer rights than to see its state
        current = workspace["data"].get("relationships", {}).get("current-state-version")
        is_sure = current and not current.get("data")
        return Reading(writers.NONE, doubt="" if is_sure else writers.MAY_BE_HIDDEN)
    engine = TERRAFORM if runs_there and host.endswith(".terraform.io") else None
    origin = Origin(f"{host}/{organization}/{name}")
    return Reading(writers.FOUND, writers.identify(version, engine, origin))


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
