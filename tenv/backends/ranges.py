"""Reading a stored state piece by piece, and no further than its writer shows."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from tenv import limits
from tenv.formats.text import Origin
from tenv.project.state import state_format, writers
from tenv.project.state.writers import Reading

_LATER_RANGE = 4 * limits.MIB


def read(fetch: Callable[[int, int], bytes], place: str, has_more: Callable[[], bool]) -> Reading:
    """`fetch(start, size)` gives nothing where there is no state, or no more of it.

    `has_more` says whether other workspaces than the default one may have state.
    """

    def chunks() -> Iterator[bytes]:
        start, size = 0, state_format.CHUNK
        while start < limits.REMOTE_STATE_BYTES:
            chunk = fetch(start, size)
            yield chunk
            if len(chunk) < size:
                return
            start, size = start + size, _LATER_RANGE

    reading = state_format.read(chunks(), Origin(place))
    if reading.condition != writers.NONE:
        return reading
    try:
        return reading.replace(doubt=writers.OTHER_WORKSPACES) if has_more() else reading
    except Exception:  # any library's; a login need not have the right to list
        return reading.replace(doubt="the other workspaces cannot be listed")
