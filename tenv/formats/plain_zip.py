"""The start of a few members of a plain zip archive, such as a saved plan.

To import zipfile takes twice as long as to start Python. This leaves it every other archive.
"""

from __future__ import annotations

import os
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import BinaryIO

_END, _END_SIZE = b"PK\x05\x06", 22
_LISTED, _LISTED_SIZE = b"PK\x01\x02", 46
_LOCAL, _LOCAL_SIZE = b"PK\x03\x04", 30
_DEFLATED, _IS_ENCRYPTED = 8, 1
_LONGEST_READ = 256 * 1024


def starts(stream: BinaryIO, names: Collection[str], size: int) -> dict[str, bytes] | None:
    """Up to `size` bytes of each that is there. None where the archive is not plain."""
    length = os.fstat(stream.fileno()).st_size - _END_SIZE
    end = _read(stream, max(length, 0), _END_SIZE)
    list_size, list_start = _number(end, 12, 4), _number(end, 16, 4)
    if not end.startswith(_END) or list_start + list_size != length or list_size > _LONGEST_READ:
        return None
    listing, at, found = _read(stream, list_start, list_size), 0, {}
    while at < list_size:
        entry, at = listing[at : at + _LISTED_SIZE], at + _LISTED_SIZE
        name = listing[at : at + _number(entry, 28)].decode("latin-1")
        at += _number(entry, 28) + _number(entry, 30) + _number(entry, 32)
        if not entry.startswith(_LISTED):
            return None
        if name in names:
            start = None if name in found else _start(stream, entry, size)
            if start is None:
                return None
            found[name] = start
    return found


def _start(stream: BinaryIO, entry: bytes, size: int) -> bytes | None:
    at = _number(entry, 42, 4)
    header = _read(stream, at, _LOCAL_SIZE)
    is_plain = _number(entry, 10) == _DEFLATED and not _number(entry, 8) & _IS_ENCRYPTED
    if not (is_plain and header.startswith(_LOCAL)):
        return None
    at += _LOCAL_SIZE + _number(header, 26) + _number(header, 28)
    try:
        start = zlib.decompressobj(-zlib.MAX_WBITS).decompress(_read(stream, at, 2 * size), size)
    except zlib.error:
        return None
    return start if len(start) == min(size, _number(entry, 24, 4)) else None


def _read(stream: BinaryIO, at: int, size: int) -> bytes:
    stream.seek(at)
    return stream.read(size)


def _number(record: bytes, at: int, size: int = 2) -> int:
    return int.from_bytes(record[at : at + size], "little")
