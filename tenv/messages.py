"""Lines for stderr. Stdout belongs to results and to the tool."""

import os
import sys

DEBUG, INFO, WARN, ERROR = range(4)
MOST_LISTED = 3

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection

_threshold = INFO
_fold: "Callable[[str], list[str]] | None" = None


def set_threshold(level: int) -> int:
    """Returns the one before."""
    global _threshold
    previous, _threshold = _threshold, level
    return previous


def fold_with(function: "Callable[[str], list[str]]") -> None:
    """Have long messages broken into lines, for a command that must fit a terminal."""
    global _fold  # noqa: PLW0603
    _fold = function


def use_utf8() -> None:
    """As stdout and the tools do. Into a pipe, Windows would have us write its ANSI code page."""
    if sys.platform == "win32" and hasattr(sys.stderr, "reconfigure"):
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")


def shows(level: int) -> bool:
    return level >= _threshold


def printable(text: str) -> str:
    """Escape whatever a terminal or a CI log would obey instead of show."""
    text = text.replace("##[", "##\\[")  # how Azure Pipelines and GitHub Actions mark a command
    text = text.replace("##vso[", "##vso\\[")
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shell_word(text: str) -> str:
    """Quote text for a command that we suggest. shlex would load `re` into the shim."""
    if text and all(char.isascii() and (char.isalnum() or char in "@%+=:,./-_") for char in text):
        return text
    return "'" + text.replace("'", "'\\''") + "'"


def listed(names: "Collection[str]", most: int = MOST_LISTED) -> str:
    """A few roots, and how many more there are."""
    shown = ["the top directory" if name == "." else name for name in sorted(names)[:most]]
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "")


def line(level: int, text: str) -> str:
    """The line as it would be written: empty where the level is hidden."""
    if not shows(level):
        return ""
    if os.sep in text:
        from tenv.short_paths import shortened

        text = shortened(text)
    label = "warning: " if level == WARN else ""
    text = f"tenv: {label}{printable(text)}"
    return "\n".join(_fold(text) if _fold else [text]) + "\n"


def write(text: str) -> None:
    if text and sys.stderr is not None:
        try:
            sys.stderr.write(text)
            sys.stderr.flush()
        except OSError:
            pass  # a closed stderr must not stop the tool


def debug(text: str) -> None:
    write(line(DEBUG, text))


def info(text: str) -> None:
    write(line(INFO, text))


def warn(text: str) -> None:
    write(line(WARN, text))


def error(text: str) -> None:
    write(line(ERROR, text))
