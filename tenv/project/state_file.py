"""A state on disk, read in a time that does not grow with its size."""

from __future__ import annotations

import os

from tenv import limits
from tenv.errors import explained
from tenv.project import writers
from tenv.project.text import Origin
from tenv.project.writers import Reading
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
            size = world.stamp(path, os.fstat(stream.fileno())).st_size
            if not size:  # as a migration leaves it
                return Reading(writers.NONE)
            from tenv.project import state_format

            stream.seek(max(size - state_format.CHUNK, 0))
            end = stream.read(state_format.CHUNK)
            if size >= state_format.CHUNK and not end.rstrip().endswith(b"}"):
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
