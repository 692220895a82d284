"""The text of `tenv.lock`, laid out so that git can merge it.

Git merges two changes only if a line that neither touched stands between them. So each entry has
a comment above it and a blank line below, and the hashes lie among dividers that never change.
The marks are laid out like the entries, with a comment even for a root that has none.
"""

from __future__ import annotations

import zlib

from tenv.project.lockfile import FORMAT, MARKS_HEADER, Lock, escaped
from tenv.tools import ENGINES
from tenv.version import Version

_DIVIDERS = 16


def render(lock: Lock, *, first_layout: bool = False) -> bytes:
    lines = ["# Written by `tenv lock`. Commit it; change it with `tenv upgrade`."]
    lines += [f"format = {FORMAT}", *["enforce = true"] * lock.is_enforced, "", "[roots]"]
    for root, tools in sorted(lock.roots.items()):
        versions = ", ".join(f'{name} = "{tools[name]}"' for name in sorted(tools))
        entry = f'"{escaped(root)}" = {{ {versions} }}'
        lines += [entry] if first_layout else [f"# {escaped(root)}", entry, ""]
    # A lock from before there were marks gets the table only when it needs it.
    if lock.marks or not lock.text or MARKS_HEADER in lock.text:
        lines += _marks(lock)
    lines.append("# The hashes of the downloads. The numbered lines help git to merge them.")
    for number in range(_DIVIDERS):
        for name, version in sorted(pair for pair in lock.hashes if _place(*pair) == number):
            assets = sorted(lock.hashes[name, version].items())
            lines.append(f'[sha256.{name}."{version}"]')
            lines += [f'"{escaped(asset)}" = "{escaped(digest)}"' for asset, digest in assets]
        lines.append(f"# {number + 1}")
    return lock.line_end.join([*lines, ""]).encode()


def _marks(lock: Lock) -> list[str]:
    lines = ["# What `tenv lock` could only guess. The comments help git to merge."]
    lines.append(MARKS_HEADER.strip())
    for root in sorted({*lock.roots, *lock.marks}):
        lines.append(f"# {escaped(root)}")
        if mark := lock.marks.get(root):
            words = ", ".join(f'"{escaped(word)}"' for word in sorted(mark))
            # With this, git conflicts where one side confirms what the other has moved.
            about = "".join(f" # {v}" for e in ENGINES if (v := lock.version_of(root, e)))
            lines.append(f'"{escaped(root)}" = [{words}]{about}')
        lines.append("")
    return lines


def _place(name: str, version: Version) -> int:
    """Different minors of a tool lie apart, since those are what two branches tend to add."""
    return (zlib.crc32(name.encode()) + version.numbers[1]) % _DIVIDERS
