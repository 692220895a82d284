"""Reading a configuration file in either of HCL's syntaxes."""

from __future__ import annotations

from tenv.formats.text import as_utf8
from tenv.hcl import scanner
from tenv.world import NotAFileError, World


def read(world: World, path: str, words: tuple[bytes, ...] = ()) -> scanner.Body | None:
    """The file's body. With `words`, only as much as can hold one of them, which may be none."""
    try:
        data = as_utf8(world.read_existing(path))
    except NotAFileError:
        return None
    return parse(path, data, words, is_json=path.endswith(".json"))


def parse(
    path: str, data: bytes, words: tuple[bytes, ...], *, is_json: bool, first_line: int = 1
) -> scanner.Body | None:
    """`first_line` is for text that stands within the file at `path`."""
    if is_json:
        # JSON can spell any word with escapes.
        if words and not any(word in data for word in (*words, b"\\u", b"\\/")):
            return None
        from tenv.hcl import json_syntax

        return json_syntax.parse(path, b"\n" * (first_line - 1) + data)
    last = max(map(data.rfind, words)) if words else len(data)
    return None if last < 0 else scanner.parse(path, data, last, first_line)
