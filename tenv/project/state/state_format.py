"""Reading a state's writer from as little of it as will do. Nothing else of it is kept."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from tenv.errors import TenvError
from tenv.formats.text import Origin, as_utf8
from tenv.project.state import writers
from tenv.project.state.writers import Reading
from tenv.tools import OPENTOFU, TERRAFORM, Tool
from tenv.version import Version

CHUNK = 256 * 1024

# The engines put the plain members first, before any output or resource.
_PLAIN_MEMBERS = re.compile(rb'\s*+\{(?:\s*+"[^"]*+"\s*+:\s*+(?:"[^"]*+"|\w++)\s*+,)++')
_PROVIDER = re.compile(rb'"provider":\s*+"(?:module\.[\w.-]*+)?provider\[\\"([\w.]++)/')
_LONGEST_PROVIDER = 512
_UNINDENTED = b'{"version":4,"'  # as OpenTofu writes from 1.8, and Terraform never does
_CONFLICT = b"\n<<<<<<< "  # no string of JSON holds a line break


def read(chunks: Iterator[bytes], origin: Origin) -> Reading:
    """A first chunk shorter than CHUNK is the whole state. Others are taken only if needed."""
    start = next(chunks, b"")
    is_whole = len(start) < CHUNK
    start = as_utf8(start)
    if is_whole and not start.strip():
        return Reading(writers.NONE)
    if _CONFLICT in start:
        return Reading(writers.DAMAGED, error=TenvError(f"{origin} holds git's merge markers"))
    members = _members(start) if is_whole else first_members(start)
    if "encryption_version" in members or (not is_whole and _starts_encrypted(members)):
        return Reading(writers.ENCRYPTED)
    version = version_in(members)
    if version is None:
        return Reading(writers.DAMAGED)
    sign = None if writers.only_engine(version) else _engine_of_providers(chain([start], chunks))
    is_unindented = start.startswith(_UNINDENTED)
    if sign is TERRAFORM and is_unindented:
        sign = None  # OpenTofu's `state mv` and `taint` leave Terraform's registry in place
    is_empty = members.get("resources") == [] and not members.get("outputs")
    writer = writers.identify(version, sign, origin)
    return Reading(writers.FOUND, writer, is_empty=is_empty, is_unindented=is_unindented)


def first_members(start: bytes) -> dict[str, Any]:
    """Of a JSON object that is cut short, those before the first nested value."""
    found = _PLAIN_MEMBERS.match(start)
    return _members(found[0][:-1] + b"}") if found else {}


def version_in(members: dict[str, Any]) -> Version | None:
    text = members.get("terraform_version")
    return Version.release(text) if isinstance(text, str) else None


def _members(text: bytes) -> dict[str, Any]:
    try:
        found = json.loads(text.decode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _starts_encrypted(members: dict[str, Any]) -> bool:
    return members.keys() == {"serial", "lineage"}


def _engine_of_providers(chunks: Iterator[bytes]) -> Tool | None:
    """Each engine writes its own registry, except for a provider whose source names one."""
    rest = b""
    for chunk in chunks:
        hosts = {host.decode() for host in _PROVIDER.findall(rest + chunk)}
        engines = {engine for host, engine in writers.REGISTRIES.items() if host in hosts}
        if engines:
            # Modules often name Terraform's registry, and hardly ever OpenTofu's.
            return OPENTOFU if OPENTOFU in engines else engines.pop()
        rest = chunk[-_LONGEST_PROVIDER:]
    return None
