"""Reading a stored state piece by piece, and no further than its writer shows."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from tenv import limits
from tenv.formats.text import Origin
from tenv.project.state import state_format
from tenv.project.state.writers import Reading

_LATER_RANGE = 4 * limits.MIB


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
