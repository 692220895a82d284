"""Results, for stdout."""

from __future__ import annotations

import os
import sys

from tenv import messages
from tenv.messages import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33"}
_GAP = "  "
_CONTINUED = " \\"
_INDENT = "    "
_USUAL_WIDTH = 80
_NARROWEST_COLUMN = 12
_NARROWEST_TEXT = 28  # in a narrower column, prose is easier to read on a line of its own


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


def terminal_width() -> int | None:
    """None where stdout is no terminal: for a script, a line is never broken."""
    if not sys.stdout.isatty():
        return None
    import shutil

    return shutil.get_terminal_size().columns or _USUAL_WIDTH


def wrapped(text: str, width: int | None, indent: str = "", *, hanging: str = "") -> list[str]:
    """A command in backticks stays on one line, or else breaks as a shell allows."""
    if width is None or len(indent + text) <= width:
        return [indent + text]
    import textwrap

    parts = text.split("`")
    has_commands = len(parts) > 1 and len(parts) % 2 == 1
    room = width - len(_CONTINUED) if has_commands else width
    if has_commands:
        for index in range(1, len(parts), 2):
            if len(f"{indent}{hanging}`{parts[index]}`.") <= room:
                parts[index] = parts[index].replace(" ", "\0")
    lines = textwrap.wrap(
        "`".join(parts),
        room,
        initial_indent=indent,
        subsequent_indent=indent + hanging,
        break_on_hyphens=False,
    )
    found, backticks = [], 0
    for each in lines:
        backticks += each.count("`")
        ending = _CONTINUED if has_commands and backticks % 2 else ""
        found.append(each.replace("\0", " ") + ending)
    return found


def fold_messages() -> None:
    """On a terminal, break the lines on stderr between words too."""
    if sys.stderr and sys.stderr.isatty() and (width := terminal_width()):
        messages.fold_with(lambda text: wrapped(text, width, hanging="  "))


def paragraph(text: str, indent: str = "", *, hanging: str = "") -> None:
    for each in wrapped(printable(text), terminal_width(), indent, hanging=hanging):
        line(each)


def table(
    rows: Sequence[Sequence[str]], *, header: Sequence[str] = (), styles: Sequence[str] = ()
) -> None:
    """`styles` is by row."""
    looks = list(styles) or [""] * len(rows)
    if header:
        rows, looks = [header, *rows], ["bold", *looks]
    texts = [
        styled(_safe_start(text), look)
        for lines, look in zip(laid_out(rows), looks, strict=True)
        for text in lines
    ]
    raw("\n".join(texts))


def laid_out(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    """Each row's lines: one, unless it is too wide for the terminal. Nothing is cut off."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    limit = terminal_width()
    if limit is None or _width_of(widths) <= limit:
        return [[_GAP.join(map(str.ljust, row, widths)).rstrip()] for row in cells]
    del widths[-1]
    while _width_of([*widths, _NARROWEST_COLUMN]) > limit and max(widths) > _NARROWEST_COLUMN:
        widths[widths.index(max(widths))] -= 1
    return [_folded(row, widths, limit) for row in cells]


def _width_of(widths: list[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _folded(row: list[str], widths: list[int], limit: int) -> list[str]:
    """A cell wider than its column ends the line. The last stands beside the others, or below."""
    lines, column = [""], 0
    for cell, width in zip(row, widths, strict=False):
        if len(lines[-1]) + len(_GAP) > column > 0:
            lines.append("")
        if column + len(cell) > limit:
            lines += [*wrapped(cell, limit, _INDENT if column else ""), ""]
        else:
            lines[-1] = lines[-1].ljust(column) + cell
        column += width + len(_GAP)
    room, text = limit - column, row[-1]
    longest_word = max(map(len, text.split()), default=0)
    is_roomy = len(text) <= room or (room >= max(_NARROWEST_TEXT, longest_word) and "`" not in text)
    if is_roomy and len(lines[-1]) + len(_GAP) <= column:
        first, *rest = wrapped(text, limit, " " * column)
        lines[-1] += first[len(lines[-1]) :]
        lines += rest
    else:
        lines += wrapped(text, limit, _INDENT)
    return [each.rstrip() for each in lines if each.strip()]


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
