"""Reading a stored state piece by piece, and no further than its writer shows."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator
from itertools import chain

from tenv import limits
from tenv.formats.text import Origin
from tenv.project.state import state_format
from tenv.project.state.writers import Reading

_LATER_RANGE = 4 * limits.MIB
_GZIP = b"\x1f"


def read(fetch: Callable[[int, int], bytes], place: str) -> Reading:
    """`fetch(start, size)` gives nothing where there is no state, or no more of it."""

    def chunks() -> Iterator[bytes]:
        start, size = 0, state_format.CHUNK
        while start < limits.REMOTE_STATE_BYTES:
            chunk = fetch(start, size)
            yield chunk
            if len(chunk) < size:
                return
            start, size = start + size, _LATER_RANGE

    return state_format.read(chunks(), Origin(place))


def read_parts(parts: Iterator[bytes], place: str) -> Reading:
    """Of a state that is stored in parts, and perhaps compressed as a whole."""
    first = next(parts, b"")
    parts = chain([first], parts)
    parts = _unzipped(parts) if first.startswith(_GZIP) else parts
    pending = bytearray()

    def fetch(_: int, size: int) -> bytes:
        while len(pending) < size and (part := next(parts, b"")):
            pending.extend(part)
        chunk = bytes(pending[:size])
        del pending[:size]
        return chunk

    return read(fetch, place)


def _unzipped(parts: Iterator[bytes]) -> Iterator[bytes]:
    stream = zlib.decompressobj(zlib.MAX_WBITS | 16)
    for part in parts:
        rest = part
        while data := stream.decompress(rest, state_format.CHUNK):
            yield data
            rest = stream.unconsumed_tail
        if stream.eof:
            return
