"""Paths in a sentence for a person, made relative where that is shorter and still right.

A shim's saved decision holds its messages, so this reads only what every decision has in its
record: the working directory, PWD, the home, and whether Terragrunt made the call.
"""

from __future__ import annotations

import os

_Ways = list[tuple[str, str]]  # directories, nearest first, each with the reader's way up to it


def shortened(text: str, base: str = "") -> str:
    """With `base`, as in a table of the roots below it, they are relative to that.

    A command between backticks stays whole: it may be pasted elsewhere, as after `make -C`.
    """
    parts = text.split("`")
    if len(parts) % 2 == 0:  # a name holds a backtick, so prose cannot be told from a command
        return text
    ways = _ways_of_reader()
    of_prose = [(base, "")] if base and (base, "") not in ways else ways
    parts[::2] = [_in_prose(part, of_prose) for part in parts[::2]]
    if _is_under_terragrunt():
        parts[1::2] = map(_hidden_from_terragrunt, parts[1::2])
    return "`".join(parts)


def _hidden_from_terragrunt(command: str) -> str:
    """Its log makes each absolute path relative to the unit, which `cd .` would not reach.

    It passes over one that starts with three slashes, and those mean the same as one.
    """
    return command.replace(" /", " ///").replace(" '/", " '///")


def _is_under_terragrunt() -> bool:
    return bool(os.environ.get("_TENV_TERRAGRUNT_DIR"))


def _ways_of_reader() -> _Ways:
    """They end below the home, so that the user's own files and the store keep their paths."""
    directory = _directory_of_reader()
    home = os.path.join(os.environ.get("USERPROFILE" if os.name == "nt" else "HOME", ""), "")
    ways, up = [], ""
    while os.path.dirname(directory) != directory and not home.startswith(directory + os.sep):
        ways.append((directory, up))
        directory, up = os.path.dirname(directory), up + os.pardir + os.sep
    return ways


def _directory_of_reader() -> str:
    """Empty where a program has changed directory since their shell, or a link led there."""
    try:
        here = os.getcwd()
    except OSError:
        return ""
    is_moved = os.name != "nt" and (os.environ.get("PWD") or here) != here
    is_of_terragrunt = _is_under_terragrunt() or ".terragrunt-cache" in here
    return "" if is_moved or is_of_terragrunt else here


def _in_prose(text: str, ways: _Ways) -> str:
    """A path may hold spaces, so only its start is known."""
    pieces, done = [], 0
    while ways and (start := text.find(ways[-1][0], done)) >= 0:
        length, short = 1, text[start]
        if start == 0 or text[start - 1] in " (":
            length, short = _new_start(text[start:], ways) or (length, short)
        pieces += [text[done:start], short]
        done = start + length
    return "".join(pieces) + text[done:]


def _new_start(text: str, ways: _Ways) -> tuple[int, str] | None:
    """How much to cut from the path that starts the text, and what to put there."""
    for directory, up in ways:
        if text.startswith(directory):
            following = text[len(directory) : len(directory) + 1]
            if following == os.sep:
                return (len(directory) + 1, up) if len(up) <= len(directory) else None
            if not (following.isalnum() or following in ("-", "_")):
                return None  # the directory itself, which its name tells better than `..` does
    return None
