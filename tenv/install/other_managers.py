"""Recognising the shims of other version managers."""

import os

from tenv import limits

_LARGEST_SHIM = 16 * limits.MIB


def other_manager(path: str) -> str | None:
    """The version manager whose shim this is, if it is another's."""
    names = os.path.realpath(path).split(os.sep)
    if names[-1].removesuffix(".exe") in ("mise", "aqua-proxy"):
        return names[-1].removesuffix(".exe").removesuffix("-proxy")
    try:
        with open(path, "rb") as stream:
            data = stream.read(_LARGEST_SHIM)
    except OSError:
        return None
    if not data.startswith(b"#!"):
        return "the Go tenv" if b"github.com/tofuutils/tenv" in data else None
    marks = {
        b"TFENV_ROOT": "tfenv",
        b"TOFUENV_ROOT": "tofuenv",
        b"TGENV_": "tgenv",
        b"asdf": "asdf",
    }
    return next((name for mark, name in marks.items() if mark in data[:8192]), None)
