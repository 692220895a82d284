"""Reading which binary made a saved plan."""

from __future__ import annotations

import os

from tenv.formats import plain_zip
from tenv.formats.text import Origin
from tenv.project import tree
from tenv.project.state import writers
from tenv.project.state.writers import Writer
from tenv.tools import ENGINES, Tool
from tenv.version import Version
from tenv.world import World

_MEMBERS = ("tfplan", "tfstate", tree.PROVIDER_LOCK)
_MEMBER_BYTES = 4096
_USUAL_STARTS = (
    b'{"version":4,"terraform_version":',
    b'{\n  "version": 4,\n  "terraform_version": ',
)


def maker_of(world: World, path: str) -> Writer | None:
    """None for any file that is not a readable plan: the engine will say what it is."""
    if not world.is_file(path):
        return None
    try:
        with open(path, "rb", buffering=0) as stream:
            world.stamp(path, os.fstat(stream.fileno()))
            members = plain_zip.starts(stream, _MEMBERS, _MEMBER_BYTES)
            if members is None:
                from tenv.formats import any_zip

                members = any_zip.starts(stream.fileno(), _MEMBERS, _MEMBER_BYTES)
    except OSError:
        return None
    # The plan's copy of the state bears the maker's version, not the state's writer's.
    version = _version_of(members.get("tfstate", b"")) if "tfplan" in members else None
    engine = _engine_of(members.get(tree.PROVIDER_LOCK, b""))
    return writers.identify(version, engine, Origin(path)) if version else None


def _version_of(state: bytes) -> Version | None:
    """The usual start spares a CI job's `apply` the import of json."""
    for start in filter(state.startswith, _USUAL_STARTS):
        text, found, _ = state.removeprefix(start + b'"').partition(b'",')
        if found and (version := Version.release(text.decode("latin-1"))):
            return version
    from tenv.project.state import state_format

    return state_format.version_in(state_format.first_members(state))


def _engine_of(provider_lock: bytes) -> Tool | None:
    """Its first line names the binary that planned."""
    line = provider_lock.partition(b"\n")[0]
    return next((each for each in ENGINES if f'"{each.name} init"'.encode() in line), None)
