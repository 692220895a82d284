"""A state on disk, read in a time that does not grow with its size."""

from __future__ import annotations

import os

from tenv import limits
from tenv.errors import explained
from tenv.formats.text import Origin
from tenv.project.state import writers
from tenv.project.state.writers import Reading
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO


def read(world: World, path: str) -> Reading:
    if not world.is_file(path):
        return Reading(writers.NONE)
    try:
        with open(path, "rb") as stream:
            status = os.fstat(stream.fileno())
            if not status.st_size:  # as a migration leaves it
                world.note_bytes(path, b"")
                return Reading(writers.NONE)
            from tenv.project.state import state_format

            start = stream.read(state_format.CHUNK)
            if len(start) < state_format.CHUNK:
                world.note_bytes(path, start)  # even an apply with no changes writes it again
                return state_format.read(iter([start]), Origin(path))
            stream.seek(max(world.stamp(path, status).st_size - state_format.CHUNK, 0))
            end = stream.read(state_format.CHUNK)
            if not end.rstrip().endswith(b"}"):
                return Reading(writers.DAMAGED)
            return state_format.read(_start_then(end, stream, state_format.CHUNK), Origin(path))
    except OSError as error:
        world.repeatable = False
        return Reading(writers.ERROR, error=explained(error))


def _start_then(end: bytes, stream: BinaryIO, size: int) -> Iterator[bytes]:
    """Where large outputs fill the start, the resources and their providers are at the end."""
    stream.seek(0)
    while stream.tell() < limits.LOCAL_STATE_BYTES and (chunk := stream.read(size)):
        yield chunk
    yield end
