"""Reading a configuration file in either of HCL's syntaxes."""

from __future__ import annotations

from tenv.formats.text import as_utf8
from tenv.hcl import scanner
from tenv.world import NotAFileError, World

# Stands among the words for a `source` that is no plain string, however its `=` is aligned.
COMPUTED_SOURCE = b'"source"'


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
    if COMPUTED_SOURCE in words:
        last = max(last, _last_computed_source(data, last))
    return None if last < 0 else scanner.parse(path, data, last, first_line)


def _last_computed_source(data: bytes, after: int) -> int:
    at = len(data)
    while (at := data.rfind(b"source", after + 1, at)) > 0:
        if data[at - 1] in b" \t\n{":
            before, _, value = data[at + 6 : at + 200].partition(b"\n")[0].partition(b"=")
            if value and not before.strip() and (b"{" in value or value.strip()[:1] != b'"'):
                return at
    return -1
