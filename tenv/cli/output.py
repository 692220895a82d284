"""Results, for stdout."""

from __future__ import annotations

import os
import sys

from tenv.messages import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33"}


def wants_colour() -> bool:
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def styled(text: str, style: str) -> str:
    """Text that is safe to show, in colour on a terminal."""
    text = printable(text)
    is_coloured = style and wants_colour() and sys.stdout.isatty() and os.name != "nt"
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if is_coloured else text


def raw(text: str) -> None:
    """For text that is known to be safe, or that must be exact."""
    sys.stdout.flush()
    sys.stdout.buffer.write(os.fsencode(text) + b"\n")
    sys.stdout.buffer.flush()


def _safe_start(text: str) -> str:
    """GitHub Actions obeys a line that starts with `::`, and a directory can have such a name."""
    return f"./{text}" if text.lstrip().startswith("::") else text


def line(text: str = "", style: str = "") -> None:
    raw(styled(_safe_start(text), style))


def json(value: object) -> None:
    from json import dumps

    raw(dumps(value, indent=2).replace("##[", "##\\u005b"))


def table(
    rows: Sequence[Sequence[str]], *, header: Sequence[str] = (), styles: Sequence[str] = ()
) -> None:
    """Columns that are never wrapped or cut, so that they can be searched. `styles` is by row."""
    lines = [header, *rows] if header else rows
    cells = [[printable(cell) for cell in row] for row in lines]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    looks = list(styles) or [""] * len(rows)
    if header:
        looks.insert(0, "bold")
    texts = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    raw("\n".join(styled(_safe_start(text), look) for text, look in zip(texts, looks, strict=True)))


def shortened(text: str, directory: str) -> str:
    """With the paths below `directory` made relative to it."""
    prefix = os.path.join(directory, "")
    return text if prefix == directory else f" {text}".replace(f" {prefix}", " ")[1:]


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
