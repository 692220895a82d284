"""The start of a few members of any zip archive, within fixed limits."""

from __future__ import annotations

import io
import zipfile
import zlib
from collections.abc import Collection

from tenv import limits


class _BoundedFile(io.FileIO):
    """zipfile reads as long a list of members as the archive claims to have."""

    def read(self, size: int | None = -1) -> bytes:
        if size is not None and size > limits.PLAN_BYTES:
            raise zipfile.BadZipFile
        return super().read(limits.PLAN_BYTES if size is None or size < 0 else size)


def starts(descriptor: int, names: Collection[str], size: int) -> dict[str, bytes]:
    """Up to `size` bytes of each that is there. Empty for a file that is no readable archive."""
    try:
        with _BoundedFile(descriptor, closefd=False) as stream, zipfile.ZipFile(stream) as archive:
            listed = archive.namelist()
            return {name: _start(archive, name, size) for name in names if name in listed}
    except (EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return {}


def _start(archive: zipfile.ZipFile, name: str, size: int) -> bytes:
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile  # no engine uses the others, which zipfile unpacks without bound
    if member.compress_size > limits.PLAN_BYTES:  # empty blocks could fill any length
        member.compress_size = limits.PLAN_BYTES
    with archive.open(member) as stream:
        return stream.read(size)
