"""The remote modules that `init` has put on disk."""

from __future__ import annotations

import json
import os

from tenv.errors import TenvError
from tenv.hcl.scanner import Attribute, UnknownValueError
from tenv.project import modules
from tenv.project.requirements import Requirements
from tenv.tools import Tool
from tenv.version import Constraint, Version
from tenv.world import World

# What `init` adds to a source when it records it.
_PREFIXES = ("git::", "https://", "ssh://", "registry.terraform.io/", "registry.opentofu.org/")


def requirements(world: World, engine: Tool, directory: str, manifest: str) -> Requirements:
    found = Requirements()
    places = directories(world, engine, directory, manifest)
    if places is None:
        found.unknown.append(f"{manifest} is damaged, so the modules in it were not read")
    for place in places or ():
        try:
            found.known += world.once(modules.Module, engine, place, "").requirements.known
        except TenvError as error:  # `init` must still be able to replace it
            found.unknown.append(error.problem)
    found.known = list(dict.fromkeys(found.known))
    return found


def directories(world: World, engine: Tool, directory: str, manifest: str) -> list[str] | None:
    """Of the modules that the configuration still calls, in the version that it asks for.

    None where the manifest cannot be read.
    """
    entries = _entries(world, manifest)
    if entries is None:
        return None
    current = {"": (directory, False)}  # by key: its directory, and whether `init` fetched it
    for entry in sorted(entries, key=lambda entry: entry["Key"].count(".")):
        parent_key, _, label = entry["Key"].rpartition(".")
        if not label or parent_key not in current:
            continue
        parent, is_fetched = current[parent_key]
        call = world.once(modules.calls, engine, parent).get(label)
        if call and _is_current(world, engine, parent, entry, call):
            place = os.path.normpath(os.path.join(directory, entry["Dir"]))
            is_fetched = is_fetched or not entry["Source"].startswith(modules.LOCAL_SOURCES)
            current[entry["Key"]] = (place, is_fetched)
    return [place for place, is_fetched in current.values() if is_fetched]


def _entries(world: World, manifest: str) -> list[dict[str, str]] | None:
    try:
        entries = json.loads(world.read_existing(manifest))["Modules"] or ()
        names = ("Key", "Source", "Dir", "Version")
        return [{name: str(entry.get(name, "")) for name in names} for entry in entries]
    except (TenvError, ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return None


def _is_current(
    world: World, engine: Tool, caller: str, entry: dict[str, str], call: dict[str, Attribute]
) -> bool:
    try:
        source, wanted = (
            modules.early_text(world, engine, caller, call[name]) if name in call else ""
            for name in ("source", "version")
        )
    except UnknownValueError:
        return False
    if _plain(source) != _plain(entry["Source"]):
        return False
    if not wanted:
        return True
    constraint, version = Constraint.parse(wanted), Version.parse(entry["Version"])
    return bool(constraint and version and constraint.allows(version))


def _plain(source: str) -> str:
    """Alike for the spellings of one source."""
    address, _, query = source.partition("?")
    for prefix in _PREFIXES:
        address = address.removeprefix(prefix)
    path = address.replace(":", "/").replace("\\", "/").replace(".git/", "/").removesuffix(".git")
    return f"{os.path.normpath(path).lower()}?{query}"
