"""The `kubernetes` backend, which keeps each state in one Secret or more."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from itertools import count
from urllib.parse import quote, urlencode

from tenv.backends import kubernetes_login, paging, ranges
from tenv.backends.settings import Settings
from tenv.errors import TenvError
from tenv.project.state import backend
from tenv.project.state.writers import Reading

_NAMESPACE = ("namespace", "KUBE_NAMESPACE")
_ONLY_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"


def read(settings: Settings) -> Reading:
    name = f"tfstate-{settings.workspace}-{settings.required('secret_suffix')}"
    cluster = kubernetes_login.cluster(settings)

    def parts() -> Iterator[bytes]:
        for number in count():
            part = f"{name}-part-{number}" if number else name
            secret = cluster.get(f"{_secrets(settings)}/{quote(part, safe='')}") or {}
            if not (data := (secret.get("data") or {}).get("tfstate")):
                return
            yield base64.b64decode(data)

    reading = ranges.read_parts(parts(), f"the Secret {_namespace(settings)}/{name}")
    return settings.doubting(reading, *_NAMESPACE)


def workspaces(settings: Settings) -> list[str]:
    labels = f"tfstate=true,tfstateSecretSuffix={settings.required('secret_suffix')}"
    cluster = kubernetes_login.cluster(settings)

    def page(token: str) -> tuple[list[str], object]:
        query = urlencode({"labelSelector": labels, "limit": 500, "continue": token})
        found = cluster.get(f"{_secrets(settings)}?{query}", _ONLY_METADATA)
        if found is None:
            raise TenvError("the cluster has no Secrets API", "check the backend's host")
        names = [
            each["metadata"]["labels"].get("tfstateWorkspace") for each in found["items"] or ()
        ]
        return list(filter(None, names)), found["metadata"].get("continue")

    return [backend.DEFAULT_WORKSPACE, *paging.names(page)]


def _namespace(settings: Settings) -> str:
    return settings.text(*_NAMESPACE) or "default"


def _secrets(settings: Settings) -> str:
    return f"/api/v1/namespaces/{quote(_namespace(settings), safe='')}/secrets"
