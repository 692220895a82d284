"""Reading which binary made a saved plan."""

from __future__ import annotations

import io
import os
import zipfile
import zlib

from tenv import limits
from tenv.formats.text import Origin
from tenv.project import tree
from tenv.project.state import state_format, writers
from tenv.project.state.writers import Writer
from tenv.tools import ENGINES, Tool
from tenv.world import World

_MEMBER_BYTES = 4096


class _BoundedFile(io.FileIO):
    """zipfile reads as long a list of members as the archive claims to have."""

    def read(self, size: int | None = -1) -> bytes:
        if size is not None and size > limits.PLAN_BYTES:
            raise zipfile.BadZipFile
        return super().read(limits.PLAN_BYTES if size is None or size < 0 else size)


def maker_of(world: World, path: str) -> Writer | None:
    """None for any file that is not a readable plan: the engine will say what it is."""
    if not world.is_file(path):
        return None
    try:
        with _BoundedFile(path) as stream:
            world.stamp(path, os.fstat(stream.fileno()))
            with zipfile.ZipFile(stream) as archive:
                archive.getinfo("tfplan")
                # The plan's copy of the state bears the maker's version, not the state's writer's.
                members = state_format.first_members(_start_of(archive, "tfstate"))
                engine = _engine_of(archive)
    except (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return None
    version = state_format.version_in(members)
    return writers.identify(version, engine, Origin(path)) if version else None


def _start_of(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile  # no engine uses the others, which zipfile unpacks without bound
    if member.compress_size > limits.PLAN_BYTES:  # empty blocks could fill any length
        member.compress_size = limits.PLAN_BYTES
    with archive.open(member) as stream:
        return stream.read(_MEMBER_BYTES)


def _engine_of(archive: zipfile.ZipFile) -> Tool | None:
    """The first line of the plan's provider lock names the binary that planned."""
    if tree.PROVIDER_LOCK not in archive.namelist():
        return None
    line = _start_of(archive, tree.PROVIDER_LOCK).partition(b"\n")[0]
    return next((each for each in ENGINES if f'"{each.name} init"'.encode() in line), None)
