"""Files that somebody else put where tenv writes its own."""

from __future__ import annotations

import os
import re

from tenv import files, messages

_HEAD = 4096


def starts_like(path: str, pattern: bytes) -> bool:
    """Whether it is a file that starts as we write it. An empty one holds nothing to lose."""
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as stream:
            head = stream.read(_HEAD)
    except OSError:
        return False
    return not head or bool(re.match(pattern, head))


def keep(path: str) -> None:
    """Make room for a file of ours."""
    name = os.path.basename(files.set_aside(path))
    messages.warn(f"{path} was not tenv's own, so it is kept as {name}")
