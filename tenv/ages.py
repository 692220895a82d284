"""An age as users write it: a number and a letter, as in `7d`."""

from __future__ import annotations

_MOST_DIGITS = 5


def parse(text: str, units: str) -> tuple[int, str] | None:
    """`units` are the letters that may end it."""
    number, unit = text[:-1], text[-1:]
    is_number = number.isascii() and number.isdigit() and len(number) <= _MOST_DIGITS
    return (int(number), unit) if is_number and unit in units else None
