"""Where a root keeps its state: the backend, its settings and the workspace."""

from __future__ import annotations

import os

from tenv import limits
from tenv.errors import TenvError
from tenv.formats.text import Origin, decode
from tenv.frozen import Frozen
from tenv.hcl.scanner import Attribute, Body, UnknownValueError
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from tenv.hcl.expressions import Scope

LOCAL = "local"
# tenv 0.2 passed over these, so one that cannot be read stops nothing and changes no exit status.
LENIENT_KINDS = ("kubernetes", "consul", "pg")
HCP_KINDS = ("cloud", "remote")
REWRITING_KINDS = ("consul", "http", *HCP_KINDS)  # which may give JSON back in another layout
REMOTE_KINDS = ("s3", "gcs", "azurerm", "http", *HCP_KINDS, *LENIENT_KINDS)  # those that it reads
# The settings that tell one state from another in the same bucket or server, in any backend.
PLACES = ("key", "prefix", "path", "address", "schema_name", "secret_suffix")
STATE_FILE = "terraform.tfstate"
DEFAULT_WORKSPACE = "default"
NAMES_A_BACKEND = '"type"'  # in the record that `init` leaves
WORDS = (b"backend", b"cloud")

_INIT = "run the engine's `init` there, which records the settings"


class Backend(Frozen):
    kind: str  # as in `backend "s3"`; "cloud" for that block
    origin: Origin
    lookup: Callable[[str], object]  # a setting as plain Python; None where it is not given
    is_recorded: bool = False  # by `init`, so that no setting is still to come

    def setting(self, name: str) -> object:
        """Each is evaluated when it is needed, so that the others may be beyond tenv."""
        try:
            return self.lookup(name)
        except UnknownValueError as unknown:
            raise unknown_backend(str(unknown)) from None


def unknown_backend(reason: str) -> TenvError:
    return TenvError(f"the backend is not known: {reason}", _INIT)


def default(directory: str) -> Backend:
    return Backend(LOCAL, Origin(directory), lambda _: None)


def data_directory(world: World, directory: str) -> str:
    return os.path.join(directory, world.variable("TF_DATA_DIR") or ".terraform")


def record_path(world: World, directory: str) -> str:
    return os.path.join(data_directory(world, directory), STATE_FILE)


def record(world: World, directory: str) -> bytes | None:
    return world.read(record_path(world, directory), limits.PIN_FILE_BYTES)


def workspace(world: World, directory: str) -> str:
    if name := world.variable("TF_WORKSPACE"):
        return name
    path = os.path.join(data_directory(world, directory), "environment")
    return decode(world.read(path, limits.PIN_FILE_BYTES) or b"").strip() or DEFAULT_WORKSPACE


def local_path(backend: Backend, directory: str, name: str) -> str:
    """The local backend's file for the workspace of that name."""
    if name == DEFAULT_WORKSPACE:
        path = str(backend.setting("path") or STATE_FILE)
    else:
        workspaces = str(backend.setting("workspace_dir") or f"{STATE_FILE}.d")
        path = os.path.join(workspaces, name, STATE_FILE)
    return os.path.join(directory, path)


def recorded(world: World, directory: str) -> Backend | None:
    """What `init` settled on, with its `-backend-config` and variables filled in."""
    path, data = record_path(world, directory), record(world, directory)
    if not data:
        return None
    import json

    try:
        members = json.loads(data)
        entry = members.get("backend") or {}
        kind, settings = entry.get("type"), dict(entry.get("config") or {})
        if members.get("state_store"):
            kind = "state_store"
    except (ValueError, RecursionError, AttributeError, TypeError):
        raise TenvError(f"{path} is damaged", f"delete it, and {_INIT}") from None
    return Backend(str(kind), Origin(path), settings.get, True) if kind else None


def configured(files: Iterable[Body], scope: Callable[[], Scope]) -> Backend | None:
    """Of a module's files in the order of loading, where an override replaces the whole block."""
    found = None
    for file in files:
        for terraform in file.blocks("terraform"):
            for block in terraform.blocks("backend", labelled=True):
                found = _of_block(block.label, block, scope)
            for kind in ("cloud", "state_store"):
                for block in terraform.blocks(kind):
                    found = _of_block(kind, block, scope)
    return found


def _of_block(kind: str, block: Body, scope: Callable[[], Scope]) -> Backend:
    return Backend(kind, block.origin, lambda name: _setting(block, name, scope))


def _setting(block: Body, name: str, scope: Callable[[], Scope]) -> object:
    if attribute := block.attribute(name):
        literal = attribute.literal()
        return _evaluated(attribute, scope()) if literal is None else literal
    for inner in block.blocks(name):
        return {each.name: _setting(inner, each.name, scope) for each in inner.attributes()}
    return None


def _evaluated(attribute: Attribute, scope: Scope) -> object:
    from tenv.hcl.values import as_plain

    try:
        return as_plain(scope.budget, scope.value(attribute))
    except UnknownValueError as unknown:
        raise UnknownValueError(unknown.about(attribute)) from None
    except RecursionError:
        raise UnknownValueError(f"{attribute.origin} is nested too deeply") from None
