"""The day on which each version last ran."""

from __future__ import annotations

import os
import time

from tenv import files

FILE_NAME = "last-use.txt"


def path_beside(binary: str) -> str:
    return os.path.join(os.path.dirname(binary), FILE_NAME)


def _content(path: str) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as stream:
            return stream.read(64)
    except OSError:
        return None


def read(binary: str) -> str | None:
    """As YYYY-MM-DD, which sorts by date."""
    day = (_content(path_beside(binary)) or b"").decode("ascii", "replace").strip()
    parts = day.split("-")
    is_day = [len(part) for part in parts] == [4, 2, 2] and "".join(parts).isdigit()
    return day if is_day else None


def day_of(now: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(now))


def mark(binary: str, now: float) -> None:
    """Note today's use where the store allows it."""
    path, today = path_beside(binary), day_of(now).encode()
    try:
        if _content(path) != today:
            files.replace(path, today, durable=False)
    except OSError:
        return
